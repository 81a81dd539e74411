// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Between a model and its fixed-point image. Each feature gets the binary scale
 * that fills its 30 bits, and each term its own exponent, so the precision does
 * not depend on anybody's units.
 */

#include <math.h>

#include "model/model.h"
#include "trace/history.h"

constexpr double SUM_PER_WATT = 1e6 * (1 << KWATT_SUM_BITS);
constexpr int INPUT_LIMIT = 1 << KWATT_INPUT_BITS;

struct builder {
	const struct model *model;
	struct kwatt_image header;
	GByteArray *tables[KWATT_NR_TABLES];
	int shifts[KWATT_MAX_FEATURES];
};

static void add(struct builder *b, enum kwatt_table table, const void *entry, size_t bytes)
{
	g_byte_array_append(b->tables[table], entry, bytes);
	b->header.count[table]++;
}

static struct kwatt_span next_span(const struct builder *b, enum kwatt_table table, guint count)
{
	return (struct kwatt_span){ b->header.count[table], count };
}

/* The kernel shows these, so it takes only short, printable ASCII. */
static void copy_text(char *field, size_t bytes, const char *text)
{
	memset(field, 0, bytes);
	for (size_t i = 0; text && text[i] && i < bytes - 1; i++)
		field[i] = g_ascii_isprint(text[i]) ? text[i] : '?';
}

/* The shift that brings @magnitude just under 2^30. */
static int shift_to_fill(double magnitude)
{
	int exponent;

	frexp(magnitude, &exponent);
	return KWATT_INPUT_BITS - exponent;
}

static s32 to_input(double value, int shift)
{
	return CLAMP(rint(ldexp(value, shift)), -INPUT_LIMIT, INPUT_LIMIT);
}

/* A value that is too large saturates, for the validator to refuse. */
static u64 to_uw(double watts)
{
	return CLAMP(rint(watts * 1e6), 0, 2.0 * KWATT_MAX_UW);
}

static void widen(double *magnitudes, guint feature, double value)
{
	magnitudes[feature] = fmax(magnitudes[feature], fabs(value));
}

static void widen_to_pstate(double *magnitudes, const struct pstate *pstate)
{
	for_each_item(region, region, pstate->regions) {
		for (guint a = 0; a < pstate->axes->len; a++)
			widen(magnitudes, item(pstate->axes, axis, a)->feature, region->centroid[a]);
		for_each_item(term, term, region->terms) {
			widen(magnitudes, term->factor[0].feature, term->factor[0].knot);
			widen(magnitudes, term->factor[1].feature, term->factor[1].knot);
		}
	}
}

static void add_features(struct builder *b, const struct kwatt_event *events)
{
	double magnitudes[KWATT_MAX_FEATURES] = {};

	for_each_item(component, component, b->model->components) {
		for_each_item(pstate, pstate, component->pstates)
			widen_to_pstate(magnitudes, pstate);
	}
	for (guint i = 0; i < b->model->features->len; i++) {
		const struct feature *feature = item(b->model->features, feature, i);
		struct kwatt_feature out = {};

		for (int end = 0; end < 2; end++) {
			widen(magnitudes, i, feature->clip[end]);
			widen(magnitudes, i, feature->range[end]);
		}
		if (events)
			out.event = events[i];
		copy_text(out.event.name, sizeof(out.event.name), feature->name);
		out.memory = history_memory(feature->name);
		out.shift = MIN(shift_to_fill(magnitudes[i]), KWATT_MAX_INPUT_SHIFT);
		out.clip_min = to_input(feature->clip[0], out.shift);
		out.clip_max = to_input(feature->clip[1], out.shift);
		out.trained_min = to_input(feature->range[0], out.shift);
		out.trained_max = to_input(feature->range[1], out.shift);
		b->shifts[i] = out.shift;
		add(b, KWATT_FEATURES, &out, sizeof(out));
	}
}

/* The power of two by which the evaluator's factor @i exceeds the model's. */
static double factor_scale(enum kwatt_shape shape, int input_shift, int i)
{
	return exp2((shape == KWATT_ROOT ? (input_shift + KWATT_INPUT_BITS) / 2.0 : input_shift) - 31 * i);
}

static bool add_term(struct builder *b, const struct term *term, GError **error)
{
	double gain = term->coefficient * SUM_PER_WATT;
	struct kwatt_term out = {};

	for (int i = 0; i < 2 && term->factor[i].shape != KWATT_ABSENT; i++) {
		const struct factor *factor = &term->factor[i];
		int input_shift = b->shifts[factor->feature];

		out.factor[i] = (struct kwatt_factor){
			factor->feature, factor->shape, to_input(factor->knot, input_shift)
		};
		gain /= factor_scale(factor->shape, input_shift, i);
	}
	int shift = MIN(shift_to_fill(gain), 63);
	if (!isfinite(gain) || shift < KWATT_MIN_TERM_SHIFT)
		return fail(error, "the term %g * %s would overflow: it reaches megawatts within the feature's range",
			    term->coefficient,
			    item(b->model->features, feature, term->factor[0].feature)->name);
	out.shift = shift;
	out.coefficient = to_input(gain, shift);
	add(b, KWATT_TERMS, &out, sizeof(out));
	return true;
}

static double gain_of(const struct builder *b, const struct axis *axis)
{
	return ldexp(1 / axis->scale, -b->shifts[axis->feature]);
}

/* Only the axes' relative scales matter, so the largest gain fills its bits. */
static void add_geometry(struct builder *b, const struct pstate *pstate)
{
	struct kwatt_axis axes[KWATT_MAX_AXES];
	double largest = 0;

	for_each_item(axis, axis, pstate->axes)
		largest = fmax(largest, gain_of(b, axis));
	for (guint a = 0; a < pstate->axes->len; a++) {
		const struct axis *axis = item(pstate->axes, axis, a);

		axes[a].feature = axis->feature;
		axes[a].gain = to_input(gain_of(b, axis), shift_to_fill(largest));
		add(b, KWATT_AXES, &axes[a], sizeof(axes[a]));
	}
	for_each_item(region, region, pstate->regions) {
		for (guint a = 0; a < pstate->axes->len; a++) {
			s64 input = to_input(region->centroid[a], b->shifts[axes[a].feature]);
			s32 coord = input * axes[a].gain >> KWATT_AXIS_SHIFT;

			add(b, KWATT_COORDS, &coord, sizeof(coord));
		}
	}
}

static bool add_pstate(struct builder *b, const struct pstate *pstate, GError **error)
{
	struct kwatt_pstate out = {
		.busy_uw = to_uw(pstate->busy_watts),
		.axes = next_span(b, KWATT_AXES, pstate->axes->len),
		.regions = next_span(b, KWATT_REGIONS, pstate->regions->len),
		.first_coord = b->header.count[KWATT_COORDS],
		.khz = rint(pstate->khz),
	};

	add(b, KWATT_PSTATES, &out, sizeof(out));
	add_geometry(b, pstate);
	for_each_item(region, region, pstate->regions) {
		struct kwatt_region entry = {
			.intercept = fmin(fmax(rint(region->intercept * SUM_PER_WATT), -0x1p62), 0x1p62),
			.terms = next_span(b, KWATT_TERMS, region->terms->len),
		};

		add(b, KWATT_REGIONS, &entry, sizeof(entry));
		for_each_item(term, term, region->terms) {
			if (!add_term(b, term, error))
				return false;
		}
	}
	return true;
}

static bool add_layer(struct builder *b, const GArray *nodes, GError **error)
{
	struct kwatt_span layer = next_span(b, KWATT_NODES, nodes->len);

	add(b, KWATT_LAYERS, &layer, sizeof(layer));
	for_each_item(node, node, nodes) {
		int shift = b->shifts[node->feature];
		double value = rint(node->skip ? ldexp(node->value, shift) : node->value * KWATT_PPM);
		double gain = rint(ldexp(node->gain, shift - b->shifts[node->other] + KWATT_NODE_BITS));
		struct kwatt_node out = { 0, 0, node->feature, node->other, node->skip };

		if (!(fabs(value) <= G_MAXINT32 && fabs(gain) <= G_MAXINT32))
			return fail(error, "a layer's number, %g or %g, would overflow", node->value, node->gain);
		out.value = value;
		out.gain = gain;
		add(b, KWATT_NODES, &out, sizeof(out));
	}
	return true;
}

static bool add_components(struct builder *b, GError **error)
{
	for_each_item(domain, domain, b->model->domains) {
		struct kwatt_domain out;

		if (domain->cpus && strlen(domain->cpus) >= sizeof(out.cpus))
			return fail(error, "the CPU list of '%s' is too long", domain->name);
		copy_text(out.name, sizeof(out.name), domain->name);
		copy_text(out.cpus, sizeof(out.cpus), domain->cpus);
		add(b, KWATT_DOMAINS, &out, sizeof(out));
	}
	for_each_item(component, component, b->model->components) {
		struct kwatt_component out = {
			.min_uw = to_uw(component->bounds[0]),
			.max_uw = to_uw(component->bounds[1]),
			.pstates = next_span(b, KWATT_PSTATES, component->pstates->len),
			.layers = next_span(b, KWATT_LAYERS, component->layers->len),
			.domain = component->domain,
		};

		copy_text(out.name, sizeof(out.name), component->name);
		add(b, KWATT_COMPONENTS, &out, sizeof(out));
		for_each_item(pstate, pstate, component->pstates) {
			if (!add_pstate(b, pstate, error))
				return false;
		}
		for (guint i = 0; i < component->layers->len; i++) {
			if (!add_layer(b, component->layers->pdata[i], error))
				return false;
		}
	}
	return true;
}

GBytes *model_quantise(const struct model *model, const struct kwatt_event *events, GError **error)
{
	g_autoptr(GByteArray) image = g_byte_array_new();
	struct builder b = { model, { KWATT_IMAGE_MAGIC, .window_ms = model->window_ms }, { 0 }, { 0 } };
	bool guessed = isnan(model_error_pct(model)) && !isnan(model->band_pct);
	double error_pct = guessed ? model->band_pct : model_error_pct(model);
	struct kwatt_provenance provenance;
	struct kwatt_tables tables;

	if (model->features->len > KWATT_MAX_FEATURES) {
		fail(error, "the model has %u features, and may have %d: train it with --features selected", model->features->len,
		     KWATT_MAX_FEATURES);
		return nullptr;
	}
	b.header.error_ppm = isnan(error_pct) ? KWATT_UNCALIBRATED : fmin(rint(error_pct * 1e4), 4e9);
	b.header.flags = KWATT_HAS_PROVENANCE | (model->other_hardware ? KWATT_OTHER_HARDWARE : 0) | (guessed ? KWATT_GUESSED : 0);
	copy_text(provenance.hardware, sizeof(provenance.hardware), model->hardware);
	copy_text(provenance.meter_scope, sizeof(provenance.meter_scope), model->meter_scope);
	copy_text(b.header.name, sizeof(b.header.name), model->name);
	copy_text(b.header.origin, sizeof(b.header.origin), model->origin);
	for (int table = 0; table < KWATT_NR_TABLES; table++)
		b.tables[table] = g_byte_array_new();
	add_features(&b, events);
	bool ok = add_components(&b, error);

	g_byte_array_append(image, (void *)&b.header, sizeof(b.header));
	for (int table = 0; table < KWATT_NR_TABLES; table++) {
		g_byte_array_append(image, b.tables[table]->data, b.tables[table]->len);
		g_byte_array_unref(b.tables[table]);
	}
	g_byte_array_append(image, (void *)&provenance, sizeof(provenance));
	const char *reason = ok ? kwatt_open_image(&tables, image->data, image->len) : nullptr;
	if (reason)
		ok = fail(error, "%s", reason);
	return ok ? g_byte_array_free_to_bytes(g_steal_pointer(&image)) : nullptr;
}

static struct term restore_term(const struct kwatt_tables *m, const struct kwatt_term *in)
{
	struct term term = { .coefficient = ldexp(in->coefficient / SUM_PER_WATT, -(int)in->shift) };

	for (int i = 0; i < 2 && in->factor[i].shape != KWATT_ABSENT; i++) {
		const struct kwatt_factor *f = &in->factor[i];
		int shift = m->features[f->feature].shift;

		term.factor[i] = (struct factor){ f->feature, f->shape, ldexp(f->knot, -shift) };
		term.coefficient *= factor_scale(f->shape, shift, i);
	}
	return term;
}

static void restore_pstate(const struct kwatt_tables *m, const struct kwatt_pstate *in,
			   struct pstate *pstate)
{
	const s32 *coord = &m->coords[in->first_coord];

	pstate->busy_watts = in->busy_uw / 1e6;
	for (u32 a = 0; a < in->axes.count; a++) {
		const struct kwatt_axis *axis = &m->axes[in->axes.first + a];
		struct axis out = { axis->feature, ldexp(1.0 / (axis->gain ?: 1), KWATT_AXIS_SHIFT -
							 m->features[axis->feature].shift) };

		g_array_append_val(pstate->axes, out);
	}
	for (u32 r = 0; r < in->regions.count; r++) {
		const struct kwatt_region *entry = &m->regions[in->regions.first + r];
		struct region *region = pstate_add_region(pstate, entry->intercept / SUM_PER_WATT);

		for (u32 a = 0; a < in->axes.count; a++)
			region->centroid[a] = *coord++ * item(pstate->axes, axis, a)->scale;
		for (u32 t = 0; t < entry->terms.count; t++) {
			struct term term = restore_term(m, &m->terms[entry->terms.first + t]);

			g_array_append_val(region->terms, term);
		}
	}
}

static void restore_layer(const struct kwatt_tables *m, struct kwatt_span layer, GArray *nodes)
{
	for (const struct kwatt_node *in = &m->nodes[layer.first]; nodes->len < layer.count; in++) {
		struct node node = { .value = in->value / 1e6 };

		if (in->skip) {
			int shift = m->features[in->feature].shift;

			node = (struct node){ ldexp(in->value, -shift),
					      ldexp(in->gain, m->features[in->other].shift - shift - KWATT_NODE_BITS),
					      in->feature, in->other, in->skip };
		}
		g_array_append_val(nodes, node);
	}
}

/* The features' events are left for the caller, who knows how to spell them. */
struct model *model_from_image(const struct kwatt_tables *m)
{
	struct model *model = model_new(m->image->name, m->image->origin);

	model->hardware = m->provenance->hardware[0] ? g_strdup(m->provenance->hardware) : nullptr;
	model->meter_scope = m->provenance->meter_scope[0] ? g_strdup(m->provenance->meter_scope) : nullptr;
	model->window_ms = m->image->window_ms;
	if (m->image->error_ppm != KWATT_UNCALIBRATED)
		*(m->image->flags & KWATT_GUESSED ? &model->band_pct : &model->unseen_error_pct) = m->image->error_ppm / 1e4;
	for (u32 i = 0; i < kwatt_count(m, KWATT_FEATURES); i++) {
		const struct kwatt_feature *in = &m->features[i];
		struct feature *feature = model_add_feature(model, in->event.name,
							    ldexp(in->trained_min, -in->shift),
							    ldexp(in->trained_max, -in->shift));

		feature->clip[0] = ldexp(in->clip_min, -in->shift);
		feature->clip[1] = ldexp(in->clip_max, -in->shift);
	}
	for (u32 i = 0; i < kwatt_count(m, KWATT_DOMAINS); i++)
		model_add_domain(model, m->domains[i].name, m->domains[i].cpus);
	for (u32 i = 0; i < kwatt_count(m, KWATT_COMPONENTS); i++) {
		const struct kwatt_component *in = &m->components[i];
		struct component *component = model_add_component(model, in->name, in->domain);
		const struct kwatt_pstate *pstate = &m->pstates[in->pstates.first];

		component->bounds[0] = in->min_uw / 1e6;
		component->bounds[1] = in->max_uw / 1e6;
		for (u32 s = 0; s < in->pstates.count; s++)
			restore_pstate(m, &pstate[s], component_add_pstate(component, pstate[s].khz));
		for (u32 l = 0; l < in->layers.count; l++)
			restore_layer(m, m->layers[in->layers.first + l], component_add_layer(component));
	}
	return model;
}
