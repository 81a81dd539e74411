/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Opening an image. Whatever passes here, evaluate.h can run on any input with
 * no overflow and no access outside the image. Each table is walked once, so
 * the time is linear in the size however the spans overlap.
 *
 * The checks return NULL, or the reason for a refusal.
 */
#ifndef KWATT_VALIDATE_H
#define KWATT_VALIDATE_H

#include <kwatt/portable.h>
#include <uapi/kwatt_image.h>

/* The module and the tool are built by different compilers, and must lay the ABI out alike. */
static_assert(sizeof(struct kwatt_image) == 264);
static_assert(sizeof(struct kwatt_provenance) == 208);
static_assert(sizeof(struct kwatt_event) == 80);
static_assert(sizeof(struct kwatt_feature) == 104);
static_assert(sizeof(struct kwatt_domain) == 208);
static_assert(sizeof(struct kwatt_span) == 8);
static_assert(sizeof(struct kwatt_component) == 88);
static_assert(sizeof(struct kwatt_pstate) == 32);
static_assert(sizeof(struct kwatt_axis) == 8);
static_assert(sizeof(struct kwatt_region) == 16);
static_assert(sizeof(struct kwatt_term) == 24);
static_assert(sizeof(struct kwatt_node) == 12);

/* A valid image, and where its tables are. */
struct kwatt_tables {
	const struct kwatt_image *image;
	const struct kwatt_feature *features;
	const struct kwatt_domain *domains;
	const struct kwatt_component *components;
	const struct kwatt_pstate *pstates;
	const struct kwatt_region *regions;
	const struct kwatt_term *terms;
	const struct kwatt_axis *axes;
	const struct kwatt_span *layers;
	const struct kwatt_node *nodes;
	const s32 *coords;
	const struct kwatt_provenance *provenance;
	/* Each component's power with no load, by P-state. kwatt_find_idle_power() fills it in. */
	u64 idle_uw[KWATT_MAX_COMPONENTS][KWATT_MAX_PSTATES];
};

static inline u32 kwatt_count(const struct kwatt_tables *m, enum kwatt_table table)
{
	return m->image->count[table];
}

/* An error that was measured on other hardware says nothing about this. */
static inline bool kwatt_is_calibrated(const struct kwatt_image *image)
{
	return image->error_ppm != KWATT_UNCALIBRATED && !(image->flags & (KWATT_OTHER_HARDWARE | KWATT_GUESSED));
}

/* The offset of @table in an image; for KWATT_NR_TABLES, where the last one ends. */
static inline u64 kwatt_table_offset(const struct kwatt_image *image, enum kwatt_table table)
{
	static const u32 entry_bytes[KWATT_NR_TABLES] = {
		[KWATT_FEATURES] = sizeof(struct kwatt_feature),
		[KWATT_DOMAINS] = sizeof(struct kwatt_domain),
		[KWATT_COMPONENTS] = sizeof(struct kwatt_component),
		[KWATT_PSTATES] = sizeof(struct kwatt_pstate),
		[KWATT_REGIONS] = sizeof(struct kwatt_region),
		[KWATT_TERMS] = sizeof(struct kwatt_term),
		[KWATT_AXES] = sizeof(struct kwatt_axis),
		[KWATT_LAYERS] = sizeof(struct kwatt_span),
		[KWATT_NODES] = sizeof(struct kwatt_node),
		[KWATT_COORDS] = sizeof(s32),
	};
	u64 offset = sizeof(*image);

	for (u32 i = 0; i < table; i++)
		offset += (u64)image->count[i] * entry_bytes[i];
	return offset;
}

static inline bool kwatt_is_text(const char *text, size_t bytes)
{
	for (size_t i = 0; i < bytes; i++) {
		if (text[i] < ' ' || text[i] > '~')
			return !text[i];
	}
	return false;
}

static inline bool kwatt_is_name(const char name[KWATT_NAME_BYTES])
{
	return name[0] && kwatt_is_text(name, KWATT_NAME_BYTES);
}

static inline bool kwatt_fits(s64 value, u32 bits)
{
	return value >= -(1LL << bits) && value <= 1LL << bits;
}

static inline bool kwatt_spans(const struct kwatt_tables *m, enum kwatt_table table,
			       struct kwatt_span span, u32 fewest, u32 most)
{
	return span.count >= fewest && span.count <= most &&
	       (u64)span.first + span.count <= kwatt_count(m, table);
}

static inline const char *kwatt_check_event(const struct kwatt_event *event)
{
	if (!kwatt_is_name(event->name))
		return "a feature's name is empty, too long or not printable ASCII";
	if (event->source >= KWATT_NR_SOURCES ||
	    (event->source == KWATT_SOURCE_OS && event->type >= KWATT_NR_OS_COUNTERS))
		return "a feature has an unknown source";
	return NULL;
}

static inline const char *kwatt_check_feature(const struct kwatt_tables *m, u32 index)
{
	const struct kwatt_feature *f = &m->features[index];

	if (f->memory > KWATT_MAX_MEMORY)
		return "a feature may remember up to 1024 windows";
	if (f->shift < -KWATT_MAX_INPUT_SHIFT || f->shift > KWATT_MAX_INPUT_SHIFT ||
	    !kwatt_fits(f->clip_min, KWATT_INPUT_BITS) ||
	    !kwatt_fits(f->clip_max, KWATT_INPUT_BITS))
		return "a feature's range could overflow";
	if (f->clip_min > f->clip_max || f->trained_min > f->trained_max)
		return "a feature's range ends below its start";
	return kwatt_check_event(&f->event);
}

static inline bool kwatt_is_domain(const struct kwatt_domain *d)
{
	return kwatt_is_name(d->name) && kwatt_is_text(d->cpus, sizeof(d->cpus));
}

static inline const char *kwatt_check_domain(const struct kwatt_tables *m, u32 index)
{
	if (!kwatt_is_domain(&m->domains[index]))
		return "a domain's name or CPU list is too long or not printable ASCII";
	for (u32 i = 0; i < kwatt_count(m, KWATT_COMPONENTS); i++) {
		if (m->components[i].domain == index)
			return NULL;
	}
	return "a domain has no component";
}

static inline const char *kwatt_check_component(const struct kwatt_tables *m, u32 index)
{
	const struct kwatt_component *c = &m->components[index];

	if (!kwatt_is_name(c->name))
		return "a component's name is empty, too long or not printable ASCII";
	if (c->reserved || c->domain >= kwatt_count(m, KWATT_DOMAINS))
		return "a component's domain does not exist";
	if (c->min_uw > c->max_uw || c->max_uw > KWATT_MAX_UW)
		return "a component's bounds are reversed or over 100 kW";
	if (!kwatt_spans(m, KWATT_PSTATES, c->pstates, 1, KWATT_MAX_PSTATES))
		return "a component needs 1 to 64 P-states inside the image";
	if (!kwatt_spans(m, KWATT_LAYERS, c->layers, 0, KWATT_MAX_LAYERS))
		return "a component may have up to 256 layers, inside the image";
	for (u32 i = c->pstates.first + 1; i < c->pstates.first + c->pstates.count; i++) {
		if (m->pstates[i].khz <= m->pstates[i - 1].khz || !m->pstates[i - 1].khz)
			return "a component's P-states must have distinct, rising frequencies";
	}
	return NULL;
}

static inline const char *kwatt_check_pstate(const struct kwatt_tables *m, u32 index)
{
	const struct kwatt_pstate *p = &m->pstates[index];
	struct kwatt_span coords = { p->first_coord, p->axes.count * p->regions.count };

	if (p->khz > KWATT_MAX_KHZ || p->busy_uw > KWATT_MAX_UW)
		return "a P-state is over 20 GHz or 100 kW";
	if (!kwatt_spans(m, KWATT_REGIONS, p->regions, 1, KWATT_MAX_REGIONS))
		return "a P-state needs 1 to 64 regions inside the image";
	if (!kwatt_spans(m, KWATT_AXES, p->axes, 0, KWATT_MAX_AXES) ||
	    !kwatt_spans(m, KWATT_COORDS, coords, 0, coords.count))
		return "a P-state's axes or centroids lie outside the image";
	return NULL;
}

static inline const char *kwatt_check_region(const struct kwatt_tables *m, u32 index)
{
	const struct kwatt_region *r = &m->regions[index];

	if (!kwatt_fits(r->intercept, 60))
		return "a region's intercept could overflow";
	if (!kwatt_spans(m, KWATT_TERMS, r->terms, 0, KWATT_MAX_TERMS))
		return "a region may have up to 256 terms, inside the image";
	return NULL;
}

static inline const char *kwatt_check_term(const struct kwatt_tables *m, u32 index)
{
	const struct kwatt_term *t = &m->terms[index];

	if (t->shift < KWATT_MIN_TERM_SHIFT || t->shift > 63 ||
	    !kwatt_fits(t->coefficient, KWATT_INPUT_BITS))
		return "a term could overflow";
	if (t->factor[0].shape == KWATT_ABSENT)
		return "a term has no factor";
	for (u32 i = 0; i < 2; i++) {
		if (t->factor[i].shape >= KWATT_NR_SHAPES ||
		    t->factor[i].feature >= kwatt_count(m, KWATT_FEATURES))
			return "a term has an unknown shape or feature";
		if (!kwatt_fits(t->factor[i].knot, KWATT_INPUT_BITS))
			return "a term's knot could overflow";
	}
	return NULL;
}

static inline const char *kwatt_check_axis(const struct kwatt_tables *m, u32 index)
{
	if (m->axes[index].feature >= kwatt_count(m, KWATT_FEATURES))
		return "an axis has an unknown feature";
	if (!kwatt_fits(m->axes[index].gain, KWATT_INPUT_BITS))
		return "an axis's gain could overflow";
	return NULL;
}

/* Every step goes forward and stays inside, so a walk ends at a region. */
static inline const char *kwatt_check_layer(const struct kwatt_tables *m, u32 index)
{
	struct kwatt_span layer = m->layers[index];

	if (index >= KWATT_MAX_COMPONENTS * KWATT_MAX_LAYERS)
		return "there are more layers than the components can use";
	if (!kwatt_spans(m, KWATT_NODES, layer, 1, KWATT_MAX_NODES))
		return "a layer needs 1 to 64 regions inside the image";
	for (u32 i = 0; i < layer.count; i++) {
		if (i + m->nodes[layer.first + i].skip >= layer.count)
			return "a node leads outside its layer";
	}
	return NULL;
}

static inline const char *kwatt_check_node(const struct kwatt_tables *m, u32 index)
{
	const struct kwatt_node *n = &m->nodes[index];

	if (n->skip && (n->feature >= kwatt_count(m, KWATT_FEATURES) ||
			n->other >= kwatt_count(m, KWATT_FEATURES)))
		return "a node has an unknown feature";
	return NULL;
}

static inline const char *kwatt_check_coord(const struct kwatt_tables *m, u32 index)
{
	if (!kwatt_fits(m->coords[index], 2 * KWATT_INPUT_BITS - KWATT_AXIS_SHIFT))
		return "a centroid could overflow";
	return NULL;
}

static inline const char *kwatt_check_header(const struct kwatt_image *image, size_t bytes)
{
	u64 stated_bytes;

	if (bytes > KWATT_MAX_IMAGE_BYTES)
		return "the image is over 16 MiB";
	if (bytes < sizeof(*image))
		return "the image is truncated";
	if (image->magic != KWATT_IMAGE_MAGIC ||
	    (image->flags & ~(KWATT_HAS_PROVENANCE | KWATT_OTHER_HARDWARE | KWATT_GUESSED)))
		return "the image is of another format or version";
	stated_bytes = kwatt_table_offset(image, KWATT_NR_TABLES) +
		       (image->flags & KWATT_HAS_PROVENANCE ? sizeof(struct kwatt_provenance) : 0);
	if (stated_bytes > bytes)
		return "the image is truncated";
	if (stated_bytes < bytes)
		return "the image has bytes after its last table";
	if (image->count[KWATT_FEATURES] > KWATT_MAX_FEATURES)
		return "a model may have up to 128 features";
	if (!image->count[KWATT_COMPONENTS] ||
	    image->count[KWATT_COMPONENTS] > KWATT_MAX_COMPONENTS)
		return "a model needs 1 to 8 components";
	if (image->window_ms < KWATT_MIN_WINDOW_MS || image->window_ms > KWATT_MAX_WINDOW_MS)
		return "the window must be 20 to 1000 ms";
	if (!kwatt_is_name(image->name) || !kwatt_is_text(image->origin, sizeof(image->origin)))
		return "the model's name or origin is too long or not printable ASCII";
	return NULL;
}

/* Validates @data, which is 8-byte aligned, and points @m into it. */
static inline const char *kwatt_open_image(struct kwatt_tables *m, const void *data, size_t bytes)
{
	static const char *(*const check[KWATT_NR_TABLES])(const struct kwatt_tables *, u32) = {
		[KWATT_FEATURES] = kwatt_check_feature,
		[KWATT_DOMAINS] = kwatt_check_domain,
		[KWATT_COMPONENTS] = kwatt_check_component,
		[KWATT_PSTATES] = kwatt_check_pstate,
		[KWATT_REGIONS] = kwatt_check_region,
		[KWATT_TERMS] = kwatt_check_term,
		[KWATT_AXES] = kwatt_check_axis,
		[KWATT_LAYERS] = kwatt_check_layer,
		[KWATT_NODES] = kwatt_check_node,
		[KWATT_COORDS] = kwatt_check_coord,
	};
	static const struct kwatt_provenance unknown;
	const char *reason = kwatt_check_header(data, bytes);

	if (reason)
		return reason;

	m->image = data;
	m->features = data + kwatt_table_offset(data, KWATT_FEATURES);
	m->domains = data + kwatt_table_offset(data, KWATT_DOMAINS);
	m->components = data + kwatt_table_offset(data, KWATT_COMPONENTS);
	m->pstates = data + kwatt_table_offset(data, KWATT_PSTATES);
	m->regions = data + kwatt_table_offset(data, KWATT_REGIONS);
	m->terms = data + kwatt_table_offset(data, KWATT_TERMS);
	m->axes = data + kwatt_table_offset(data, KWATT_AXES);
	m->layers = data + kwatt_table_offset(data, KWATT_LAYERS);
	m->nodes = data + kwatt_table_offset(data, KWATT_NODES);
	m->coords = data + kwatt_table_offset(data, KWATT_COORDS);
	m->provenance = m->image->flags & KWATT_HAS_PROVENANCE ?
			data + kwatt_table_offset(data, KWATT_NR_TABLES) : &unknown;
	if (!kwatt_is_text(m->provenance->hardware, KWATT_TEXT_BYTES) ||
	    !kwatt_is_text(m->provenance->meter_scope, KWATT_NAME_BYTES))
		return "the model's hardware or meter scope is too long or not printable ASCII";

	for (u32 table = 0; table < KWATT_NR_TABLES; table++) {
		for (u32 i = 0; i < kwatt_count(m, table); i++) {
			reason = check[table](m, i);
			if (reason)
				return reason;
		}
	}
	return NULL;
}

#endif /* KWATT_VALIDATE_H */
