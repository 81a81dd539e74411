// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The L1 path, for step 3 of CHAOS's Algorithm 1:
 *
 *	min (1/2n) sum (y - b.x)^2 + lambda sum |b|
 *
 * by coordinate descent on the correlation matrix, so the samples are read only
 * once. The steps in lambda, and where they end, are those of R's glmnet.
 */

#include <math.h>

#include "fit/lasso.h"
#include "fit/method.h"
#include "fit/regression.h"

constexpr double CONVERGED = 1e-9;	/* the largest squared move in a round */
constexpr int MAX_ROUNDS = 10000;
constexpr double LEAST_GAIN = 1e-5;
constexpr double LEAST_LEFT = 1e-3;

/* One round over all features, or just those in the fit. @gradient is X'(y - b.x) / n. */
static VECTORISED double descend(const struct moments *m, double lambda, bool all, double *slopes,
				 double *gradient)
{
	guint count = m->nr_features;
	double largest = 0;

	for (guint f = 0; f < count; f++) {
		const double *row = m->correlation + f * (count + 1);
		double free = slopes[f] + gradient[f];
		double move = copysign(MAX(fabs(free) - lambda, 0), free) - slopes[f];

		if (!move || (!all && !slopes[f]))
			continue;
		slopes[f] += move;
		largest = MAX(largest, move * move);
#pragma omp simd
		for (guint g = 0; g < count; g++)
			gradient[g] -= move * row[g];
	}
	return largest;
}

struct lasso_path *lasso_path(const struct moments *m)
{
	guint count = m->nr_features;
	const double *with_target = m->correlation + count * (count + 1);
	g_autofree double *gradient = g_memdup2(with_target, (count + 1) * sizeof(double));
	struct lasso_path *path = g_new0(struct lasso_path, 1);
	double ratio = pow(m->count > count ? 1e-4 : 1e-2, 1.0 / (LASSO_STEPS - 1)), lambda = 0;

	path->slopes = g_new0(double, LASSO_STEPS * count + 1);
	for (guint f = 0; f < count; f++)
		lambda = fmax(lambda, fabs(gradient[f]));

	for (guint step = 0; step < LASSO_STEPS; step++, lambda *= ratio) {
		double *slopes = path->slopes + step * count, left = 1;

		if (step)
			memcpy(slopes, slopes - count, count * sizeof(double));
		for (int round = 0; descend(m, lambda, true, slopes, gradient) > CONVERGED &&
		     round < MAX_ROUNDS;) {
			while (++round < MAX_ROUNDS && descend(m, lambda, false, slopes, gradient) > CONVERGED)
				;
		}
		for (guint f = 0; f < count; f++)
			left -= slopes[f] * (with_target[f] + gradient[f]);
		path->lambda[step] = lambda;
		path->unexplained[path->count++] = left;
		if (step >= 4 && (left < LEAST_LEFT || path->unexplained[step - 1] - left < LEAST_GAIN * (1 - left)))
			break;
	}
	return path;
}

void lasso_path_free(struct lasso_path *path)
{
	g_free(path->slopes);
	g_free(path);
}

static guint features_at(const struct lasso_path *path, guint step, guint nr_features, guint *chosen)
{
	guint count = 0;

	for (guint f = 0; f < nr_features; f++) {
		if (path->slopes[step * nr_features + f])
			chosen[count++] = f;
	}
	return count;
}

/* Fills @chosen with the features at the step of least BIC, and returns their number. */
guint lasso_select(const struct moments *m, guint *chosen)
{
	g_autoptr(LassoPath) path = lasso_path(m);
	double least = INFINITY;
	guint best = 0;

	for (guint step = 0; step < path->count; step++) {
		guint used = features_at(path, step, m->nr_features, chosen);
		double bic = m->count * log(fmax(path->unexplained[step], 1e-12)) + used * log(m->count);

		if (bic < least && 2 * used < m->count) {
			least = bic;
			best = step;
		}
	}
	return features_at(path, best, m->nr_features, chosen);
}

/* The penalty only chooses. The coefficients are those of least squares. */
void fit_lasso(const struct samples *samples, const struct fit_options *, struct pstate *pstate)
{
	g_autoptr(Moments) all = moments_of(samples);
	g_autofree guint *chosen = g_new(guint, samples->nr_features + 1);
	g_autoptr(Moments) moments = moments_pick(all, chosen, lasso_select(all, chosen));
	g_autoptr(Samples) columns = samples_pick(samples, nullptr, 0, chosen, moments->nr_features);
	g_autoptr(Regression) r = regression_fit(moments, KWATT_MAX_FEATURES);

	regression_to_region(r, columns->reach, chosen, pstate);
}
