/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_REGRESSION_H
#define KWATT_REGRESSION_H

#include "fit/moments.h"
#include "model/model.h"

/* A least-squares fit that features can enter and leave. It borrows its moments. */
typedef struct regression {
	const struct moments *moments;
	double *swept;
	bool *uses;
	guint nr_used;
} Regression;

struct regression *regression_new(const struct moments *moments);
struct regression *regression_fit(const struct moments *moments, guint most_used);
void regression_free(struct regression *r);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Regression, regression_free)

void regression_toggle(struct regression *r, guint feature);
int regression_weakest(const struct regression *r);
double regression_unexplained(const struct regression *r, guint variable);
double regression_effect(const struct regression *r, guint feature);
double regression_slope(const struct regression *r, guint variable, guint feature);
double regression_coefficient(const struct regression *r, guint feature);
double regression_intercept(const struct regression *r);
double regression_wald(const struct regression *r, guint feature);

struct region *regression_to_region(struct regression *r, const double *reach, const guint *features,
				    struct pstate *pstate);
struct region *fit_linear_region(const struct samples *samples, const guint *features,
				 struct pstate *pstate);

#endif /* KWATT_REGRESSION_H */
