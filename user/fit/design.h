/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_DESIGN_H
#define KWATT_DESIGN_H

#include "fit/mixed.h"

/* The unknowns of one fit for all P-states and core types. The first term is the constant 1, with no factor. */
struct design {
	const struct mixed_problem *problem;
	struct factor terms[KWATT_MAX_TERMS + 1];
	guint nr_terms;
	guint nr_powers;	/* of the frequency */
};

void design_start(struct design *design, const struct mixed_problem *problem, guint most_powers);
void design_add_term(struct design *design, guint feature, enum kwatt_shape shape);
void design_fill(const struct design *design, const guint32 *windows, size_t count, double *columns);
void design_write(const struct design *design, const double *fit);

/* Each term has this many unknowns, side by side. */
static inline guint design_term_size(const struct design *design)
{
	return design->problem->model->domains->len * design->nr_powers;
}

static inline guint design_size(const struct design *design)
{
	return design->nr_terms * design_term_size(design);
}

#endif /* KWATT_DESIGN_H */
