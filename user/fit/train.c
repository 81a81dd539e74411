// SPDX-License-Identifier: GPL-2.0-or-later
/* What every method shares: from windows to rows for each P-state, and from fits to a model. */

#include <math.h>

#include "fit/counters.h"
#include "fit/layered.h"
#include "fit/load.h"
#include "fit/mixed.h"
#include "fit/moments.h"
#include "fit/parts.h"
#include "fit/pstates.h"
#include "fit/select.h"
#include "fit/shortlist.h"
#include "fit/train.h"
#include "trace/history.h"

/* How many times the trained range an input may go beyond its top. */
constexpr int EXTRAPOLATION = 3;
constexpr double LAYERED_EXTRAPOLATION = 0.05;
/* The bounds, as shares of the least and the most power seen. */
constexpr double FLOOR = 0.5;
constexpr double CEILING = 1.5;
/* Utilisation that varies by fewer points than this says nothing about its slope. */
constexpr int LEAST_UTIL_DEVIATION_PCT = 5;

struct training {
	const struct dataset *dataset;
	const struct trace *trace;
	struct window_set set;
	const struct fit_options *options;
	struct model *model;
	guint nr_domains;
	bool mixed;
	struct pstate_rows states[KWATT_MAX_COMPONENTS];
	struct samples rows;	/* all of the trace's, with each one's own watts */
	double *row_watts;	/* NULL while those are the trace's */
	double *window_watts;
};

static guint32 *rows_of_domain(const struct training *t, guint domain, size_t *count)
{
	guint32 *rows = g_new(guint32, t->trace->nr_rows);

	*count = 0;
	for (size_t i = 0; i < t->set.count; i++) {
		for_each_row_of(row, t->trace, t->set.windows[i]) {
			if (trace_domain(t->trace, row) == domain && trace_share(t->trace, row) > 0)
				rows[(*count)++] = row;
		}
	}
	return rows;
}

static void find_states(struct training *t)
{
	const GPtrArray *names = t->trace->labels[LABEL_COMPONENT].names;

	for (guint domain = 0; domain < t->nr_domains; domain++) {
		size_t count;
		g_autofree guint32 *rows = rows_of_domain(t, domain, &count);

		pstate_rows_find(&t->states[domain], t->trace, rows, count,
				 t->options->method->frequency != FREQUENCY_IGNORED);
		model_add_domain(t->model, t->nr_domains > 1 ? names->pdata[1 + domain] : "cpu", nullptr);
		t->mixed |= count > t->set.count || t->nr_domains > 1 || t->trace->busy_share;
	}
}

/* Widens @range to the values in a domain's rows. */
static void widen(double range[2], const double *values, const struct pstate_rows *states)
{
	double low = range[0], high = range[1];

	for (size_t i = 0; i < states->starts[states->count]; i++) {
		low = MIN(low, values[states->rows[i]]);
		high = MAX(high, values[states->rows[i]]);
	}
	range[0] = low;
	range[1] = high;
}

static void add_features(struct training *t)
{
	const GPtrArray *columns = t->dataset->features;
	double extrapolation = t->options->method->fit ? EXTRAPOLATION : LAYERED_EXTRAPOLATION;

	for (guint f = 0; f < columns->len; f++) {
		const struct column *column = columns->pdata[f];

		t->rows.x[f] = column->values;
		model_add_feature(t->model, column->name, INFINITY, -INFINITY);
	}
	t->rows.x[columns->len] = t->trace->khz;
	t->rows.reach[columns->len] = KWATT_MAX_KHZ;
#pragma omp parallel for if (t->set.count > 10000)
	for (guint f = 0; f < columns->len; f++) {
		struct feature *feature = item(t->model->features, feature, f);
		/* A history is checked and clipped as its present is. Only the frequency's may be alone. */
		int present = model_present_feature(t->model, f);

		for (guint domain = 0; domain < t->nr_domains; domain++)
			widen(feature->range, present < 0 ? t->trace->khz : t->rows.x[present], &t->states[domain]);
		feature->clip[0] = fmin(feature->range[0], 0);
		feature->clip[1] = feature->range[1] +
				   extrapolation * (feature->range[1] - feature->range[0]);
		t->rows.reach[f] = fmax(-feature->clip[0], feature->clip[1]);
	}
}

static struct samples *state_samples(const struct training *t, guint domain, guint state,
				     guint nr_features)
{
	const struct pstate_rows *states = &t->states[domain];

	return samples_pick(&t->rows, states->rows + states->starts[state],
			    states->starts[state + 1] - states->starts[state], nullptr, nr_features);
}

static struct mixed_problem mixed_problem(const struct training *t)
{
	return (struct mixed_problem){
		t->dataset, t->set, t->model, item(t->model->components, component, 0),
		t->window_watts ?: t->trace->watts
	};
}

/* Takes the frequency out of a term, as a number. Returns false if nothing else is left. */
static bool fold_frequency(struct term *term, guint frequency, double khz)
{
	for (int i = 1; i >= 0; i--) {
		if (term->factor[i].shape == KWATT_ABSENT || term->factor[i].feature != frequency)
			continue;
		term->coefficient *= factor_value(&term->factor[i], khz);
		term->factor[i] = i ? (struct factor){} : term->factor[1];
		term->factor[1] = (struct factor){};
	}
	return term->factor[0].shape != KWATT_ABSENT;
}

/* One fit on all rows, with the frequency as a feature, written out for each P-state. */
static void fit_across_states(const struct training *t, fit_function *fit, struct component *component)
{
	const struct pstate_rows *states = &t->states[component->domain];
	guint frequency = t->rows.nr_features;
	g_autoptr(Samples) samples = samples_pick(&t->rows, states->rows, states->starts[states->count],
						  nullptr, frequency + !!t->trace->khz);

	fit(samples, t->options, component_add_pstate(component, 0));
	struct region *whole = item(item(component->pstates, pstate, 0)->regions, region, 0);
	for (guint s = 0; s < states->count; s++) {
		struct region *own = pstate_add_region(component_add_pstate(component, states->khz[s]),
						       whole->intercept);

		for_each_item(term, term, whole->terms) {
			struct term folded = *term;

			if (!fold_frequency(&folded, frequency, states->khz[s]))
				own->intercept += folded.coefficient;
			else if (folded.coefficient)
				g_array_append_val(own->terms, folded);
		}
	}
	g_array_remove_index(component->pstates, 0);
}

static void add_states(const struct training *t, struct component *component)
{
	for (guint s = 0; s < t->states[component->domain].count; s++)
		component_add_pstate(component, t->states[component->domain].khz[s]);
}

static void fit_each_state(const struct training *t, fit_function *fit, struct component *component)
{
	const struct pstate_rows *states = &t->states[component->domain];

	add_states(t, component);
#pragma omp parallel for schedule(dynamic) if (states->count > 2 && t->set.count > 2000)
	for (guint s = 0; s < states->count; s++) {
		g_autoptr(Samples) samples = state_samples(t, component->domain, s, t->rows.nr_features);

		fit(samples, t->options, item(component->pstates, pstate, s));
	}
}

/* A component for each domain. */
static void fit_components(struct training *t, fit_function *fit, enum frequency_use use)
{
	for (guint domain = 0; domain < t->nr_domains; domain++) {
		const char *name = t->nr_domains > 1 ? item(t->model->domains, domain, domain)->name :
						       "machine";
		struct component *component = model_add_component(t->model, name, domain);

		if (use == FREQUENCY_AS_FEATURE)
			fit_across_states(t, fit, component);
		else if (use == FREQUENCY_IN_COEFFICIENTS)
			add_states(t, component);
		else
			fit_each_state(t, fit, component);
	}
	struct mixed_problem problem = mixed_problem(t);
	if (!fit)
		fit_curves(&problem);
	else if (use == FREQUENCY_IN_COEFFICIENTS)
		fit_pooled(&problem);
	else if (t->mixed)
		mixed_refit(&problem);
}

static void own_row_watts(struct training *t)
{
	if (!t->row_watts)
		t->row_watts = g_memdup2(t->rows.y, t->trace->nr_rows * sizeof(double));
	t->rows.y = t->row_watts;
}

/*
 * The methods need watts for each row. A line for each P-state says how a window's
 * divide, but among core types those lines have too much freedom.
 */
static void impute_row_watts(struct training *t)
{
	own_row_watts(t);
	for (size_t row = 0; row < t->trace->nr_rows; row++)
		t->row_watts[row] /= t->nr_domains;
	fit_components(t, fit_line, t->nr_domains > 1 || t->options->method->frequency == FREQUENCY_IN_COEFFICIENTS ?
				     FREQUENCY_IN_COEFFICIENTS : FREQUENCY_AS_STATE);
	struct mixed_problem problem = mixed_problem(t);
	mixed_impute(&problem, t->row_watts, t->row_watts);
	g_array_set_size(t->model->components, 0);
}

/* The layers learn from what the curves leave of each window, divided among its rows. */
static void add_layers(struct training *t)
{
	g_autofree double *estimates = g_new(double, t->trace->nr_rows);
	struct mixed_problem problem = mixed_problem(t);

	own_row_watts(t);
	mixed_impute(&problem, estimates, t->row_watts);
	for_each_item(component, component, t->model->components)
		fit_layered(&t->rows, estimates, &t->states[component->domain], t->trace, t->options, t->model, component);
}

static double isolated_pct(const struct trace *trace, size_t row)
{
	return trace->isolated_pct && trace->isolated_pct[row] > 0 ? trace->isolated_pct[row] : 0;
}

/* What all CPUs being busy adds: by the slope in utilisation, or else the spread of power. */
static double busy_watts(const struct training *t, guint domain, guint state)
{
	const struct column *util = trace_column(t->trace, "cpu_util_pct");
	const guint32 *rows = t->states[domain].rows + t->states[domain].starts[state];
	g_autoptr(Samples) samples = state_samples(t, domain, state, 0);
	g_autofree double *busy_pct = util ? g_new(double, samples->count) : nullptr;
	struct samples line = { .count = samples->count, .nr_features = 1, .x = (const double **)&busy_pct, .y = samples->y,
				.weight = samples->weight };
	double low = INFINITY, high = 0;

	for (size_t i = 0; i < samples->count; i++) {
		low = MIN(low, samples->y[i]);
		high = MAX(high, samples->y[i]);
		if (util)
			busy_pct[i] = util->values[rows[i]] + isolated_pct(t->trace, rows[i]);
	}
	g_autoptr(Moments) m = util ? moments_of(&line) : nullptr;
	if (m && m->deviation[0] > LEAST_UTIL_DEVIATION_PCT && correlation(m, 0, 1) > 0)
		return 100 * correlation(m, 0, 1) * m->deviation[1] / m->deviation[0];
	return fmax(high - low, 0);
}

/* The evaluator adds what isolated CPUs draw, so the fit must not. */
static void subtract_isolated(struct training *t, double (*busy)[KWATT_MAX_PSTATES])
{
	const struct trace *trace = t->trace;
	g_autofree double *added = g_new0(double, trace->nr_rows);

	own_row_watts(t);
	for (guint domain = 0; domain < t->nr_domains; domain++) {
		const struct pstate_rows *states = &t->states[domain];

		for (size_t i = 0, s = 0; i < states->starts[states->count]; i++) {
			size_t row = states->rows[i];

			while (i >= states->starts[s + 1])
				s++;
			added[row] = busy[domain][s] * isolated_pct(trace, row) / 100;
			t->row_watts[row] -= added[row];
		}
	}
	t->window_watts = g_memdup2(trace->watts, trace->nr_rows * sizeof(double));
	for (size_t window = 0; window < trace->nr_windows; window++) {
		for_each_row_of(row, trace, window)
			t->window_watts[trace->window_start[window]] -= trace_time_share(trace, row) * added[row];
	}
}

static void set_bounds(const struct training *t, struct component *component)
{
	double rows[2] = { INFINITY, 0 }, windows[2] = { INFINITY, 0 };

	widen(rows, t->rows.y, &t->states[component->domain]);
	widen(windows, t->trace->watts, &t->states[component->domain]);
	component->bounds[0] = t->nr_domains > 1 ? 0 : FLOOR * windows[0];
	component->bounds[1] = fmin(CEILING * fmax(rows[1], windows[1]), KWATT_MAX_UW / 1e6);
}

/* A model of the trace's watts, whose features are still all of the dataset's. */
static struct model *train_whole(const struct dataset *dataset, struct window_set set,
				 const struct fit_options *options)
{
	const struct trace *trace = dataset->trace;
	g_autofree const double **columns = g_new(const double *, dataset->features->len + 1);
	g_autofree double *shares = trace->share ? g_new(double, trace->nr_rows) : nullptr;
	g_autofree double *reach = g_new(double, dataset->features->len + 1);
	double busy[KWATT_MAX_COMPONENTS][KWATT_MAX_PSTATES];
	struct training t = {
		.dataset = dataset,
		.trace = trace,
		.set = set,
		.options = options,
		.model = model_new(options->method->name, ""),
		.nr_domains = trace_nr_domains(trace),
		.rows = { trace->nr_rows, dataset->features->len, columns, trace->watts, shares, reach, nullptr },
	};

	for (size_t row = 0; shares && row < trace->nr_rows; row++)
		shares[row] = trace_share(trace, row);
	find_states(&t);
	add_features(&t);
	if (t.mixed)
		impute_row_watts(&t);
	for (guint domain = 0; domain < t.nr_domains; domain++) {
		for (guint s = 0; s < t.states[domain].count; s++)
			busy[domain][s] = busy_watts(&t, domain, s);
	}
	if (trace->isolated_pct)
		subtract_isolated(&t, busy);

	fit_components(&t, options->method->fit, options->method->frequency);
	if (!options->method->fit)
		add_layers(&t);
	int load = load_feature(dataset, set);
	for_each_item(component, component, t.model->components) {
		set_bounds(&t, component);
		if (load >= 0)
			load_note_busiest(t.model, component->domain, dataset, &t.states[component->domain], load);
		for (guint s = 0; s < component->pstates->len; s++)
			item(component->pstates, pstate, s)->busy_watts = busy[component->domain][s];
		g_free(t.states[component->domain].rows);
	}
	if (load >= 0 && !options->method->fit)
		load_extend_up(t.model, load);
	if (load >= 0)
		load_extend_down(t.model, dataset, set, load);
	g_free(t.row_watts);
	g_free(t.window_watts);
	return t.model;
}

static struct model *train_with_parts(const struct dataset *dataset, struct window_set set,
				      const struct fit_options *options)
{
	g_autofree double *main_watts = parts_main_watts(dataset->trace);
	struct trace main_trace = *dataset->trace;
	struct dataset main_part = *dataset;

	main_trace.watts = main_watts;
	main_part.trace = &main_trace;
	struct model *model = train_whole(&main_part, set, options);
	parts_add_others(model, dataset, set, options->linear_disk);
	return model;
}

static GPtrArray *offered_features(const struct dataset *dataset, struct window_set set, const struct fit_options *options)
{
	g_autoptr(GBytes) key = options->shortlists ? g_bytes_new(set.windows, set.count * sizeof(*set.windows)) : nullptr;
	GPtrArray *features;

#pragma omp critical(shortlists)
	features = key ? g_hash_table_lookup(options->shortlists, key) : nullptr;
	if (features)
		return g_ptr_array_copy(features, nullptr, nullptr);
	features = options->select ? select_features(dataset, set) : g_ptr_array_copy(dataset->features, nullptr, nullptr);
	shortlist_if_wide(dataset, set, features);
#pragma omp critical(shortlists)
	if (key && !g_hash_table_contains(options->shortlists, key))
		g_hash_table_insert(options->shortlists, g_bytes_ref(key), g_ptr_array_copy(features, nullptr, nullptr));
	return features;
}

/* @set is part of @dataset's windows, and not empty. The model has no held-out error yet. */
struct model *train(const struct dataset *dataset, struct window_set set,
		    const struct fit_options *options)
{
	g_autofree guint32 *fewer = options->method->fit ? nullptr : layered_thin(&set);
	g_autoptr(GPtrArray) features = offered_features(dataset, set, options);
	g_autoptr(GPtrArray) derived = g_ptr_array_new_with_free_func(column_free);
	const struct column *khz = trace_column(dataset->trace, "freq_khz");
	struct dataset chosen = *dataset;
	struct model *model;

	if (options->frugal)
		keep_useful_counters(dataset, set, features);
	limit_counters(dataset, set, options->most_counters, options->frugal, features);
	if (!options->method->fit)
		layered_features(dataset, set, features, derived);
	if (options->previous_frequency && khz) {
		g_ptr_array_add(derived, history_column(dataset->trace, set, khz, 1));
		g_ptr_array_add(features, derived->pdata[derived->len - 1]);
	}
	chosen.features = features;
	if (options->method->has_parts && dataset->has_parts)
		model = train_with_parts(&chosen, set, options);
	else
		model = train_whole(&chosen, set, options);
	model_drop_unused_features(model);
	return model;
}
