// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Least squares, min sum w (y - a - b.x)^2, by the sweep operator on the
 * correlation matrix. One sweep takes a feature in or out, which is what
 * stepwise selection and pruning need, and a collinear feature shows as a pivot
 * of zero. After sweeping a set S:
 *
 *	[s][s]  is minus the inverse correlation's diagonal, for s in S;
 *	[s][v]  is the standardised coefficient of s in the fit of v;
 *	[v][v]  is the share of v's variance that S leaves, for v outside S.
 */

#include <math.h>

#include "fit/regression.h"

/* A feature with less than this share of its variance to itself adds only noise. */
constexpr double COLLINEAR = 1e-9;
constexpr double ABSURD_WATTS = 1e5;

static double *cell(const struct regression *r, guint row, guint column)
{
	return &r->swept[(size_t)row * (r->moments->nr_features + 1) + column];
}

/* With the intercept alone. */
struct regression *regression_new(const struct moments *moments)
{
	struct regression *r = g_new0(struct regression, 1);
	size_t size = moments->nr_features + 1;

	r->moments = moments;
	r->swept = g_memdup2(moments->correlation, size * size * sizeof(double));
	r->uses = g_new0(bool, size);
	return r;
}

void regression_free(struct regression *r)
{
	g_free(r->swept);
	g_free(r->uses);
	g_free(r);
}

/* To enter, @feature must have some variance left: see regression_effect(). */
VECTORISED void regression_toggle(struct regression *r, guint feature)
{
	guint size = r->moments->nr_features + 1;
	double *pivot_row = cell(r, feature, 0);
	double inverse = 1 / pivot_row[feature];
	double sign = r->uses[feature] ? -1 : 1;

	for (guint i = 0; i < size; i++) {
		double *row = cell(r, i, 0), factor = row[feature] * inverse;

		if (i == feature)
			continue;
#pragma omp simd
		for (guint j = 0; j < size; j++)
			row[j] -= factor * pivot_row[j];
		row[feature] = sign * factor;
	}
	for (guint j = 0; j < size; j++)
		pivot_row[j] *= sign * inverse;
	pivot_row[feature] = -inverse;
	r->nr_used += sign;
	r->uses[feature] = !r->uses[feature];
}

/* 1 - R^2 of the target, or of a feature that is not in the fit. */
double regression_unexplained(const struct regression *r, guint variable)
{
	return fmax(*cell(r, variable, variable), 0);
}

/* The share of the target's variance that toggling @feature gains or loses; 0 if it cannot enter. */
double regression_effect(const struct regression *r, guint feature)
{
	double pivot = *cell(r, feature, feature), cross = *cell(r, feature, r->moments->nr_features);

	return r->uses[feature] || pivot > COLLINEAR ? cross * cross / fabs(pivot) : 0;
}

/* The standardised coefficient of @feature in the fit of @variable. */
double regression_slope(const struct regression *r, guint variable, guint feature)
{
	return r->uses[feature] ? *cell(r, feature, variable) : 0;
}

double regression_coefficient(const struct regression *r, guint feature)
{
	const struct moments *m = r->moments;

	if (!r->uses[feature])
		return 0;
	return regression_slope(r, m->nr_features, feature) * m->deviation[m->nr_features] /
	       m->deviation[feature];
}

double regression_intercept(const struct regression *r)
{
	const struct moments *m = r->moments;
	double intercept = m->mean[m->nr_features];

	for (guint f = 0; f < m->nr_features; f++)
		intercept -= regression_coefficient(r, f) * m->mean[f];
	return intercept;
}

/* The Wald statistic of a feature in the fit: its coefficient over its standard error, squared. */
double regression_wald(const struct regression *r, guint feature)
{
	double freedom = (double)r->moments->count - r->nr_used - 1;

	return regression_effect(r, feature) * fmax(freedom, 0) /
	       fmax(regression_unexplained(r, r->moments->nr_features), 1e-14);
}

/* The feature in the fit that it would miss least, or -1. */
int regression_weakest(const struct regression *r)
{
	int weakest = -1;

	for (guint f = 0; f < r->moments->nr_features; f++) {
		if (r->uses[f] && (weakest < 0 || regression_effect(r, f) < regression_effect(r, weakest)))
			weakest = f;
	}
	return weakest;
}

/*
 * With every feature that the samples can bear, the most useful first. Each one
 * needs two samples of its own, so that a handful of rows is not just joined up.
 */
struct regression *regression_fit(const struct moments *moments, guint most_used)
{
	struct regression *r = regression_new(moments);

	while (2 * (r->nr_used + 1) < moments->count && r->nr_used < most_used) {
		double most = 1e-15;
		int best = -1;

		for (guint f = 0; f < moments->nr_features; f++) {
			if (!r->uses[f] && regression_effect(r, f) > most) {
				most = regression_effect(r, f);
				best = f;
			}
		}
		if (best < 0)
			break;
		regression_toggle(r, best);
	}
	return r;
}

/*
 * A feature that hardly moved in these samples can get a slope that is absurd
 * over its whole range, and too steep for fixed point.
 */
static void drop_absurd(struct regression *r, const double *reach)
{
	for (guint f = 0; f < r->moments->nr_features; f++) {
		if (fabs(regression_coefficient(r, f)) * reach[f] > ABSURD_WATTS) {
			regression_toggle(r, f);
			f = -1;
		}
	}
}

/* Adds the fit to @pstate. @features numbers the columns in the model, or is NULL if they agree. */
struct region *regression_to_region(struct regression *r, const double *reach, const guint *features,
				    struct pstate *pstate)
{
	drop_absurd(r, reach);
	struct region *region = pstate_add_region(pstate, regression_intercept(r));
	for (guint f = 0; f < r->moments->nr_features; f++) {
		if (r->uses[f])
			region_add_plain_term(region, features ? features[f] : f,
					      regression_coefficient(r, f));
	}
	return region;
}

struct region *fit_linear_region(const struct samples *samples, const guint *features,
				 struct pstate *pstate)
{
	g_autoptr(Moments) moments = moments_of(samples);
	g_autoptr(Regression) r = regression_fit(moments, KWATT_MAX_FEATURES);

	return regression_to_region(r, samples->reach, features, pstate);
}
