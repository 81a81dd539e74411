// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * One rising curve for all P-states and core types, in the form of design.c. The terms are each
 * input and its root, and their coefficients are quadratic in the frequency. No event costs less
 * than nothing, or less at a higher voltage, so no unknown is negative. It minimises the
 * absolute relative error by reweighting Lawson and Hanson's non-negative least squares.
 */

#include <cblas.h>

#include "fit/cholesky.h"
#include "fit/design.h"

constexpr int POWERS = 3;
constexpr int REWEIGHTINGS = 4;
constexpr double SMALL_ERROR = 0.01;
constexpr double RIDGE = 1e-5;
constexpr int BLOCK_WINDOWS = 256;

/* The weighted normal equations. @fit is the last one, or NULL. */
static void gather(const struct design *d, const double *fit, double *normal, double *target)
{
	const struct trace *trace = d->problem->dataset->trace;
	const struct window_set *set = &d->problem->set;
	guint size = design_size(d);
	g_autofree double *block = g_new(double, BLOCK_WINDOWS * size);

	for (size_t start = 0; start < set->count; start += BLOCK_WINDOWS) {
		size_t count = MIN(BLOCK_WINDOWS, set->count - start);
		double weights[BLOCK_WINDOWS], watts[BLOCK_WINDOWS];

		design_fill(d, set->windows + start, count, block);
		if (fit)
			cblas_dgemv(CblasColMajor, CblasNoTrans, count, size, 1, block, count, fit, 1, 0, weights, 1);
		for (size_t i = 0; i < count; i++) {
			double measured = window_watts(trace, set->windows[start + i]);

			watts[i] = d->problem->watts[trace->window_start[set->windows[start + i]]];
			weights[i] = 1 / measured / (fit ? sqrt(fmax(fabs(weights[i] - watts[i]) / measured, SMALL_ERROR)) : 1);
			watts[i] *= weights[i];
		}
		for (guint a = 0; a < size; a++) {
			for (size_t i = 0; i < count; i++)
				block[a * count + i] *= weights[i];
		}
		cblas_dgemv(CblasRowMajor, CblasNoTrans, size, count, 1, block, count, watts, 1, 1, target, 1);
		cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, size, size, count, 1, block, count, block, count, 1,
			    normal, size);
	}
	for (guint a = 0; a < size; a++)
		normal[a * size + a] *= 1 + RIDGE;
}

static void solve_among(const double *normal, const double *target, guint size, const bool *free, double *solution)
{
	g_autofree guint *index = g_new(guint, size);
	g_autofree double *matrix = g_new(double, size * (size + 1));
	double *values = matrix + size * size;
	int count = 0;

	for (guint a = 0; a < size; a++) {
		solution[a] = 0;
		if (free[a])
			index[count++] = a;
	}
	for (int a = 0; a < count; a++) {
		values[a] = target[index[a]];
		for (int b = 0; b < count; b++)
			matrix[a * count + b] = normal[index[a] * size + index[b]];
	}
	if (!cholesky_solve(matrix, count, values))
		return;
	for (int a = 0; a < count; a++)
		solution[index[a]] = values[a];
}

/* The unknown that is held at zero and would lower the error most, or -1. */
static int most_wanted(const double *normal, const double *target, guint size, const bool *free, const double *fit)
{
	double most = 1e-7;
	int wanted = -1;

	for (guint a = 0; a < size; a++) {
		double pull = (target[a] - cblas_ddot(size, normal + a * size, 1, fit, 1)) / sqrt(normal[a * size + a]);

		if (!free[a] && pull > most) {
			most = pull;
			wanted = a;
		}
	}
	return wanted;
}

/* Moves @fit toward @goal until an unknown reaches zero, and holds that there. Returns whether it arrived. */
static bool step_toward(const double *goal, guint size, bool *free, double *fit)
{
	double part = 1;
	int blocked = -1;

	for (guint a = 0; a < size; a++) {
		double reach = fit[a] > 0 ? fit[a] / (fit[a] - goal[a]) : 0;

		if (free[a] && goal[a] <= 0 && reach <= part) {
			part = reach;
			blocked = a;
		}
	}
	for (guint a = 0; a < size; a++)
		fit[a] = (int)a == blocked ? 0 : fmax(fit[a] + part * (goal[a] - fit[a]), 0);
	if (blocked >= 0)
		free[blocked] = false;
	return blocked < 0;
}

/* It starts from @fit, which is not negative. */
static void solve_non_negative(const double *normal, const double *target, guint size, double *fit)
{
	g_autofree double *goal = g_new(double, size);
	g_autofree bool *free = g_new(bool, size);

	for (guint a = 0; a < size; a++)
		free[a] = fit[a] > 0;
	for (guint round = 0; round < 3 * size; round++) {
		int wanted;

		do {
			solve_among(normal, target, size, free, goal);
		} while (!step_toward(goal, size, free, fit));
		wanted = most_wanted(normal, target, size, free, fit);
		if (wanted < 0)
			break;
		free[wanted] = true;
	}
}

void fit_pooled(const struct mixed_problem *problem)
{
	struct design d;

	design_start(&d, problem, POWERS);
	for (guint f = 0; f < problem->model->features->len; f++) {
		design_add_term(&d, f, KWATT_PLAIN);
		design_add_term(&d, f, KWATT_ROOT);
	}
	guint size = design_size(&d);
	g_autofree double *fit = g_new0(double, size);
	for (int round = 0; round < REWEIGHTINGS; round++) {
		g_autofree double *normal = g_new0(double, size * (size + 1));

		gather(&d, round ? fit : nullptr, normal, normal + size * size);
		solve_non_negative(normal, normal + size * size, size, fit);
	}
	design_write(&d, fit);
}
