// SPDX-License-Identifier: GPL-2.0-or-later
/* The report: one page with no script and nothing to fetch. */

#include <math.h>

#include "fit/select.h"
#include "fit/train.h"
#include "output.h"
#include "report/model.h"
#include "report/page.h"
#include "report/plot.h"

constexpr int MOST_POINTS = 1500;
constexpr int MOST_CURVES = 6;
constexpr int MOST_ELBOWS = 10;
constexpr int MOST_BARS = 40;
#define BARS		"using 1:2:xtic(3) with boxes"

static const char head[] = {
#embed "head.html" suffix(, 0)
};

struct writer {
	const struct page *page;
	GString *html;
	const struct dataset *dataset;	/* NULL if the trace cannot be trained on */
	const struct model *clustered;
};

/* Takes over @plot, which is NULL if there is only @note to show. */
static bool add_section(struct writer *w, const char *title, const char *note, struct plot *plot,
			GError **error)
{
	g_autofree char *heading = g_markup_printf_escaped("<h2>%s</h2>\n<p>%s</p>\n", title, note);
	g_autoptr(Plot) owned = plot;

	g_string_append(w->html, heading);
	return !owned || plot_append_svg(owned, w->html, error);
}

static int by_window(const void *a, const void *b)
{
	return (gint64)((const struct outcome *)a)->window - ((const struct outcome *)b)->window;
}

static bool add_timeline(struct writer *w, GError **error)
{
	g_autoptr(GArray) outcomes = g_array_copy(w->page->curves[0].outcomes);
	double spacing_s = w->page->trace->spacing_s;
	struct plot *plot = plot_new(spacing_s ? "recorded time (s)" : "window", "watts");
	guint stride = outcomes->len / MOST_POINTS + 1;
	g_autofree char *note = g_strdup_printf("The estimate of %s, in the trace's order. Each point is the mean of %u.",
						w->page->curves[0].name, stride);

	g_array_sort(outcomes, by_window);
	for (int estimated = 0; estimated < 2; estimated++) {
		plot_series(plot, estimated ? "estimate" : "meter", "with lines");
		for (guint start = 0; start < outcomes->len; start += stride) {
			guint count = MIN(stride, outcomes->len - start);
			const struct outcome *first = item(outcomes, outcome, start);
			double sum = 0;

			for (const struct outcome *o = first; o < first + count; o++)
				sum += estimated ? o->estimate : o->measured;
			plot_point(plot, first->window * (spacing_s ?: 1), sum / count);
		}
	}
	return add_section(w, "Estimate against meter", note, plot, error);
}

static bool add_cdf(struct writer *w, GError **error)
{
	struct plot *plot = plot_new("absolute error (%)", "windows within it (%)");

	for (guint c = 0; c < MIN(w->page->nr_curves, MOST_CURVES); c++) {
		const GArray *outcomes = w->page->curves[c].outcomes;
		g_autofree double *errors = outcomes_sorted_errors_pct(outcomes);

		plot_series(plot, w->page->curves[c].name, "with lines lw 2");
		for (int percent = 0; percent < 100; percent++)
			plot_point(plot, errors[(size_t)percent * outcomes->len / 100], percent);
	}
	return add_section(w, "Error distribution", "Up to the 99th percentile. Steeper is better.", plot, error);
}

static struct plot *new_bar_plot(const char *y_label, guint count)
{
	struct plot *plot = plot_new("", y_label);

	g_string_append_printf(plot->script, "set yrange [0:*]; set xrange [-0.7:%u-0.3]; set xtics scale 0%s\n",
			       count, count > 5 ? " rotate by 45 right" : "");
	return plot;
}

static bool add_pstate_errors(struct writer *w, GError **error)
{
	const struct curve *curve = w->page->curves;
	g_autoptr(GArray) slices = slices_of(curve->outcomes, w->page->trace, w->page->range, BY_PSTATE);
	struct plot *plot = slices->len ? new_bar_plot("mean error (%)", slices->len) : nullptr;

	if (plot)
		plot_series(plot, curve->name, BARS);
	for (guint i = 0; i < slices->len; i++)
		plot_bar(plot, i, item(slices, slice, i)->metrics.mape_pct, item(slices, slice, i)->name);
	return add_section(w, "Error by P-state", plot ? "A window counts toward the state that had most of it." :
			   "The trace records no frequency.", plot, error);
}

static char *state_name(const struct pstate *pstate)
{
	return pstate->khz ? g_strdup_printf("%.0f MHz", pstate->khz / 1000) : g_strdup("all rows");
}

static bool add_elbows(struct writer *w, GError **error)
{
	const GArray *states = w->clustered ? item(w->clustered->components, component, 0)->pstates : nullptr;
	g_autoptr(Plot) plot = plot_new("clusters", "share of inertia left");
	g_autoptr(GPtrArray) drawn = g_ptr_array_new();

	for (guint s = 0; states && s < states->len; s += 1 + (states->len - 1) / MOST_ELBOWS) {
		struct pstate *pstate = item(states, pstate, s);
		g_autofree char *name = state_name(pstate);

		if (pstate->inertia->len < pstate->regions->len)
			continue;
		g_ptr_array_add(drawn, pstate);
		plot_series(plot, name, "with lines lw 2");
		for (guint k = 0; k < pstate->inertia->len; k++)
			plot_point(plot, k + 1, g_array_index(pstate->inertia, double, k));
	}
	if (!drawn->len)
		return add_section(w, "Elbow", "The trace is too small to cluster.", nullptr, error);
	plot_series(plot, "chosen", "with points pt 6 ps 1.2 lc 'black'");
	for (guint i = 0; i < drawn->len; i++) {
		const struct pstate *pstate = drawn->pdata[i];

		plot_point(plot, pstate->regions->len, g_array_index(pstate->inertia, double, pstate->regions->len - 1));
	}
	return add_section(w, "Elbow", w->clustered == w->page->model ? "How this model chose its clusters." :
			   "How cwspm chooses its clusters on this trace.", g_steal_pointer(&plot), error);
}

/* The region of @pstate that @row falls in, or -1 if the row is not of that state. */
static int region_of(const struct writer *w, const struct pstate *pstate, size_t row)
{
	const struct trace *trace = w->page->trace;
	double values[KWATT_MAX_FEATURES];

	if (pstate->khz && fabs(trace_khz(trace, row) / pstate->khz - 1) > 0.02)
		return -1;
	for_each_item(axis, axis, pstate->axes) {
		const struct column *column = trace_column(trace, item(w->clustered->features, feature, axis->feature)->name);

		values[axis->feature] = column ? column->values[row] : NAN;
		if (isnan(values[axis->feature] + trace->watts[row]))
			return -1;
	}
	return nearest_region(pstate, values);
}

static const struct pstate *top_clustered_state(const struct model *model)
{
	const struct pstate *top = nullptr;

	for_each_item(pstate, pstate, item(model->components, component, 0)->pstates)
		top = pstate->regions->len > 1 ? pstate : top;
	return top;
}

static bool add_clusters(struct writer *w, GError **error)
{
	const struct pstate *pstate = w->clustered ? top_clustered_state(w->clustered) : nullptr;
	const struct trace *trace = w->page->trace;
	const char *x_name = pstate ? item(w->clustered->features, feature, item(pstate->axes, axis, 0)->feature)->name : "";
	size_t nr_states = pstate ? item(w->clustered->components, component, 0)->pstates->len : 1;
	size_t stride = trace->nr_rows / nr_states / MOST_POINTS | 1;
	g_autoptr(Plot) plot = plot_new(x_name, "measured watts");
	g_autofree char *name = pstate ? state_name(pstate) : nullptr;
	g_autofree char *note = nullptr;

	for (guint r = 0; pstate && r < pstate->regions->len; r++) {
		g_autofree char *title = g_strdup_printf("cluster %u", r);
		guint before = plot->nr_series;

		for (size_t row = 0; row < trace->nr_rows; row += stride) {
			if (region_of(w, pstate, row) != (int)r)
				continue;
			if (plot->nr_series == before)
				plot_series(plot, title, "with points pt 7 ps 0.4");
			plot_point(plot, trace_column(trace, x_name)->values[row], trace->watts[row]);
		}
	}
	if (!plot->nr_series)
		return add_section(w, "Clusters", "No P-state has more than one.", nullptr, error);
	note = g_strdup_printf("Those of %s, along the first of their %u axes.", name, pstate->axes->len);
	return add_section(w, "Clusters", note, g_steal_pointer(&plot), error);
}

static int by_weight(const void *a, const void *b)
{
	return compare_doubles(&((const struct verdict *)b)->weight, &((const struct verdict *)a)->weight);
}

static bool add_histogram(struct writer *w, GError **error)
{
	g_autoptr(Selection) s = w->dataset ? selection_new(w->dataset, w->dataset->all) : nullptr;
	g_autofree char *note = nullptr;
	guint count = 0;

	if (s)
		qsort(s->verdicts, s->count, sizeof(s->verdicts[0]), by_weight);
	while (s && count < MIN(s->count, MOST_BARS) && s->verdicts[count].weight)
		count++;
	if (!count)
		return add_section(w, "Feature histogram", "No feature was picked.", nullptr, error);

	struct plot *plot = new_bar_plot("weighted count", count);
	for (int dropped = 0; dropped < 2; dropped++) {
		guint before = plot->nr_series;

		for (guint i = 0; i < count; i++) {
			if (!!s->verdicts[i].step != dropped)
				continue;
			if (plot->nr_series == before)
				plot_series(plot, dropped ? "dropped" : "kept", dropped ? BARS " lc 'gray'" : BARS);
			plot_bar(plot, i, s->verdicts[i].weight, s->verdicts[i].column->name);
		}
	}
	plot_series(plot, "threshold", "with lines lc 'black' dt 2");
	plot_point(plot, -0.6, s->threshold);
	plot_point(plot, count - 0.4, s->threshold);
	note = g_strdup_printf("In how many of the %u pairs of machine and workload a feature was significant, as kwatt select counts it.",
			       s->nr_groups);
	return add_section(w, "Feature histogram", note, plot, error);
}

static double number_at(json_t *row, const char *key)
{
	return json_number_value(json_object_get(row, key));
}

static const char *text_at(json_t *row, const char *key)
{
	return json_string_value(json_object_get(row, key));
}

static bool add_pstate_watts(struct writer *w, json_t *rows, GError **error)
{
	struct plot *plot = plot_new("MHz", "watts");
	json_t *row;
	size_t i;

	g_string_append(plot->script, "set yrange [0:*]\n");
	for (int full = 1; full >= 0; full--) {
		json_array_foreach(rows, i, row) {
			g_autofree char *title = g_strconcat(text_at(row, "core_type"), full ? ", full load" : ", idle", nullptr);

			if (!i || strcmp(text_at(row, "core_type"), text_at(json_array_get(rows, i - 1), "core_type")))
				plot_series(plot, title, "with linespoints lw 2 pt 7 ps 0.6");
			plot_point(plot, number_at(row, "mhz"), number_at(row, full ? "full_load_watts" : "idle_watts"));
		}
	}
	return add_section(w, "Watts by P-state", "Full load is the mix of events in the busiest training rows, on all CPUs.", plot, error);
}

static bool add_input_watts(struct writer *w, json_t *rows, GError **error)
{
	guint count = MIN(json_array_size(rows), MOST_BARS);
	struct plot *plot = count ? new_bar_plot("watts", count) : nullptr;

	if (plot) {
		g_string_append(plot->script, "set yrange [*<0:*]\n");
		plot_series(plot, "above idle", BARS);
	}
	for (guint i = 0; i < count; i++)
		plot_bar(plot, i, number_at(json_array_get(rows, i), "full_load_watts"), text_at(json_array_get(rows, i), "input"));
	return add_section(w, "Watts by input", "What each accounts for at full load, in the top P-state.", plot, error);
}

static bool add_model(struct writer *w, GError **error)
{
	json_auto_t *details = model_details_json(w->page->model, error);
	const struct pstate *clustered = top_clustered_state(w->page->model);

	if (!details || !add_pstate_watts(w, json_object_get(details, "pstates"), error))
		return false;
	table_append_html(w->html, json_object_get(details, "pstates"));
	if (!add_input_watts(w, json_object_get(details, "inputs"), error))
		return false;
	table_append_html(w->html, json_object_get(details, "inputs"));
	if (json_array_size(json_object_get(details, "equations")))
		g_string_append(w->html, "<h2>Equations</h2>\n");
	table_append_html(w->html, json_object_get(details, "equations"));
	w->clustered = w->page->model;
	return !clustered || ((!clustered->inertia->len || add_elbows(w, error)) && (!w->page->trace || add_clusters(w, error)));
}

/* A comparison has no one model, so it shows how the papers' methods see the trace. */
static bool add_papers_views(struct writer *w, GError **error)
{
	const struct fit_options cwspm = { .method = method_find("cwspm", nullptr), .seed = 1, .most_counters = -1 };
	g_autoptr(Dataset) dataset = dataset_new(w->page->trace, nullptr, nullptr, nullptr);
	g_autoptr(Model) trained = dataset ? train(dataset, dataset->all, &cwspm) : nullptr;

	w->dataset = dataset;
	w->clustered = trained;
	return add_elbows(w, error) && add_clusters(w, error) && add_histogram(w, error);
}

bool page_write(const struct page *page, const char *path, GError **error)
{
	g_autofree char *top = g_markup_printf_escaped("<title>%s</title>\n<h1>%s</h1>\n<p class=\"lines\">%s</p>\n", page->title,
						       page->title, page->summary);
	g_autoptr(GString) html = g_string_new(head);
	struct writer w = { .page = page, .html = html };

	g_string_append(html, top);
	table_append_html(html, json_array_get(page->tables, 0));
	if (page->trace && (!add_timeline(&w, error) || !add_cdf(&w, error) || !add_pstate_errors(&w, error)))
		return false;
	if (!(page->model ? add_model : add_papers_views)(&w, error))
		return false;
	if (json_array_size(page->tables) > 1)
		g_string_append(html, "<h2>Error in detail</h2>\n");
	for (size_t i = 1; i < json_array_size(page->tables); i++)
		table_append_html(html, json_array_get(page->tables, i));
	g_string_append(html, "</html>\n");
	return output_replace(path, html->str, error);
}
