// SPDX-License-Identifier: GPL-2.0-or-later
/* What a model says of idleness and of full load, which is its busiest training rows on all CPUs. */

#include "model/profile.h"

/* Utilisation this close to 100% counts as full load. */
constexpr double FULL_PCT = 90;

/* The one whose P-states stand for the domain's. */
const struct component *profile_main_component(const struct model *model, guint domain)
{
	for_each_item(component, component, model->components) {
		if (component->domain == domain)
			return component;
	}
	return nullptr;
}

/* Returns whether that is beyond the trained range. */
static bool full_load_inputs(const struct model *model, guint domain, double khz, double *values)
{
	const struct component *main = profile_main_component(model, domain);
	int util = model_find_feature(model, "cpu_util_pct");

	model_load_inputs(model, main, khz, 1, values);
	if (util < 0 || !(values[util] > 0))
		return false;
	bool beyond = values[util] < FULL_PCT;
	model_load_inputs(model, main, khz, 100 / values[util], values);
	return beyond;
}

struct operating_point profile_point(const struct evaluator *evaluator, guint domain, double khz)
{
	double values[KWATT_MAX_FEATURES];
	struct operating_point point;

	model_load_inputs(evaluator->model, profile_main_component(evaluator->model, domain), khz, 0, values);
	point.idle_watts = evaluator_watts(evaluator, domain, khz, values);
	point.beyond_range = full_load_inputs(evaluator->model, domain, khz, values);
	point.full_watts = evaluator_watts(evaluator, domain, khz, values);
	return point;
}

/* Adds @sign times each term's watts to its input's. A product is shared evenly, and a history counts as its present. */
static void add_terms(const struct model *model, const struct component *component, double *values, int sign, double *watts)
{
	const struct pstate *top = item(component->pstates, pstate, component->pstates->len - 1);

	for_each_item(feature, feature, model->features) {
		guint f = feature - item(model->features, feature, 0);

		values[f] = CLAMP(values[f], feature->clip[0], feature->clip[1]);
	}
	for_each_item(term, term, item(top->regions, region, nearest_region(top, values))->terms) {
		int count = 1 + !!term->factor[1].shape;

		for (const struct factor *factor = term->factor; factor < term->factor + count; factor++) {
			int present = model_present_feature(model, factor->feature);

			watts[present < 0 ? factor->feature : (guint)present] += sign * term->coefficient * term_basis(term, values) / count;
		}
	}
}

/* Divides the power above idle, at full load in the top P-state, among the features as the curves do. */
void profile_input_watts(const struct evaluator *evaluator, guint domain, double *watts)
{
	const struct model *model = evaluator->model;
	const struct component *main = profile_main_component(model, domain);
	double khz = item(main->pstates, pstate, main->pstates->len - 1)->khz, values[KWATT_MAX_FEATURES], sum = 0;
	struct operating_point point = profile_point(evaluator, domain, khz);

	memset(watts, 0, model->features->len * sizeof(*watts));
	for_each_item(component, component, model->components) {
		if (component->domain != domain)
			continue;
		full_load_inputs(model, domain, khz, values);
		add_terms(model, component, values, 1, watts);
		model_load_inputs(model, main, khz, 0, values);
		add_terms(model, component, values, -1, watts);
	}
	for (guint f = 0; f < model->features->len; f++)
		sum += watts[f];
	for (guint f = 0; sum > 0 && f < model->features->len; f++)
		watts[f] *= (point.full_watts - point.idle_watts) / sum;
}
