// SPDX-License-Identifier: GPL-2.0-or-later

#include "cmd/fitting.h"
#include "cmd/judging.h"
#include "cmd/reading.h"

static char **method_names, **feature_sets;
static char *split_name;

static const GOptionEntry options[] = {
	{ "method", 'm', 0, G_OPTION_ARG_STRING_ARRAY, &method_names, "Try these (default: all that differ)", "NAME,..." },
	{ "features", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &feature_sets, "Try this; repeat it for more (default: all, selected, cpu_util_pct)", "SET" },
	{ "split", 0, 0, G_OPTION_ARG_STRING, &split_name, "unseen (default), seen, piga or chaos", "NAME" },
	{}
};

struct trial {
	struct curve curve;
	const char *method;
	const char *features;
	struct metrics metrics;
};

struct comparison {
	const struct trace *trace;
	struct dynamic_range range;
	enum split split;
	const char *held_out;
	GPtrArray *methods;
	GArray *trials;
};

static bool choose_split(enum split *split, GError **error)
{
	for (*split = 0; *split < NR_SPLITS; ++*split) {
		if (!split_name || !g_ascii_strcasecmp(split_name, split_names[*split]))
			return true;
	}
	return fail(error, "no split '%s'; there are unseen, seen, piga and chaos", split_name);
}

static bool choose_methods(GPtrArray *chosen, GError **error)
{
	g_autofree char *joined = method_names ? g_strjoinv(",", method_names) : nullptr;
	g_auto(GStrv) names = joined ? g_strsplit(joined, ",", -1) : nullptr;

	for (char **name = names; name && *name; name++) {
		const struct method *method = method_find(*name, error);

		if (!method)
			return false;
		g_ptr_array_add(chosen, (void *)method);
	}
	/* wspm is pspm on the rows of --workload, which here applies to every method. */
	for (const struct method *method = methods; method->name && !(names && *names); method++) {
		if (strcmp(method->name, "wspm"))
			g_ptr_array_add(chosen, (void *)method);
	}
	return true;
}

static bool try_features(struct comparison *c, const char *features, GError **error)
{
	g_autoptr(Dataset) dataset = fitting_dataset(c->trace, features, error);
	g_autoptr(GHashTable) shortlists = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, (GDestroyNotify)g_ptr_array_unref);

	if (!dataset)
		return false;
	fitting.shortlists = shortlists;
	c->held_out = split_unit(dataset, c->split);
	for (guint i = 0; i < c->methods->len; i++) {
		struct trial trial = { .features = features };

		fitting.method = c->methods->pdata[i];
		trial.method = fitting.method->name;
		trial.curve.outcomes = cross_validate(dataset, &fitting, c->split, error);
		if (!trial.curve.outcomes)
			return fail_in(error, "%s on %s features: ", trial.method, features);
		trial.curve.name = g_strdup_printf("%s, %s", trial.method, features);
		trial.metrics = metrics_of(trial.curve.outcomes, c->trace, c->range);
		g_array_append_val(c->trials, trial);
	}
	return true;
}

static void clear_trial(void *data)
{
	struct trial *trial = data;

	g_free(trial->curve.name);
	g_array_unref(trial->curve.outcomes);
}

static int by_error(const void *a, const void *b)
{
	return compare_doubles(&((const struct trial *)a)->metrics.mape_pct,
			       &((const struct trial *)b)->metrics.mape_pct);
}

static bool show(struct comparison *c, GError **error)
{
	g_autofree char *file = g_filename_display_basename(trace_file_of(c->trace, 0)->path);
	g_autofree char *title = g_strconcat("Methods on ", file, nullptr);
	g_autofree char *summary = g_strdup_printf("Errors are on held-out %s (the split '%s').", c->held_out,
						   split_names[c->split]);
	g_autofree struct curve *curves = g_new(struct curve, c->trials->len);
	json_t *table = json_array();

	g_array_sort(c->trials, by_error);
	for (guint i = 0; i < c->trials->len; i++) {
		const struct trial *trial = item(c->trials, trial, i);
		json_t *row = table_add_metrics(json_pack("{s:s s:s}", "method", trial->method, "features", trial->features), &trial->metrics);
		double spread[2];

		curves[i] = trial->curve;
		outcomes_fold_spread_pct(trial->curve.outcomes, spread);
		json_object_update_new(row, json_pack("{s:o s:o}", "best_fold_pct", json_figure(spread[0]), "worst_fold_pct", json_figure(spread[1])));
		json_array_append_new(table, row);
	}
	return judging_show(json_pack("{s:s s:s s:o}", "split", split_names[c->split], "held_out", c->held_out,
				      "results", table),
			    (struct page){ .title = title, .summary = summary, .tables = json_pack("[O]", table), .trace = c->trace, .range = c->range, .curves = curves,
					   .nr_curves = c->trials->len }, error);
}

static bool run(char **paths, int count, GError **error)
{
	g_auto(GStrv) usual_sets = nullptr;
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();
	g_autoptr(GArray) trials = g_array_new(false, false, sizeof(struct trial));
	struct comparison c = { .methods = chosen, .trials = trials };

	g_array_set_clear_func(trials, clear_trial);
	if (!fitting_check(error) || !judging_start(paths, count, error) || !choose_split(&c.split, error) ||
	    !choose_methods(chosen, error))
		return false;
	g_autoptr(Trace) trace = reading_trace(paths, count, error);
	if (!trace || !judging_range(trace, &c.range, error))
		return false;
	c.trace = trace;
	usual_sets = g_strsplit(trace_column(trace, "cpu_util_pct") ? "all selected cpu_util_pct" : "all selected",
				" ", -1);
	for (char **set = feature_sets ?: usual_sets; *set; set++) {
		if (!try_features(&c, *set, error))
			return false;
	}
	return show(&c, error);
}

const struct command compare_command = {
	.name = "compare",
	.operands = "TRACE...",
	.summary = "Cross-validate methods against feature sets",
	.options = { options, judging_entries, fitting_entries, reading_entries },
	.fewest_operands = 1,
	.most_operands = G_MAXINT,
	.run = run,
	.describe = fitting_describe,
};
