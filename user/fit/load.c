// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What a model says of more or less load than it was trained on. One input stands for the amount
 * of load. The others are clipped close to their trained range, since a mix of events that was
 * never seen says little. Past the busiest rows, power goes on rising with that one input,
 * as steeply as it did over the last half of the way there.
 */

#include "fit/load.h"
#include "fit/moments.h"
#include "trace/history.h"

constexpr int RANKED_WINDOWS = 5000;
/* Rows within this share of the most load are the busiest. */
constexpr double BUSIEST = 0.9;
/* A trace with a row under this share of its most load has seen the machine at rest. */
constexpr double RESTING = 0.15;
/* Where the load is no percentage, it may grow this many times. */
constexpr int MOST_GROWTH = 8;
/* The slope past the busiest rows, as shares of the mean one up to them. */
constexpr double FLATTEST = 0.3;
constexpr double STEEPEST = 1;

static bool is_percentage(const struct feature *feature)
{
	return g_str_has_suffix(feature->name, "_pct") && feature->range[1] <= 100;
}

/* Utilisation, or cycles, or else what power follows most closely. -1 if it follows nothing. */
int load_feature(const struct dataset *dataset, struct window_set set)
{
	static const char *const names[] = { "cpu_util_pct", "cycles" };
	double best = 0;
	guint found;

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		if (g_ptr_array_find(dataset->features, trace_column(dataset->trace, names[i]), &found))
			return found;
	}
	struct window_set some = spread_windows(set, RANKED_WINDOWS);
	g_autoptr(Samples) samples = window_samples(dataset, some);
	for (guint f = 0; f < dataset->features->len; f++) {
		const struct column *column = dataset->features->pdata[f];
		g_autoptr(Moments) m = moments_of(&(struct samples){ .count = some.count, .nr_features = 1, .x = samples->x + f, .y = samples->y });

		if (correlation(m, 0, 1) > best && !history_memory(column->name) && !trace_stays_when_idle(column->name)) {
			best = correlation(m, 0, 1);
			found = f;
		}
	}
	g_free(some.windows);
	return best ? (int)found : -1;
}

/* Keeps the mean inputs of the busiest rows, as they would be in the top P-state. */
void load_note_busiest(struct model *model, guint domain, const struct dataset *dataset, const struct pstate_rows *states, int load)
{
	const struct trace *trace = dataset->trace;
	size_t count = states->starts[states->count], nr_busiest = 0;
	const struct column *loads = dataset->features->pdata[load];
	bool clocked = model_follows_clock(loads->name);
	g_autofree guint32 *rows = g_new(guint32, count);
	g_autofree double *speedups = g_new(double, count);
	double top_khz = states->khz[states->count - 1], most = 0, weight = 0;

	for (size_t i = 0; i < count; i++) {
		speedups[i] = top_khz && trace_khz(trace, states->rows[i]) ? top_khz / trace_khz(trace, states->rows[i]) : 1;
		most = fmax(most, loads->values[states->rows[i]] * (clocked ? speedups[i] : 1));
	}
	for (size_t i = 0; i < count; i++) {
		if (loads->values[states->rows[i]] * (clocked ? speedups[i] : 1) < BUSIEST * most)
			continue;
		speedups[nr_busiest] = speedups[i];
		rows[nr_busiest++] = states->rows[i];
		weight += trace_share(trace, states->rows[i]);
	}
	for (guint f = 0; f < dataset->features->len; f++) {
		const struct column *column = dataset->features->pdata[f];
		bool scales = model_follows_clock(column->name);
		int present = model_present_feature(model, f);
		double sum = 0;

		/* Under a steady load, an input's past is its present. */
		column = present < 0 ? column : dataset->features->pdata[present];
		for (size_t i = 0; i < nr_busiest; i++)
			sum += trace_share(trace, rows[i]) * column->values[rows[i]] * (scales ? speedups[i] : 1);
		item(model->features, feature, f)->busiest[domain] = sum / weight;
	}
}

/* Whatever recorded the trace kept the machine a little busy. Less than that is no surprise. */
void load_extend_down(struct model *model, const struct dataset *dataset, struct window_set set, int load)
{
	const double *range = item(model->features, feature, load)->range;
	const struct column *loads = dataset->features->pdata[load];
	double least = range[0];

	/* A row's rates are over the time in which the machine ran, so only a window's mean shows how much it rested. */
	for (size_t i = 0; i < set.count; i++) {
		double mean = 0;

		for_each_row_of(row, dataset->trace, set.windows[i])
			mean += trace_share(dataset->trace, row) * loads->values[row];
		least = fmin(least, mean);
	}
	if (least > RESTING * range[1])
		return;
	for_each_item(feature, feature, model->features) {
		if (!trace_stays_when_idle(feature->name))
			feature->range[0] = fmin(feature->range[0], 0);
	}
}

/* The curves at @share of the busiest load, but with @load_value for the load itself unless that is NaN. */
static double curves_watts(const struct model *model, const struct component *component, const struct pstate *pstate,
			   double share, int load, double load_value)
{
	const struct region *region = item(pstate->regions, region, 0);
	double values[KWATT_MAX_FEATURES], watts = region->intercept;

	model_load_inputs(model, component, pstate->khz, share, values);
	for (guint f = 0; f < model->features->len; f++) {
		const struct feature *feature = item(model->features, feature, f);

		values[f] = !isnan(load_value) && model_present_feature(model, f) == load ? load_value :
			    CLAMP(values[f], feature->clip[0], feature->clip[1]);
	}
	for_each_item(term, term, region->terms)
		watts += term->coefficient * term_basis(term, values);
	return watts;
}

/* Adds a hinge at the edge of the trained load, so that the busiest mix reaches the right power at @far. Returns that. */
static double extend_pstate(const struct model *model, const struct component *component, struct pstate *pstate, int load, double far)
{
	double edge = item(model->features, feature, load)->clip[1], values[KWATT_MAX_FEATURES];

	model_load_inputs(model, component, pstate->khz, 1, values);
	double busiest = values[load], top = curves_watts(model, component, pstate, 1, load, NAN);
	double chord = fmax(top - curves_watts(model, component, pstate, 0, load, NAN), 0) / busiest;
	double slope = (top - curves_watts(model, component, pstate, 0.5, load, NAN)) / (busiest / 2);
	double at_edge = curves_watts(model, component, pstate, edge / busiest, load, edge);
	double wanted = fmax(top + CLAMP(slope, FLATTEST * chord, STEEPEST * chord) * (far - busiest), at_edge + FLATTEST * chord * (far - edge));
	struct term hinge = { (wanted - curves_watts(model, component, pstate, far / busiest, load, far)) / (far - edge),
			      { { load, KWATT_ABOVE, edge } } };
	GArray *terms = item(pstate->regions, region, 0)->terms;

	if (terms->len < KWATT_MAX_TERMS)
		g_array_append_val(terms, hinge);
	return wanted;
}

/* For a model with one region in each P-state, whose bounds are set. */
void load_extend_up(struct model *model, int load)
{
	const struct feature *own = item(model->features, feature, load);
	double far = is_percentage(own) ? 100 : MOST_GROWTH * own->range[1];

	if (far <= own->clip[1])
		return;
	for_each_item(component, component, model->components) {
		for_each_item(pstate, pstate, component->pstates) {
			if (own->busiest[component->domain] > 0)
				component->bounds[1] = CLAMP(1.25 * extend_pstate(model, component, pstate, load, far), component->bounds[1], KWATT_MAX_UW / 1e6);
		}
	}
	for (guint f = 0; f < model->features->len; f++) {
		if (model_present_feature(model, f) == load)
			item(model->features, feature, f)->clip[1] = far;
	}
}
