// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * One fit for all P-states and core types, for traces too short to fit each:
 *
 *	watts = sum over rows share * sum over terms (a + b f + c f^2) * term
 *
 * The terms are 1, each input and its root, and f runs from 0 in the core type's
 * lowest P-state to 1 in its highest. No event costs less than nothing, or less
 * at a higher voltage, so a, b, c >= 0. It minimises the absolute relative error by
 * reweighting Lawson and Hanson's non-negative least squares.
 */

#include <cblas.h>

#include "fit/cholesky.h"
#include "fit/mixed.h"

constexpr int DEGREES = 3;
constexpr int REWEIGHTINGS = 4;
constexpr double SMALL_ERROR = 0.01;
constexpr double RIDGE = 1e-5;
constexpr double ROOT_OFFSET = 0.001;
constexpr int BLOCK_WINDOWS = 256;

struct pooled {
	const struct mixed_problem *problem;
	struct term terms[KWATT_MAX_TERMS];
	guint nr_terms;		/* each domain has one more unknown polynomial: its intercept */
	guint size;
};

static void choose_terms(struct pooled *p)
{
	const GArray *features = p->problem->model->features;

	for (guint f = 0; f < features->len && p->nr_terms + 2 <= KWATT_MAX_TERMS; f++) {
		const double *range = item(features, feature, f)->range, *clip = item(features, feature, f)->clip;

		if (range[1] <= range[0])
			continue;
		p->terms[p->nr_terms++] = (struct term){ 1, { { .feature = f, .shape = KWATT_PLAIN } } };
		p->terms[p->nr_terms++] = (struct term){ 1, { { f, KWATT_ROOT, clip[0] - ROOT_OFFSET * (range[1] - clip[0]) } } };
	}
	p->size = p->problem->model->domains->len * (p->nr_terms + 1) * DEGREES;
}

static double position(const struct component *component, double khz)
{
	double low = item(component->pstates, pstate, 0)->khz;
	double high = item(component->pstates, pstate, component->pstates->len - 1)->khz;

	return high > low ? CLAMP(((khz ?: high) - low) / (high - low), 0, 1) : 0;
}

/* Adds @share of the row, or of its P-state when @idle. */
static void add_row(const struct pooled *p, size_t row, bool idle, double share, double *x)
{
	const struct dataset *dataset = p->problem->dataset;
	guint domain = trace_domain(dataset->trace, row);
	double f = position(&p->problem->components[domain], trace_khz(dataset->trace, row));
	double *cell = x + domain * (p->nr_terms + 1) * DEGREES;

	for (guint t = 0; share && t <= p->nr_terms; t++) {
		const struct factor *factor = p->terms[t % KWATT_MAX_TERMS].factor;
		double value = share;

		if (t < p->nr_terms)
			value *= factor_value(factor, mixed_value(dataset, factor->feature, row, idle));
		for (int d = 0; d < DEGREES; d++, value *= f)
			*cell++ += value;
	}
}

static void fill_window(const struct pooled *p, size_t window, double *x)
{
	const struct trace *trace = p->problem->dataset->trace;

	memset(x, 0, p->size * sizeof(*x));
	for_each_row_of(row, trace, window) {
		add_row(p, row, false, trace_share(trace, row), x);
		add_row(p, row, true, trace_time_share(trace, row) - trace_share(trace, row), x);
	}
}

/* The weighted normal equations. @fit is the last one, or NULL. */
static void gather(const struct pooled *p, const double *fit, double *normal, double *target)
{
	const struct window_set *set = &p->problem->set;
	g_autofree double *block = g_new(double, BLOCK_WINDOWS * p->size);

	for (size_t start = 0; start < set->count; start += BLOCK_WINDOWS) {
		size_t count = MIN(BLOCK_WINDOWS, set->count - start);

		for (size_t i = 0; i < count; i++) {
			const struct trace *trace = p->problem->dataset->trace;
			size_t window = set->windows[start + i];
			double *x = block + i * p->size, watts = p->problem->watts[trace->window_start[window]];
			double weight = 1 / window_watts(trace, window);

			fill_window(p, window, x);
			if (fit)
				weight /= sqrt(fmax(fabs(cblas_ddot(p->size, x, 1, fit, 1) - watts) * weight, SMALL_ERROR));
			cblas_dscal(p->size, weight, x, 1);
			cblas_daxpy(p->size, weight * watts, x, 1, target, 1);
		}
		cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, p->size, p->size, count, 1, block, p->size, block,
			    p->size, 1, normal, p->size);
	}
	for (guint a = 0; a < p->size; a++)
		normal[a * p->size + a] *= 1 + RIDGE;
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

static void write_regions(const struct pooled *p, struct component *component, const double *fit)
{
	for_each_item(pstate, pstate, component->pstates) {
		struct region *region = pstate_add_region(pstate, 0);
		double f = position(component, pstate->khz);

		for (guint t = 0; t <= p->nr_terms; t++) {
			const double *abc = fit + t * DEGREES;
			struct term term = p->terms[t % KWATT_MAX_TERMS];

			term.coefficient = abc[0] + f * (abc[1] + f * abc[2]);
			if (t == p->nr_terms)
				region->intercept = term.coefficient;
			else if (term.coefficient)
				g_array_append_val(region->terms, term);
		}
	}
}

/* The components have their P-states, and those no regions yet. */
void fit_pooled(const struct mixed_problem *problem)
{
	g_autofree struct pooled *p = g_new0(struct pooled, 1);

	p->problem = problem;
	choose_terms(p);
	g_autofree double *fit = g_new0(double, p->size);
	for (int round = 0; round < REWEIGHTINGS; round++) {
		g_autofree double *normal = g_new0(double, p->size * (p->size + 1));

		gather(p, round ? fit : nullptr, normal, normal + p->size * p->size);
		solve_non_negative(normal, normal + p->size * p->size, p->size, fit);
	}
	for (guint domain = 0; domain < problem->model->domains->len; domain++)
		write_regions(p, &problem->components[domain], fit + domain * (p->nr_terms + 1) * DEGREES);
}
