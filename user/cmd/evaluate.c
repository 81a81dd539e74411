// SPDX-License-Identifier: GPL-2.0-or-later

#include <math.h>

#include "cmd/judging.h"
#include "cmd/reading.h"
#include "fit/sketch.h"

/* A few windows may be alike by chance. */
constexpr double NOTED_SHARE = 0.1;

static void add_slices(json_t *result, struct page *page)
{
	static const char *const keys[NR_SLICINGS][2] = {
		{ "pstate", "by_pstate" }, { "workload", "by_workload" }, { "machine", "by_machine" }
	};

	for (enum slicing slicing = 0; slicing < NR_SLICINGS; slicing++) {
		g_autoptr(GArray) slices = slices_of(page->curves->outcomes, page->trace, page->range, slicing);
		json_t *table = table_of_slices(slices, keys[slicing][0]);

		json_object_set_new(result, keys[slicing][1], table);
		if (slices->len)
			json_array_append(page->tables, table);
	}
}

static bool show(const struct model *model, const struct trace *trace, struct dynamic_range range,
		 GArray *outcomes, GError **error)
{
	bool uncalibrated = isnan(model_error_pct(model));
	g_autofree char *file = g_filename_display_basename(trace_file_of(trace, 0)->path);
	g_autofree char *title = g_strdup_printf("%s%s on %s", model->name, uncalibrated ? " (uncalibrated)" : "",
						 file);
	double trained_share = sketch_trained_share(model, trace);
	g_autofree char *caution = trained_share < NOTED_SHARE ? g_strdup("") :
		g_strdup_printf(" About %.0f%% of them are its own training rows, so the error on new ones will be higher.", 100 * trained_share);
	g_autofree char *summary = g_strdup_printf("%s: %u of %zu windows have an estimate and a reading.%s", title,
						   outcomes->len, trace->nr_windows, caution);
	struct metrics metrics = metrics_of(outcomes, trace, range);
	json_t *overall = table_add_metrics(json_object(), &metrics);
	json_t *result = json_pack("{s:s s:b s:o s:o}", "model", model->name, "uncalibrated", uncalibrated,
				   "training_rows_pct", json_figure(100 * trained_share), "overall", overall);
	struct curve curve = { model->name, outcomes };
	struct page page = { title, summary, json_pack("[[O]]", overall), trace, range, &curve, 1, model };

	add_slices(result, &page);
	return judging_show(result, page, error);
}

static bool run(char **operands, int count, GError **error)
{
	g_autoptr(Model) model = judging_start(operands, count, error) ? model_read(operands[0], error) : nullptr;
	g_autoptr(Trace) trace = model ? reading_trace(operands + 1, count - 1, error) : nullptr;
	g_autoptr(GArray) outcomes = outcomes_new();
	struct dynamic_range range;

	if (!trace || !judging_range(trace, &range, error) ||
	    !outcomes_add(outcomes, model, trace, (struct window_set){ nullptr, trace->nr_windows }, error))
		return false;
	if (!outcomes->len)
		return fail(error, "%s: no window has both watts and the model's features", operands[1]);
	return show(model, trace, range, outcomes, error);
}

const struct command evaluate_command = {
	.name = "evaluate",
	.operands = "MODEL TRACE...",
	.summary = "Measure a model's error against a trace's watts",
	.options = { judging_entries, reading_entries },
	.fewest_operands = 2,
	.most_operands = G_MAXINT,
	.run = run,
	.describe = nullptr,
};
