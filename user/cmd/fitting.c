// SPDX-License-Identifier: GPL-2.0-or-later
/* What train, compare and select share. */

#include "cmd/fitting.h"

struct fit_options fitting = { .seed = 1, .most_counters = -1 };

static char *workload;
static int most_counters = G_MAXINT;
static guint notes_shown;

const GOptionEntry fitting_entries[] = {
	{ "workload", 0, 0, G_OPTION_ARG_FILENAME, &workload, "Use only this workload's rows", "NAME" },
	{ "max-counters", 0, 0, G_OPTION_ARG_INT, &most_counters, "Use the best N hardware events (default: all, or one less than a recorded PMU has)", "N" },
	{ "clusters", 0, 0, G_OPTION_ARG_INT, &fitting.clusters, "cwspm: in each P-state (default: by the elbow)", "K" },
	{ "linear-disk", 0, 0, G_OPTION_ARG_NONE, &fitting.linear_disk, "Piga: watts_disk is a line in the disk_* features", nullptr },
	{ "terms", 0, 0, G_OPTION_ARG_INT, &fitting.most_terms, "MARS: the most before pruning (default: twice the features, from 21)", "N" },
	{ "previous-frequency", 0, 0, G_OPTION_ARG_NONE, &fitting.previous_frequency, "Add the last window's frequency as a feature", nullptr },
	{ "seed", 0, 0, G_OPTION_ARG_INT, &fitting.seed, "For random choices (default 1)", "N" },
	{}
};

char *fitting_describe(void)
{
	GString *text = g_string_new("A feature SET is all, selected (as by kwatt select), useful (as by kwatt calibrate),\n"
				     "or columns with commas between.\n\n"
				     "Methods:\n");

	for (const struct method *method = methods; method->name; method++)
		g_string_append_printf(text, "  %-11s%s\n", method->name, method->summary);
	return g_string_free(text, false);
}

bool fitting_check(GError **error)
{
	if (most_counters < 0)
		return fail(error, "--max-counters must not be negative");
	if (fitting.clusters < 0 || fitting.clusters > KWATT_MAX_REGIONS)
		return fail(error, "--clusters must be from 1 to %d", KWATT_MAX_REGIONS);
	if (fitting.most_terms && (fitting.most_terms < 3 || fitting.most_terms > KWATT_MAX_TERMS))
		return fail(error, "--terms must be from 3 to %d", KWATT_MAX_TERMS);
	return true;
}

/* One slot is left for perf and the watchdog. */
static int counters_that_fit(const struct trace *trace)
{
	double fewest = NAN;

	for (size_t row = 0; trace->pmu_slots && row < trace->nr_rows; row++)
		fewest = fmin(fewest, trace->pmu_slots[row]);
	return isnan(fewest) ? -1 : fmax(fewest - 1, 0);
}

/* Also sets how training chooses among the features. @feature_set may be NULL for all. */
struct dataset *fitting_dataset(const struct trace *trace, const char *feature_set, GError **error)
{
	g_auto(GStrv) names = nullptr;

	fitting.most_counters = most_counters < G_MAXINT ? most_counters : counters_that_fit(trace);
	fitting.select = !g_strcmp0(feature_set, "selected");
	fitting.frugal = !g_strcmp0(feature_set, "useful");
	if (feature_set && !fitting.select && !fitting.frugal && strcmp(feature_set, "all"))
		names = g_strsplit(feature_set, ",", -1);
	struct dataset *dataset = dataset_new(trace, names, workload, error);
	for (; dataset && notes_shown < dataset->notes->len; notes_shown++)
		cmd_note("%s", (char *)dataset->notes->pdata[notes_shown]);
	return dataset;
}
