// SPDX-License-Identifier: GPL-2.0-or-later

#include <math.h>

#include "cmd/fitting.h"
#include "cmd/reading.h"
#include "fit/select.h"
#include "report/table.h"

static gboolean general;
static char *method_name;

static const GOptionEntry options[] = {
	{ "general", 0, 0, G_OPTION_ARG_NONE, &general, "Each trace is a cluster: find the set that serves them all", nullptr },
	{ "method", 'm', 0, G_OPTION_ARG_STRING, &method_name, "For --general: price the set with this (default quadratic)", "NAME" },
	{ "json", 0, 0, G_OPTION_ARG_NONE, &cmd_wants_json, "Print JSON, for scripts", nullptr },
	{}
};

static char *join(const GPtrArray *names)
{
	GString *list = g_string_new(nullptr);

	for (guint i = 0; i < names->len; i++)
		g_string_append_printf(list, "%s%s", i ? "," : "", (char *)names->pdata[i]);
	return g_string_free(list, false);
}

static json_t *names_json(const GPtrArray *names)
{
	json_t *array = json_array();

	for (guint i = 0; i < names->len; i++)
		json_array_append_new(array, json_string(names->pdata[i]));
	return array;
}

static GPtrArray *kept_names(const struct selection *selection)
{
	GPtrArray *names = g_ptr_array_new();

	for (guint f = 0; f < selection->count; f++) {
		if (!selection->verdicts[f].step)
			g_ptr_array_add(names, selection->verdicts[f].column->name);
	}
	return names;
}

/* Those that stayed come first, and then those that lasted longest. */
static int by_fate(const void *a, const void *b, void *)
{
	const struct verdict *first = a, *second = b;

	return (second->step ?: 7) - (first->step ?: 7) ?: compare_doubles(&second->weight, &first->weight);
}

static bool select_for_one(char **paths, int count, GError **error)
{
	g_autoptr(Trace) trace = reading_trace(paths, count, error);
	g_autoptr(Dataset) dataset = trace ? fitting_dataset(trace, nullptr, error) : nullptr;
	g_autoptr(Selection) s = dataset ? selection_new(dataset, dataset->all) : nullptr;
	g_autoptr(GPtrArray) kept = s ? kept_names(s) : nullptr;
	g_autofree char *list = s ? join(kept) : nullptr;
	g_autofree char *summary = nullptr;

	if (!s)
		return false;
	json_t *table = json_array();
	g_qsort_with_data(s->verdicts, s->count, sizeof(s->verdicts[0]), by_fate, nullptr);
	for (const struct verdict *v = s->verdicts; v < s->verdicts + s->count; v++)
		json_array_append_new(table, json_pack("{s:s s:b s:o s:o s:s}", "feature", v->column->name,
						       "kept", !v->step, "step", json_number(v->step ? v->step : NAN),
						       "weight", json_figure(v->weight), "why", v->why));
	summary = g_strdup_printf("Over %u pairs of machine and workload, the threshold went from %.1f to %.1f.\nselected: %s",
				  s->nr_groups, s->first_threshold, s->threshold, list);
	cmd_show(json_pack("{s:o s:i s:f s:f s:o}", "selected", names_json(kept), "groups", s->nr_groups,
			   "first_threshold", s->first_threshold, "threshold", s->threshold, "features", table),
		 json_pack("[O]", table), summary);
	return true;
}

static bool held_out_dre(const struct dataset *cluster, const GPtrArray *names, double *dre_pct, GError **error)
{
	g_autoptr(GPtrArray) columns = g_ptr_array_new();
	struct dataset narrowed = *cluster;

	for (guint i = 0; i < names->len; i++)
		g_ptr_array_add(columns, trace_column(cluster->trace, names->pdata[i]));
	narrowed.features = columns;
	g_autoptr(GArray) outcomes = cross_validate(&narrowed, &fitting, SPLIT_SEEN, error);
	if (outcomes)
		*dre_pct = metrics_of(outcomes, cluster->trace, dynamic_range_of(cluster->trace, NAN)).dre_pct;
	return outcomes;
}

static bool add_cost(json_t *table, const struct dataset *cluster, const struct selection *selection,
		     const GPtrArray *general_names, GError **error)
{
	g_autofree char *name = g_filename_display_name(trace_file_of(cluster->trace, 0)->path);
	g_autoptr(GPtrArray) own_names = kept_names(selection);
	g_autofree char *list = join(own_names);
	double own_pct, general_pct;

	if (!held_out_dre(cluster, own_names, &own_pct, error) ||
	    !held_out_dre(cluster, general_names, &general_pct, error))
		return false;
	json_array_append_new(table, json_pack("{s:s s:o s:o s:o s:s s:s}", "cluster", name,
					       "own_dre_pct", json_figure(own_pct),
					       "general_dre_pct", json_figure(general_pct),
					       "cost_pct", json_figure(general_pct - own_pct),
					       "idle_source", dynamic_range_of(cluster->trace, NAN).idle_source,
					       "own_features", list));
	return true;
}

static bool select_for_all(char **paths, int count, GError **error)
{
	g_autoptr(GPtrArray) traces = g_ptr_array_new_with_free_func((GDestroyNotify)trace_free);
	g_autoptr(GPtrArray) clusters = g_ptr_array_new_with_free_func((GDestroyNotify)dataset_free);
	g_autoptr(GPtrArray) selections = g_ptr_array_new_with_free_func((GDestroyNotify)selection_free);
	g_autoptr(GPtrArray) names = nullptr;
	g_autofree char *summary = nullptr;
	json_auto_t *table = json_array();

	for (int i = 0; i < count; i++) {
		struct trace *trace = reading_trace(paths + i, 1, error);
		struct dataset *cluster = trace ? fitting_dataset(trace, nullptr, error) : nullptr;

		if (trace)
			g_ptr_array_add(traces, trace);
		if (!cluster)
			return false;
		g_ptr_array_add(clusters, cluster);
		g_ptr_array_add(selections, selection_new(cluster, cluster->all));
	}
	names = select_general((struct dataset **)clusters->pdata, (struct selection **)selections->pdata, count);
	for (int i = 0; i < count; i++) {
		if (!add_cost(table, clusters->pdata[i], selections->pdata[i], names, error))
			return false;
	}
	g_autofree char *list = join(names);
	summary = g_strdup_printf("DRE is that of %s on held-out rows.\ngeneral: %s", fitting.method->name, list);
	cmd_show(json_pack("{s:o s:s s:O}", "general", names_json(names), "method", fitting.method->name,
			   "clusters", table), json_pack("[O]", table), summary);
	return true;
}

static bool run(char **paths, int count, GError **error)
{
	fitting.method = method_find(method_name ?: "quadratic", error);
	return fitting.method && (general ? select_for_all : select_for_one)(paths, count, error);
}

const struct command select_command = {
	.name = "select",
	.operands = "TRACE...",
	.summary = "Choose features across machines and workloads, and say why",
	.options = { options, reading_entries },
	.fewest_operands = 1,
	.most_operands = G_MAXINT,
	.run = run,
	.describe = nullptr,
};
