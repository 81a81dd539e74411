// SPDX-License-Identifier: GPL-2.0-or-later
/* A model from JSON. An unknown key is refused, since it is most likely a misspelt one. */

#include <jansson.h>
#include <math.h>
#include <sys/stat.h>

#include "model/format.h"
#include "model/model.h"
#include "trace/trace.h"

/* The model so far, and the innermost part of it that is being read. */
struct cursor {
	struct model *model;
	struct component *component;
	struct pstate *pstate;
	struct region *region;
	struct term *term;
};

static bool unpack(json_t *json, GError **error, const char *format, ...)
{
	json_error_t cause;
	va_list args;

	va_start(args, format);
	int err = json_vunpack_ex(json, &cause, JSON_STRICT, format, args);
	va_end(args);
	return !err || fail(error, "%s", cause.text);
}

static bool read_each(struct cursor *at, const char *key, json_t *array, size_t fewest, size_t most,
		      bool (*read)(struct cursor *, json_t *, GError **), GError **error)
{
	size_t count = json_array_size(array);

	if ((array && !json_is_array(array)) || count < fewest || count > most)
		return fail(error, "%s must be a list of %zu to %zu", key, fewest, most);
	for (size_t i = 0; i < count; i++) {
		if (!read(at, json_array_get(array, i), error))
			return fail_in(error, "%s[%zu]: ", key, i);
	}
	return true;
}

static bool read_interval(json_t *json, const char *key, double interval[2], GError **error)
{
	if (!unpack(json, nullptr, "[FF]", &interval[0], &interval[1]) || interval[0] > interval[1])
		return fail(error, "%s must be [lowest, highest]", key);
	return true;
}

static bool read_feature(struct cursor *at, json_t *json, GError **error)
{
	const char *spelling, *event = nullptr;
	g_autofree char *name = nullptr;
	json_t *range, *clip = nullptr, *busiest = nullptr;

	if (!unpack(json, error, "{s:s s?s s:o s?o s?o}", "name", &spelling, "event", &event,
		    "range", &range, "clip", &clip, "busiest", &busiest))
		return false;
	name = trace_column_name(spelling);
	if (!name[0] || model_find_feature(at->model, name) >= 0)
		return fail(error, "the name '%s' is empty or taken", name);
	struct feature *feature = model_add_feature(at->model, name, 0, 0);
	feature->event = g_strdup(event);
	for (size_t i = 0; busiest && i < MAX(json_array_size(busiest), 1); i++) {
		if (i == KWATT_MAX_COMPONENTS || !unpack(json_array_get(busiest, i), nullptr, "F", &feature->busiest[i]))
			return fail(error, "busiest must have a number for each domain");
	}
	return read_interval(range, "range", feature->range, error) &&
	       read_interval(clip ?: range, "clip", feature->clip, error);
}

static bool find_feature(const struct cursor *at, const char *spelling, guint *index,
			 GError **error)
{
	int found = model_find_feature(at->model, spelling);
	g_autofree char *name = found < 0 ? trace_column_name(spelling) : nullptr;

	found = name ? model_find_feature(at->model, name) : found;
	*index = found;
	return found >= 0 || fail(error, "'%s' is not among the features", spelling);
}

static bool read_factor(struct cursor *at, json_t *json, GError **error)
{
	struct factor *factor = &at->term->factor[at->term->factor[0].shape != KWATT_ABSENT];
	const char *name = json_string_value(json);

	factor->shape = name ? KWATT_PLAIN : KWATT_ABOVE;
	while (!name && factor->shape < KWATT_ROOT && !json_object_get(json, knot_keys[factor->shape]))
		factor->shape++;
	if (!name && !unpack(json, nullptr, "{s:s s:F}", "feature", &name, knot_keys[factor->shape], &factor->knot))
		return fail(error, "a factor is a name, or has a \"feature\" and \"above\", \"below\" or \"root_above\"");
	return find_feature(at, name, &factor->feature, error);
}

static bool read_term(struct cursor *at, json_t *json, GError **error)
{
	json_t *factors;

	g_array_set_size(at->region->terms, at->region->terms->len + 1);
	at->term = item(at->region->terms, term, at->region->terms->len - 1);
	return unpack(json, error, "{s:F s:o}", "coefficient", &at->term->coefficient,
		      "factors", &factors) &&
	       read_each(at, "factors", factors, 1, 2, read_factor, error);
}

static bool read_region(struct cursor *at, json_t *json, GError **error)
{
	json_t *centroid = nullptr, *terms = nullptr;
	guint nr_axes = at->pstate->axes->len;

	at->region = pstate_add_region(at->pstate, 0);
	if (!unpack(json, error, "{s?o s:F s?o}", "centroid", &centroid,
		    "intercept", &at->region->intercept, "terms", &terms))
		return false;
	for (guint a = 0; a < MAX(nr_axes, json_array_size(centroid)); a++) {
		if (a >= nr_axes || !json_is_number(json_array_get(centroid, a)))
			return fail(error, "centroid must have a number for each of the %u axes", nr_axes);
		at->region->centroid[a] = json_number_value(json_array_get(centroid, a));
	}
	return read_each(at, "terms", terms, 0, KWATT_MAX_TERMS, read_term, error);
}

static bool read_axis(struct cursor *at, json_t *json, GError **error)
{
	struct axis axis = { .scale = 1 };
	const char *name;

	if (!unpack(json, error, "{s:s s?F}", "feature", &name, "scale", &axis.scale) ||
	    !find_feature(at, name, &axis.feature, error))
		return false;
	g_array_append_val(at->pstate->axes, axis);
	return axis.scale > 0 || fail(error, "scale must be positive");
}

static bool read_inertia(struct cursor *at, json_t *json, GError **error)
{
	double inertia;

	if (!unpack(json, error, "F", &inertia))
		return false;
	g_array_append_val(at->pstate->inertia, inertia);
	return true;
}

static bool read_pstate(struct cursor *at, json_t *json, GError **error)
{
	json_t *axes = nullptr, *inertia = nullptr, *regions;
	struct pstate *pstate = component_add_pstate(at->component, 0);

	at->pstate = pstate;
	if (!unpack(json, error, "{s?F s:F s?o s?o s:o}", "freq_khz", &pstate->khz,
		    "busy_watts", &pstate->busy_watts, "axes", &axes, "inertia", &inertia,
		    "regions", &regions))
		return false;
	if (pstate->khz < 0 || pstate->khz > KWATT_MAX_KHZ || pstate->busy_watts < 0)
		return fail(error, "freq_khz must be from 0 to %u, and busy_watts at least 0",
			    KWATT_MAX_KHZ);
	return read_each(at, "axes", axes, json_array_size(regions) > 1, KWATT_MAX_AXES,
			 read_axis, error) &&
	       read_each(at, "inertia", inertia, 0, KWATT_MAX_REGIONS, read_inertia, error) &&
	       read_each(at, "regions", regions, 1, KWATT_MAX_REGIONS, read_region, error);
}

/* A number is a region, and a list a cut between two nodes. */
static bool read_node(struct cursor *at, json_t *json, GArray *nodes, GError **error)
{
	struct node node = { .value = json_number_value(json) / 100 };
	const char *name, *other = nullptr;
	guint index = nodes->len;
	json_t *below, *above;

	if (index == KWATT_MAX_NODES)
		return fail(error, "a layer may have up to %d regions", KWATT_MAX_REGIONS);
	g_array_append_val(nodes, node);
	if (json_is_number(json))
		return true;
	if (!unpack(json, nullptr, "[s F s F o o]", &name, &node.gain, &other, &node.value, &below, &above)) {
		node.gain = 0;
		if (!unpack(json, nullptr, "[s F o o]", &name, &node.value, &below, &above))
			return fail(error, "a node is a percentage, or [feature, (gain, feature,) limit, node, node]");
	}
	if (!find_feature(at, name, &node.feature, error) ||
	    !find_feature(at, other ?: name, &node.other, error) || !read_node(at, below, nodes, error))
		return false;
	node.skip = nodes->len - index;
	*item(nodes, node, index) = node;
	return read_node(at, above, nodes, error);
}

static bool read_layer(struct cursor *at, json_t *json, GError **error)
{
	return read_node(at, json, component_add_layer(at->component), error);
}

static int by_frequency(const void *a, const void *b)
{
	return ((const struct pstate *)a)->khz - ((const struct pstate *)b)->khz;
}

static bool read_component(struct cursor *at, json_t *json, GError **error)
{
	const char *name, *domain_name = nullptr;
	json_t *bounds, *pstates, *layers = nullptr;
	int domain;

	if (!unpack(json, error, "{s:s s?s s:o s:o s?o}", "name", &name, "domain", &domain_name,
		    "bounds_watts", &bounds, "pstates", &pstates, "layers", &layers))
		return false;
	domain = domain_name ? model_find_domain(at->model, domain_name) : 0;
	if (domain < 0)
		return fail(error, "'%s' is not among the domains", domain_name);
	at->component = model_add_component(at->model, name, domain);
	if (!read_interval(bounds, "bounds_watts", at->component->bounds, error) ||
	    !read_each(at, "pstates", pstates, 1, KWATT_MAX_PSTATES, read_pstate, error) ||
	    !read_each(at, "layers", layers, 0, KWATT_MAX_LAYERS, read_layer, error))
		return false;
	g_array_sort(at->component->pstates, by_frequency);
	return at->component->bounds[0] >= 0 || fail(error, "bounds_watts must not be negative");
}

static bool read_domain(struct cursor *at, json_t *json, GError **error)
{
	const char *name, *cpus = nullptr;

	if (!unpack(json, error, "{s:s s?s}", "name", &name, "cpus", &cpus))
		return false;
	if (model_find_domain(at->model, name) >= 0)
		return fail(error, "the name '%s' is taken", name);
	model_add_domain(at->model, name, cpus);
	return true;
}

static bool read_hash(struct cursor *at, json_t *json, GError **error)
{
	g_array_append_vals(at->model->sketch, &(guint32){ json_integer_value(json) }, 1);
	return json_is_integer(json) || fail(error, "not a whole number");
}

static bool read_model(struct cursor *at, json_t *json, GError **error)
{
	json_t *errors = nullptr, *features = nullptr, *domains = nullptr, *sketch = nullptr, *components;
	json_int_t version = json_integer_value(json_object_get(json, "kwatt_model"));
	const char *name, *origin = "written by hand", *note, *hardware = nullptr, *meter_scope = nullptr;
	int window_ms = KWATT_MAX_WINDOW_MS;
	double band_pct = NAN;

	if (version < 1)
		return fail(error, "not a kwatt model: it has no \"kwatt_model\" version");
	if (version > MODEL_FORMAT_VERSION)
		return fail(error, "format version %lld needs a newer kwatt", version);
	if (!unpack(json, error, "{s:I s:s s?s s?s s?s s?s s?i s?o s?F s?o s?o s?o s:o}", "kwatt_model", &version,
		    "name", &name, "origin", &origin, "note", &note, "hardware", &hardware,
		    "meter_scope", &meter_scope, "window_ms", &window_ms,
		    "held_out_error_pct", &errors, "band_pct", &band_pct, "training_sketch", &sketch, "features", &features, "domains", &domains,
		    "components", &components))
		return false;

	at->model = model_new(name, origin);
	at->model->hardware = g_strdup(hardware);
	at->model->meter_scope = g_strdup(meter_scope);
	at->model->window_ms = window_ms;
	at->model->band_pct = band_pct;
	if (errors && !unpack(errors, error, "{s?F s?F}", "seen", &at->model->seen_error_pct,
			      "unseen", &at->model->unseen_error_pct))
		return fail_in(error, "held_out_error_pct: ");
	if (model_error_pct(at->model) < 0 || band_pct < 0)
		return fail(error, "held_out_error_pct and band_pct must not be negative");
	if (!domains)
		model_add_domain(at->model, "cpu", nullptr);
	return read_each(at, "training_sketch", sketch, 0, MODEL_SKETCH_HASHES, read_hash, error) &&
	       read_each(at, "features", features, 0, KWATT_MAX_FEATURES, read_feature, error) &&
	       read_each(at, "domains", domains, !!domains, KWATT_MAX_COMPONENTS, read_domain, error) &&
	       read_each(at, "components", components, 1, KWATT_MAX_COMPONENTS, read_component, error);
}

static json_t *read_json(const char *path, GError **error)
{
	json_error_t cause;
	struct stat file;

	if (stat(path, &file)) {
		fail_errno(error, path);
		return nullptr;
	}
	if (file.st_size > MODEL_MAX_FILE_BYTES) {
		fail(error, "%s: a model file may be up to %d MiB", path, MODEL_MAX_FILE_BYTES >> 20);
		return nullptr;
	}
	json_t *json = json_load_file(path, JSON_REJECT_DUPLICATES, &cause);
	if (!json)
		fail(error, "%s:%d: not a kwatt model: %s", path, MAX(cause.line, 1), cause.text);
	return json;
}

/* A model that this returns has a valid image. */
struct model *model_read(const char *path, GError **error)
{
	json_t *json = read_json(path, error);
	g_autoptr(GBytes) image = nullptr;
	struct cursor at = {};

	if (!json)
		return nullptr;
	if (read_model(&at, json, error))
		image = model_quantise(at.model, nullptr, error);
	json_decref(json);
	if (image)
		return at.model;
	fail_in(error, "%s: ", path);
	g_clear_pointer(&at.model, model_free);
	return nullptr;
}
