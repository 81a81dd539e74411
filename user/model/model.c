// SPDX-License-Identifier: GPL-2.0-or-later
/* Building, searching and freeing a model. */

#include <math.h>

#include "model/model.h"
#include "trace/history.h"

static GArray *new_array(guint item_bytes, GDestroyNotify clear)
{
	GArray *array = g_array_new(false, true, item_bytes);

	g_array_set_clear_func(array, clear);
	return array;
}

static void *append(GArray *array)
{
	g_array_set_size(array, array->len + 1);
	return array->data + (size_t)(array->len - 1) * g_array_get_element_size(array);
}

static void clear_feature(void *data)
{
	struct feature *feature = data;

	g_free(feature->name);
	g_free(feature->event);
}

static void clear_domain(void *data)
{
	struct domain *domain = data;

	g_free(domain->name);
	g_free(domain->cpus);
}

static void clear_component(void *data)
{
	struct component *component = data;

	g_free(component->name);
	g_array_unref(component->pstates);
	g_ptr_array_unref(component->layers);
}

static void clear_pstate(void *data)
{
	struct pstate *pstate = data;

	g_array_unref(pstate->axes);
	g_array_unref(pstate->regions);
	g_array_unref(pstate->inertia);
}

static void clear_region(void *data)
{
	struct region *region = data;

	g_free(region->centroid);
	g_array_unref(region->terms);
}

struct model *model_new(const char *name, const char *origin)
{
	struct model *model = g_new(struct model, 1);

	*model = (struct model){
		.name = g_utf8_make_valid(name, -1),
		.origin = g_utf8_make_valid(origin, -1),
		.window_ms = KWATT_MAX_WINDOW_MS,
		.seen_error_pct = NAN,
		.unseen_error_pct = NAN,
		.band_pct = NAN,
		.sketch = new_array(sizeof(guint32), nullptr),
		.features = new_array(sizeof(struct feature), clear_feature),
		.domains = new_array(sizeof(struct domain), clear_domain),
		.components = new_array(sizeof(struct component), clear_component),
	};
	return model;
}

void model_free(struct model *model)
{
	g_free(model->name);
	g_free(model->origin);
	g_free(model->hardware);
	g_free(model->meter_scope);
	g_array_unref(model->sketch);
	g_array_unref(model->features);
	g_array_unref(model->domains);
	g_array_unref(model->components);
	g_free(model);
}

struct feature *model_add_feature(struct model *model, const char *name, double low, double high)
{
	struct feature *feature = append(model->features);

	*feature = (struct feature){ g_strdup(name), nullptr, { low, high }, { low, high }, {} };
	for (guint domain = 0; domain < KWATT_MAX_COMPONENTS; domain++)
		feature->busiest[domain] = NAN;
	return feature;
}

struct domain *model_add_domain(struct model *model, const char *name, const char *cpus)
{
	struct domain *domain = append(model->domains);

	*domain = (struct domain){ g_strdup(name), cpus && cpus[0] ? g_strdup(cpus) : nullptr };
	return domain;
}

struct component *model_add_component(struct model *model, const char *name, guint domain)
{
	struct component *component = append(model->components);

	component->name = g_strdup(name);
	component->domain = domain;
	component->pstates = new_array(sizeof(struct pstate), clear_pstate);
	component->layers = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	return component;
}

GArray *component_add_layer(struct component *component)
{
	GArray *nodes = new_array(sizeof(struct node), nullptr);

	g_ptr_array_add(component->layers, nodes);
	return nodes;
}

struct pstate *component_add_pstate(struct component *component, double khz)
{
	struct pstate *pstate = append(component->pstates);

	pstate->khz = khz;
	pstate->axes = new_array(sizeof(struct axis), nullptr);
	pstate->regions = new_array(sizeof(struct region), clear_region);
	pstate->inertia = new_array(sizeof(double), nullptr);
	return pstate;
}

/* The P-state's axes come first. */
struct region *pstate_add_region(struct pstate *pstate, double intercept)
{
	struct region *region = append(pstate->regions);

	region->centroid = g_new0(double, pstate->axes->len);
	region->intercept = intercept;
	region->terms = new_array(sizeof(struct term), nullptr);
	return region;
}

void region_add_plain_term(struct region *region, guint feature, double coefficient)
{
	struct term term = { coefficient, { { feature, KWATT_PLAIN, 0 } } };

	g_array_append_val(region->terms, term);
}

int model_find_feature(const struct model *model, const char *name)
{
	for (guint i = 0; i < model->features->len; i++) {
		if (!strcmp(item(model->features, feature, i)->name, name))
			return i;
	}
	return -1;
}

/* The feature that this one is the history of, or itself. -1 if the model has only the history. */
int model_present_feature(const struct model *model, guint feature)
{
	g_autofree char *name = history_base_name(item(model->features, feature, feature)->name);

	return model_find_feature(model, name);
}

int model_find_domain(const struct model *model, const char *name)
{
	for (guint i = 0; i < model->domains->len; i++) {
		if (!g_ascii_strcasecmp(item(model->domains, domain, i)->name, name))
			return i;
	}
	return -1;
}

/* The error to quote: a deployed model meets new workloads. NaN if uncalibrated. */
double model_error_pct(const struct model *model)
{
	return isnan(model->unseen_error_pct) ? model->seen_error_pct : model->unseen_error_pct;
}

static void collect_references(struct pstate *pstate, GPtrArray *references)
{
	for_each_item(axis, axis, pstate->axes)
		g_ptr_array_add(references, &axis->feature);
	for_each_item(region, region, pstate->regions) {
		for_each_item(term, term, region->terms) {
			for (int i = 0; i < 2 && term->factor[i].shape != KWATT_ABSENT; i++)
				g_ptr_array_add(references, &term->factor[i].feature);
		}
	}
}

static void collect_node_references(void *layer, void *references)
{
	for_each_item(node, node, (GArray *)layer) {
		if (!node->skip)
			continue;
		g_ptr_array_add(references, &node->feature);
		g_ptr_array_add(references, &node->other);
	}
}

/* So that the kernel opens no counter in vain. */
void model_drop_unused_features(struct model *model)
{
	g_autoptr(GPtrArray) references = g_ptr_array_new();
	g_autofree guint *renumbered = g_new0(guint, model->features->len);

	for_each_item(component, component, model->components) {
		for_each_item(pstate, pstate, component->pstates)
			collect_references(pstate, references);
		g_ptr_array_foreach(component->layers, collect_node_references, references);
	}
	for (guint i = 0; i < references->len; i++)
		renumbered[*(guint *)references->pdata[i]] = true;
	for (guint i = 0, count = model->features->len, kept = 0; i < count; i++) {
		if (renumbered[i])
			renumbered[i] = kept++;
		else
			g_array_remove_index(model->features, kept);
	}
	for (guint i = 0; i < references->len; i++)
		*(guint *)references->pdata[i] = renumbered[*(guint *)references->pdata[i]];
}

/* Whether the same work gives more of it at a higher frequency, as it does of any rate. */
bool model_follows_clock(const char *feature_name)
{
	g_autofree char *name = history_base_name(feature_name);

	return !g_str_has_suffix(name, "_pct") && !trace_is_level(name);
}

/* The inputs at @khz under @share of the busiest load. Where that is not known, the top of the trained range stands in. */
void model_load_inputs(const struct model *model, const struct component *component, double khz, double share, double *values)
{
	double top_khz = item(component->pstates, pstate, component->pstates->len - 1)->khz;

	for_each_item(feature, feature, model->features) {
		double busiest = isnan(feature->busiest[component->domain]) ? feature->range[1] : feature->busiest[component->domain];

		*values++ = busiest * (trace_stays_when_idle(feature->name) ? 1 : share) *
			    (top_khz && khz && model_follows_clock(feature->name) ? khz / top_khz : 1);
	}
}

/* What the term's coefficient multiplies, given a value for each feature. */
double term_basis(const struct term *term, const double *values)
{
	double product = 1;

	for (const struct factor *f = term->factor; f < term->factor + 2 && f->shape; f++)
		product *= factor_value(f, values[f->feature]);
	return product;
}

guint nearest_region(const struct pstate *pstate, const double *values)
{
	double least = INFINITY;
	guint nearest = 0;

	for (guint r = 0; r < pstate->regions->len; r++) {
		const double *centroid = item(pstate->regions, region, r)->centroid;
		double distance = 0;

		for_each_item(axis, axis, pstate->axes)
			distance += pow((values[axis->feature] - *centroid++) / axis->scale, 2);
		if (distance < least) {
			least = distance;
			nearest = r;
		}
	}
	return nearest;
}
