/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_USER_MODEL_H
#define KWATT_USER_MODEL_H

#include <kwatt/validate.h>
#include <math.h>

#include "fail.h"

/* A model in floating point and natural units. docs/reference/model.md explains each field. */

constexpr int MODEL_SKETCH_HASHES = 64;

struct feature {
	char *name;
	char *event;		/* NULL to go by the name */
	double range[2];
	double clip[2];
	/* In each domain, its mean under the most load that was trained on, in the top P-state. NaN if that is not known. */
	double busiest[KWATT_MAX_COMPONENTS];
};

struct factor {
	guint feature;
	enum kwatt_shape shape;
	double knot;
};

struct term {
	double coefficient;
	struct factor factor[2];
};

struct region {
	double *centroid;	/* a value for each axis */
	double intercept;
	GArray *terms;
};

struct axis {
	guint feature;
	double scale;		/* what counts as one unit of distance */
};

struct pstate {
	double khz;
	double busy_watts;
	GArray *axes;
	GArray *regions;
	GArray *inertia;	/* of 1, 2, ... clusters, if an elbow chose their number */
};

/* As struct kwatt_node, in the features' own units. A region's @value is a share of the watts. */
struct node {
	double value;
	double gain;
	guint feature;
	guint other;
	guint skip;
};

struct component {
	char *name;
	guint domain;
	double bounds[2];
	GArray *pstates;
	GPtrArray *layers;	/* arrays of nodes */
};

struct domain {
	char *name;
	char *cpus;		/* NULL for all */
};

typedef struct model {
	char *name;
	char *origin;
	char *hardware;		/* these two are NULL where they are not known */
	char *meter_scope;
	bool other_hardware;	/* it is being loaded by force; never stored */
	guint window_ms;
	double seen_error_pct;	/* NaN where it was not measured */
	double unseen_error_pct;
	double band_pct;	/* of a guess: how far from it four machines in five are. Otherwise NaN */
	GArray *sketch;		/* of the training windows; see fit/sketch.c */
	GArray *features;
	GArray *domains;
	GArray *components;
} Model;

#define item(array, type, index) (&g_array_index(array, struct type, index))

#define for_each_item(type, name, array) \
	for (struct type *name = (struct type *)(array)->data; \
	     name && name < (struct type *)(array)->data + (array)->len; name++)

/* What these return is valid until the next of its kind is added beside it. */
struct model *model_new(const char *name, const char *origin);
struct feature *model_add_feature(struct model *model, const char *name, double low, double high);
struct domain *model_add_domain(struct model *model, const char *name, const char *cpus);
struct component *model_add_component(struct model *model, const char *name, guint domain);
struct pstate *component_add_pstate(struct component *component, double khz);
struct region *pstate_add_region(struct pstate *pstate, double intercept);
GArray *component_add_layer(struct component *component);
void region_add_plain_term(struct region *region, guint feature, double coefficient);
void model_free(struct model *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Model, model_free)

int model_find_feature(const struct model *model, const char *name);
int model_present_feature(const struct model *model, guint feature);
int model_find_domain(const struct model *model, const char *name);
double model_error_pct(const struct model *model);
void model_drop_unused_features(struct model *model);
bool model_follows_clock(const char *feature_name);
void model_load_inputs(const struct model *model, const struct component *component, double khz, double share, double *values);
guint nearest_region(const struct pstate *pstate, const double *values);
double term_basis(const struct term *term, const double *values);

/* For fitting. Estimates come from the integer evaluator alone. */
static inline double factor_value(const struct factor *factor, double value)
{
	double excess = factor->shape == KWATT_BELOW ? factor->knot - value : value - factor->knot;

	if (excess < 0 && factor->shape != KWATT_PLAIN)
		return 0;
	return factor->shape == KWATT_ROOT ? sqrt(excess) : excess;
}

/* read.c and write.c */
[[nodiscard]]
struct model *model_read(const char *path, GError **error);
char *model_to_json(const struct model *model);
[[nodiscard]]
bool model_write(const struct model *model, const char *path, GError **error);

/* image.c. @events has one for each feature, or is NULL if the kernel will not see the image. */
[[nodiscard]]
GBytes *model_quantise(const struct model *model, const struct kwatt_event *events, GError **error);
struct model *model_from_image(const struct kwatt_tables *tables);

#endif /* KWATT_USER_MODEL_H */
