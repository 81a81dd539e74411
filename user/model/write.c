// SPDX-License-Identifier: GPL-2.0-or-later
/* A model as JSON. */

#include <math.h>

#include "json.h"
#include "model/format.h"
#include "model/model.h"
#include "output.h"

/* NULL if there are none, which json_pack()'s "o*" leaves out. */
static json_t *numbers(const double *values, size_t count)
{
	json_t *array = count ? json_array() : nullptr;

	for (size_t i = 0; i < count; i++)
		json_array_append_new(array, json_number(values[i]));
	return array;
}

static const char *feature_name(const struct model *model, guint index)
{
	return item(model->features, feature, index)->name;
}

static json_t *term_json(const struct model *model, const struct term *term)
{
	json_t *factors = json_array();

	for (const struct factor *f = term->factor; f < term->factor + 2 && f->shape; f++) {
		const char *name = feature_name(model, f->feature);

		json_array_append_new(factors, f->shape == KWATT_PLAIN ? json_string(name) :
				      json_pack("{s:s s:o}", "feature", name, knot_keys[f->shape],
						json_number(f->knot)));
	}
	return json_pack("{s:f s:o}", "coefficient", term->coefficient, "factors", factors);
}

static json_t *pstate_json(const struct model *model, const struct pstate *pstate)
{
	json_t *axes = pstate->axes->len ? json_array() : nullptr, *regions = json_array();

	for_each_item(axis, axis, pstate->axes)
		json_array_append_new(axes, json_pack("{s:s s:o}",
						      "feature", feature_name(model, axis->feature),
						      "scale", json_number(axis->scale)));
	for_each_item(region, region, pstate->regions) {
		json_t *terms = json_array();

		for_each_item(term, term, region->terms)
			json_array_append_new(terms, term_json(model, term));
		json_array_append_new(regions,
				      json_pack("{s:o* s:o s:o}",
						"centroid", numbers(region->centroid, pstate->axes->len),
						"intercept", json_number(region->intercept),
						"terms", terms));
	}
	return json_pack("{s:o s:o s:o* s:o* s:o}", "freq_khz", json_number(pstate->khz),
			 "busy_watts", json_number(pstate->busy_watts), "axes", axes,
			 "inertia", numbers((double *)pstate->inertia->data, pstate->inertia->len),
			 "regions", regions);
}

static json_t *node_json(const struct model *model, const struct node *node)
{
	if (!node->skip)
		return json_number(rint(node->value * 1e6) / 1e4);
	return json_pack("[s o* s* o o o]", feature_name(model, node->feature),
			 node->gain ? json_number(node->gain) : nullptr,
			 node->gain ? feature_name(model, node->other) : nullptr, json_number(node->value),
			 node_json(model, node + 1), node_json(model, node + node->skip));
}

static json_t *component_json(const struct model *model, const struct component *component)
{
	json_t *pstates = json_array(), *layers = component->layers->len ? json_array() : nullptr;

	for (guint i = 0; i < component->layers->len; i++)
		json_array_append_new(layers, node_json(model, item((GArray *)component->layers->pdata[i], node, 0)));
	for_each_item(pstate, pstate, component->pstates)
		json_array_append_new(pstates, pstate_json(model, pstate));
	return json_pack("{s:s s:s s:o s:o s:o*}", "name", component->name,
			 "domain", item(model->domains, domain, component->domain)->name,
			 "bounds_watts", numbers(component->bounds, 2), "pstates", pstates, "layers", layers);
}

static json_t *feature_json(const struct feature *feature, guint nr_domains)
{
	bool clips_to_range = !memcmp(feature->clip, feature->range, sizeof(feature->range));

	for (guint domain = 0; domain < nr_domains; domain++)
		nr_domains = isfinite(feature->busiest[domain]) ? nr_domains : 0;
	return json_pack("{s:s s:s* s:o s:o* s:o*}", "name", feature->name, "event", feature->event,
			 "range", numbers(feature->range, 2),
			 "clip", numbers(feature->clip, clips_to_range ? 0 : 2),
			 "busiest", numbers(feature->busiest, nr_domains));
}

static json_t *percent(double value)
{
	return isnan(value) ? nullptr : json_number(round(value * 1000) / 1000);
}

char *model_to_json(const struct model *model)
{
	json_t *features = json_array(), *domains = json_array(), *components = json_array();
	json_t *sketch = model->sketch->len ? json_array() : nullptr;

	for (guint i = 0; i < model->sketch->len; i++)
		json_array_append_new(sketch, json_integer(g_array_index(model->sketch, guint32, i)));
	for_each_item(feature, feature, model->features)
		json_array_append_new(features, feature_json(feature, model->domains->len));
	for_each_item(domain, domain, model->domains)
		json_array_append_new(domains, json_pack("{s:s s:s*}", "name", domain->name,
							 "cpus", domain->cpus));
	for_each_item(component, component, model->components)
		json_array_append_new(components, component_json(model, component));

	return json_to_text(json_pack("{s:i s:s s:s s:s* s:s* s:i s:{s:o* s:o*} s:o* s:o* s:o s:o s:o}",
				      "kwatt_model", MODEL_FORMAT_VERSION, "name", model->name,
				      "origin", model->origin, "hardware", model->hardware,
				      "meter_scope", model->meter_scope, "window_ms", model->window_ms,
				      "held_out_error_pct", "seen", percent(model->seen_error_pct),
				      "unseen", percent(model->unseen_error_pct),
				      "band_pct", percent(model->band_pct), "training_sketch", sketch,
				      "features", features, "domains", domains,
				      "components", components));
}

bool model_write(const struct model *model, const char *path, GError **error)
{
	g_autofree char *text = model_to_json(model);

	return output_replace(path, text, error);
}
