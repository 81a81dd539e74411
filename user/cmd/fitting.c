// SPDX-License-Identifier: GPL-2.0-or-later
/* What train, compare and select share. */

#include "cmd/fitting.h"

struct fit_options fitting = { .seed = 1 };

static char *workload;
static guint notes_shown;

const GOptionEntry fitting_entries[] = {
	{ "workload", 0, 0, G_OPTION_ARG_FILENAME, &workload, "Use only this workload's rows", "NAME" },
	{ "clusters", 0, 0, G_OPTION_ARG_INT, &fitting.clusters, "cwspm: in each P-state (default: by the elbow)", "K" },
	{ "linear-disk", 0, 0, G_OPTION_ARG_NONE, &fitting.linear_disk, "Piga: watts_disk is a line in the disk_* features", NULL },
	{ "terms", 0, 0, G_OPTION_ARG_INT, &fitting.most_terms, "MARS: the most before pruning (default: twice the features, from 21)", "N" },
	{ "previous-frequency", 0, 0, G_OPTION_ARG_NONE, &fitting.previous_frequency, "Add the last window's frequency as a feature", NULL },
	{ "seed", 0, 0, G_OPTION_ARG_INT, &fitting.seed, "For random choices (default 1)", "N" },
	{ 0 }
};

char *fitting_describe(void)
{
	GString *text = g_string_new("A feature SET is all, selected (as by kwatt select), or columns with commas between.\n\n"
				     "Methods:\n");

	for (const struct method *method = methods; method->name; method++)
		g_string_append_printf(text, "  %-11s%s\n", method->name, method->summary);
	return g_string_free(text, false);
}

bool fitting_check(GError **error)
{
	if (fitting.clusters < 0 || fitting.clusters > KWATT_MAX_REGIONS)
		return fail(error, "--clusters must be from 1 to %d", KWATT_MAX_REGIONS);
	if (fitting.most_terms && (fitting.most_terms < 3 || fitting.most_terms > KWATT_MAX_TERMS))
		return fail(error, "--terms must be from 3 to %d", KWATT_MAX_TERMS);
	return true;
}

/* Also sets whether training selects among the features. @feature_set may be NULL for all. */
struct dataset *fitting_dataset(const struct trace *trace, const char *feature_set, GError **error)
{
	g_auto(GStrv) names = NULL;
	struct dataset *dataset;

	fitting.select = !g_strcmp0(feature_set, "selected");
	if (feature_set && !fitting.select && strcmp(feature_set, "all"))
		names = g_strsplit(feature_set, ",", -1);
	dataset = dataset_new(trace, names, workload, error);
	for (; dataset && notes_shown < dataset->notes->len; notes_shown++)
		cmd_note("%s", (char *)dataset->notes->pdata[notes_shown]);
	return dataset;
}
