// SPDX-License-Identifier: GPL-2.0-or-later
/* A trace's windows through the kernel's own evaluator. Every accuracy figure comes from here. */

#include <kwatt/evaluate.h>
#include <math.h>

#include "kernel/events.h"
#include "model/predict.h"
#include "trace/history.h"

struct predictor {
	const struct trace *trace;
	struct kwatt_tables tables;
	const double *columns[KWATT_MAX_FEATURES];
	double scales[KWATT_MAX_FEATURES];
	u32 domain_of_label[KWATT_MAX_COMPONENTS + 1];
	u32 remembered[KWATT_MAX_FEATURES];	/* the features with a memory */
	u32 nr_remembered;
	s32 *past;				/* their inputs, for each row of the trace */
};

static const double *find_values(const struct trace *trace, const char *name)
{
	const struct column *column = trace_column(trace, name);

	for (guint i = 0; !column && i < trace->features->len; i++) {
		const struct column *other = trace->features->pdata[i];

		if (!strcmp(event_canonical_name(other->name), event_canonical_name(name)))
			column = other;
	}
	return column ? column->values : nullptr;
}

static bool bind_columns(struct predictor *p, const struct model *model, GError **error)
{
	const char *path = trace_file_of(p->trace, 0)->path;

	for (guint i = 0; i < model->features->len; i++) {
		g_autofree char *name = history_base_name(item(model->features, feature, i)->name);

		p->columns[i] = find_values(p->trace, name);
		p->scales[i] = ldexp(1, p->tables.features[i].shift);
		if (p->tables.features[i].memory)
			p->remembered[p->nr_remembered++] = i;
		if (!p->columns[i])
			return fail(error, "%s: no column '%s', which the model needs; there are: %s", path, name, p->trace->headers ?: "others");
	}
	/* A guess is too rough for that to matter, and takes its top P-state. */
	for_each_item(component, component, model->components) {
		if (component->pstates->len > 1 && !p->trace->khz && isnan(model->band_pct))
			return fail(error, "%s: no column 'freq_khz', and the model has %u P-states",
				    path, component->pstates->len);
	}
	return true;
}

static bool bind_domains(struct predictor *p, const struct model *model, GError **error)
{
	const struct labels *labels = &p->trace->labels[LABEL_COMPONENT];
	guint nr_named = labels->names->len - 1;

	if (model->domains->len == 1 && nr_named <= 1)
		return true;
	for (guint label = 1; label <= nr_named; label++) {
		int domain = model_find_domain(model, labels->names->pdata[label]);

		if (domain < 0)
			return fail(error, "%s: the model has no domain '%s'",
				    trace_file_of(p->trace, 0)->path, (char *)labels->names->pdata[label]);
		p->domain_of_label[label] = domain;
	}
	if (nr_named < model->domains->len)
		return fail(error, "%s: the component column must name each of the model's %u domains",
			    trace_file_of(p->trace, 0)->path, model->domains->len);
	return true;
}

static u32 domain_of_row(const struct predictor *p, size_t index)
{
	return p->domain_of_label[trace_label(p->trace, LABEL_COMPONENT, index)];
}

static inline s64 to_input(double scaled)
{
	return llrint(CLAMP(scaled, -0x1p62, 0x1p62));
}

static bool fill_row(const struct predictor *p, size_t index, struct kwatt_row *row)
{
	const struct trace *trace = p->trace;
	double isolated_pct = trace->isolated_pct ? trace->isolated_pct[index] : 0;

	row->domain = domain_of_row(p, index);
	row->khz = trace_khz(trace, index) + 0.5;
	row->idle_khz = row->khz;
	row->share_ppm = trace_time_share(trace, index) * KWATT_PPM + 0.5;
	row->busy_share_ppm = trace_share(trace, index) * KWATT_PPM + 0.5;
	row->isolated_util_ppm = isolated_pct > 0 ? isolated_pct * 1e4 + 0.5 : 0;
	row->out_of_range = false;
	for (u32 i = 0; i < kwatt_count(&p->tables, KWATT_FEATURES); i++) {
		double scaled = p->columns[i][index] * p->scales[i];

		if (isnan(scaled))
			return false;
		kwatt_set_input(&p->tables, row, i, to_input(scaled));
	}
	return !trace->khz || !isnan(trace->khz[index]) ||
	       kwatt_count(&p->tables, KWATT_PSTATES) == kwatt_count(&p->tables, KWATT_COMPONENTS);
}

/* History runs through every window in order. Once it is known, the estimates need not. */
static void recall_all(struct predictor *p)
{
	g_autofree struct kwatt_history *histories = g_new0(struct kwatt_history, KWATT_MAX_COMPONENTS);
	struct kwatt_row row;

	p->past = g_new(s32, p->trace->nr_rows * p->nr_remembered);
	for (size_t window = 0; window < p->trace->nr_windows; window++) {
		for_each_row_of(index, p->trace, window) {
			if (!fill_row(p, index, &row))
				continue;
			histories[row.domain].known &= p->trace->continues[window];
			kwatt_recall(&p->tables, &histories[row.domain], KWATT_PPM, &histories[row.domain], &row);
			for (u32 i = 0; i < p->nr_remembered; i++)
				p->past[index * p->nr_remembered + i] = row.inputs[p->remembered[i]];
		}
		for (u32 domain = 0; domain < kwatt_count(&p->tables, KWATT_DOMAINS); domain++)
			kwatt_remember(&p->tables, &histories[domain]);
	}
}

/* Rows with no busy share ran one after another, so each is a whole machine's, with layers of its own. */
static bool add_domain(const struct predictor *p, size_t window, u32 domain, struct kwatt_mean_row *mean,
		       struct kwatt_estimate *estimate)
{
	struct kwatt_row row;

	for_each_row_of(index, p->trace, window) {
		if (domain_of_row(p, index) != domain)
			continue;
		if (!fill_row(p, index, &row))
			return false;
		for (u32 i = 0; i < p->nr_remembered; i++)
			row.inputs[p->remembered[i]] = p->past[index * p->nr_remembered + i];
		kwatt_add_row(&p->tables, &row, mean, estimate);
		if (!trace_has_busy_share(p->trace, index))
			kwatt_close_rows(&p->tables, mean, nullptr, estimate);
	}
	kwatt_close_rows(&p->tables, mean, nullptr, estimate);
	return true;
}

static struct prediction predict_window(const struct predictor *p, size_t window)
{
	const struct prediction unknown = { NAN, NAN };
	struct kwatt_estimate estimate = {};
	struct kwatt_mean_row mean;

	memset(mean.sums, 0, kwatt_count(&p->tables, KWATT_FEATURES) * sizeof(*mean.sums));
	for (u32 domain = 0; domain < kwatt_count(&p->tables, KWATT_DOMAINS); domain++) {
		if (!add_domain(p, window, domain, &mean, &estimate))
			return unknown;
	}
	for (u32 i = 0; i < kwatt_count(&p->tables, KWATT_COMPONENTS); i++) {
		if (!estimate.parts[i].share_ppm)
			return unknown;
	}
	kwatt_finish_estimate(&p->tables, &estimate);
	return (struct prediction){ estimate.total_uw / 1e6, estimate.out_of_range_ppm / 1e6 };
}

/* Idle power depends on which features are levels or the frequency. */
static struct kwatt_event *known_sources(const struct model *model)
{
	struct kwatt_event *events = g_new0(struct kwatt_event, model->features->len + 1);

	for (guint i = 0; i < model->features->len; i++) {
		const struct feature *feature = item(model->features, feature, i);
		g_autofree char *name = history_base_name(feature->name);

		event_set_known_source(feature->event ?: name, &events[i]);
	}
	return events;
}

/* It borrows @model. */
struct evaluator *evaluator_new(const struct model *model, GError **error)
{
	g_autofree struct kwatt_event *events = known_sources(model);
	GBytes *image = model_quantise(model, events, error);
	struct evaluator *evaluator = image ? g_new0(struct evaluator, 1) : nullptr;

	if (!image)
		return nullptr;
	evaluator->model = model;
	evaluator->image = image;
	kwatt_open_image(&evaluator->tables, g_bytes_get_data(image, nullptr), g_bytes_get_size(image));
	kwatt_find_idle_power(&evaluator->tables, &(struct kwatt_mean_row){});
	return evaluator;
}

/* One domain's power while each feature stays at its value. */
double evaluator_watts(const struct evaluator *evaluator, guint domain, double khz, const double *values)
{
	const struct kwatt_tables *m = &evaluator->tables;
	struct kwatt_row row = { .domain = domain, .khz = khz, .idle_khz = khz, .share_ppm = KWATT_PPM, .busy_share_ppm = KWATT_PPM };
	struct kwatt_estimate estimate = {};
	struct kwatt_mean_row mean = {};
	double watts = 0;

	for (u32 i = 0; i < kwatt_count(m, KWATT_FEATURES); i++)
		kwatt_set_input(m, &row, i, to_input(ldexp(values[i], m->features[i].shift)));
	kwatt_add_row(m, &row, &mean, &estimate);
	kwatt_close_rows(m, &mean, nullptr, &estimate);
	kwatt_finish_estimate(m, &estimate);
	for (u32 i = 0; i < kwatt_count(m, KWATT_COMPONENTS); i++)
		watts += m->components[i].domain == domain ? estimate.parts[i].uw / 1e6 : 0;
	return watts;
}

void evaluator_free(struct evaluator *evaluator)
{
	g_bytes_unref(evaluator->image);
	g_free(evaluator);
}

/* One prediction for each of @windows, or for the first @count if that is NULL. */
struct prediction *predict(const struct model *model, const struct trace *trace,
			   const guint32 *windows, size_t count, GError **error)
{
	g_autoptr(Evaluator) evaluator = evaluator_new(model, error);

	if (!evaluator)
		return nullptr;
	struct predictor p = { .trace = trace, .tables = evaluator->tables };
	if (!bind_columns(&p, model, error) || !bind_domains(&p, model, error))
		return nullptr;

	if (p.nr_remembered)
		recall_all(&p);
	struct prediction *predictions = g_new(struct prediction, count + 1);
#pragma omp parallel for schedule(static) if (count > 1000)
	for (size_t i = 0; i < count; i++)
		predictions[i] = predict_window(&p, windows ? windows[i] : i);
	g_free(p.past);
	return predictions;
}
