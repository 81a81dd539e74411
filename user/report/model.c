// SPDX-License-Identifier: GPL-2.0-or-later
/* A model in words and tables, for people and for scripts. */

#include "model/profile.h"
#include "report/model.h"
#include "report/table.h"

/* Equations are written out while there are this few, each with this few terms. */
constexpr int MOST_EQUATIONS = 64;
constexpr int MOST_TERMS = 12;

struct shape {
	guint pstates, regions, layers, most_terms;
};

static struct shape shape_of(const struct model *model)
{
	struct shape shape = {};

	for_each_item(component, component, model->components) {
		shape.layers += component->layers->len;
		shape.pstates = MAX(shape.pstates, component->pstates->len);
		for_each_item(pstate, pstate, component->pstates) {
			shape.regions += pstate->regions->len;
			for_each_item(region, region, pstate->regions)
				shape.most_terms = MAX(shape.most_terms, region->terms->len);
		}
	}
	return shape;
}

/* A feature's history is not listed beside it. */
static bool is_listed(const struct model *model, guint f)
{
	int present = model_present_feature(model, f);

	return present < 0 || present == (int)f;
}

json_t *model_summary_json(const struct model *model)
{
	struct shape shape = shape_of(model);
	json_t *features = json_array();

	for (guint f = 0; f < model->features->len; f++) {
		if (is_listed(model, f))
			json_array_append_new(features, json_string(item(model->features, feature, f)->name));
	}
	return json_pack("{s:s s:s s:s? s:s? s:b s:{s:o s:o} s:o s:{s:i s:i s:i} s:o}", "name", model->name, "origin", model->origin,
			 "hardware", model->hardware, "meter_scope", model->meter_scope, "uncalibrated", isnan(model_error_pct(model)),
			 "held_out_error_pct", "seen", json_figure(model->seen_error_pct), "unseen", json_figure(model->unseen_error_pct),
			 "band_pct", json_figure(model->band_pct),
			 "shape", "pstates", shape.pstates, "regions", shape.regions, "layers", shape.layers, "features", features);
}

/* @unseen_unit says what was held out for the second error. */
char *model_summary_text(const struct model *model, const char *unseen_unit)
{
	GString *text = g_string_new(nullptr);
	struct shape shape = shape_of(model);

	g_string_printf(text, "model:     %s\nshape:     %u P-state%s, %u region%s", model->origin, shape.pstates,
			shape.pstates == 1 ? "" : "s", shape.regions, shape.regions == 1 ? "" : "s");
	if (shape.layers)
		g_string_append_printf(text, ", %u layer%s", shape.layers, shape.layers == 1 ? "" : "s");
	g_string_append(text, "\nfeatures: ");
	for (guint f = 0; f < model->features->len; f++) {
		if (is_listed(model, f))
			g_string_append_printf(text, " %s", item(model->features, feature, f)->name);
	}
	if (!isnan(model->seen_error_pct + model->unseen_error_pct))
		g_string_append_printf(text, "\nerror:     %.2f%% seen (held-out rows), %.2f%% unseen (held-out %s)",
				       model->seen_error_pct, model->unseen_error_pct, unseen_unit);
	else if (!isnan(model_error_pct(model)))
		g_string_append_printf(text, "\nerror:     %.2f%% on held-out data", model_error_pct(model));
	else if (!isnan(model->band_pct))
		g_string_append_printf(text, "\nerror:     uncalibrated, and likely within %.0f%%", model->band_pct);
	else
		g_string_append(text, "\nerror:     uncalibrated");
	return printable(g_string_free(text, false));
}

static void append_factor(GString *text, const struct model *model, const struct factor *factor)
{
	const char *name = item(model->features, feature, factor->feature)->name;

	if (factor->shape == KWATT_PLAIN && !factor->knot)
		g_string_append_printf(text, " * %s", name);
	else if (factor->shape == KWATT_BELOW)
		g_string_append_printf(text, " * max(0, %.4g - %s)", factor->knot, name);
	else if (factor->shape)
		g_string_append_printf(text, " * %s%s %c %.4g)", factor->shape == KWATT_ROOT ? "sqrt(" : factor->shape == KWATT_ABOVE ? "max(0, " : "(",
				       name, factor->knot < 0 ? '+' : '-', fabs(factor->knot));
}

static json_t *equation_of(const struct model *model, const struct region *region)
{
	g_autoptr(GString) text = g_string_new(nullptr);

	g_string_printf(text, "%.4g", region->intercept);
	for_each_item(term, term, region->terms) {
		g_string_append_printf(text, " %c %.4g", term->coefficient < 0 ? '-' : '+', fabs(term->coefficient));
		append_factor(text, model, &term->factor[0]);
		append_factor(text, model, &term->factor[1]);
	}
	return json_string(text->str);
}

static json_t *mhz_of(const struct pstate *pstate)
{
	return json_number(pstate->khz ? rint(pstate->khz / 1000) : NAN);
}

static json_t *equations_of(const struct model *model)
{
	struct shape shape = shape_of(model);
	json_t *rows = json_array();

	if (shape.layers || shape.regions > MOST_EQUATIONS || shape.most_terms > MOST_TERMS)
		return rows;
	for_each_item(component, component, model->components) {
		for_each_item(pstate, pstate, component->pstates) {
			for (guint r = 0; r < pstate->regions->len; r++)
				json_array_append_new(rows, json_pack("{s:s s:o s:o* s:o}", "component", component->name, "mhz", mhz_of(pstate),
								      "cluster", shape.regions > shape.pstates * model->components->len ? json_integer(r) : nullptr,
								      "watts", equation_of(model, item(pstate->regions, region, r))));
		}
	}
	return rows;
}

/* Counts run to billions, which a table would print in full. */
static json_t *range_end(double value)
{
	return fabs(value) >= 1000 ? json_number(rint(value)) : json_figure(value);
}

static void add_domain(const struct evaluator *evaluator, guint domain, json_t *points, json_t *inputs)
{
	const struct model *model = evaluator->model;
	const char *name = item(model->domains, domain, domain)->name;
	double watts[KWATT_MAX_FEATURES];

	for_each_item(pstate, pstate, profile_main_component(model, domain)->pstates) {
		struct operating_point point = profile_point(evaluator, domain, pstate->khz);

		json_array_append_new(points, json_pack("{s:s s:o s:o s:o s:b}", "core_type", name, "mhz", mhz_of(pstate),
							"idle_watts", json_figure(point.idle_watts), "full_load_watts", json_figure(point.full_watts),
							"beyond_range", point.beyond_range));
	}
	profile_input_watts(evaluator, domain, watts);
	for (guint f = 0; f < model->features->len; f++) {
		const struct feature *feature = item(model->features, feature, f);

		if (is_listed(model, f))
			json_array_append_new(inputs, json_pack("{s:s s:s s:o s:o s:o}", "core_type", name, "input", feature->name,
								"full_load_watts", json_figure(watts[f]),
								"trained_from", range_end(feature->range[0]), "trained_to", range_end(feature->range[1])));
	}
}

/* Three tables. That of equations is empty where they would be too long to read. */
json_t *model_details_json(const struct model *model, GError **error)
{
	g_autoptr(Evaluator) evaluator = evaluator_new(model, error);

	if (!evaluator)
		return nullptr;
	json_t *points = json_array(), *inputs = json_array();
	for (guint domain = 0; domain < model->domains->len; domain++)
		add_domain(evaluator, domain, points, inputs);
	return json_pack("{s:o s:o s:o}", "pstates", points, "inputs", inputs, "equations", equations_of(model));
}
