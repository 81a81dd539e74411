// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Windows that mix P-states or core types have one reading for several rows.
 * Once the regions and knots are placed, a model is linear in its coefficients,
 * so they can all be fitted at once:
 *
 *	min sum over windows (watts - sum over rows share * f(row))^2
 *
 * Where a row's busy share is not its share of the time, the difference counts
 * at that P-state's idle power, as in the evaluator. A slight pull toward the
 * present coefficients decides whatever the windows cannot tell apart.
 */

#include <math.h>

#include "fit/cholesky.h"
#include "fit/mixed.h"
#include "fit/moments.h"

/* The pull on a coefficient, as a share of one typical row's. */
constexpr double PULL = 1e-3;
/* A term that hardly shows in these rows is pulled as if it were at this share of its reach. */
constexpr double LEAST_BASIS = 1e-2;
/* Past this, the solve would take minutes, and the rows' imputed watts must do. */
constexpr int MOST_UNKNOWNS = 6000;

struct entry {
	guint unknown;
	double basis;
	double weight;
};

struct system {
	const struct mixed_problem *problem;
	GPtrArray *unknowns;	/* the address of each coefficient */
	GArray *reaches;	/* and the most that it can be multiplied by */
	guint first[KWATT_MAX_COMPONENTS][KWATT_MAX_PSTATES][KWATT_MAX_REGIONS];
	double *values;		/* one row's features, clipped */
	bool *stays;		/* whether each keeps its value when idle */
	GArray *entries;	/* one window's, or NULL if only its estimate is wanted */
};

/* @term is NULL for an intercept. */
static void add_unknown(struct system *s, double *coefficient, const struct term *term)
{
	double reach = 1;

	for (int i = 0; term && i < 2 && term->factor[i].shape != KWATT_ABSENT; i++) {
		const double *clip = item(s->problem->model->features, feature, term->factor[i].feature)->clip;

		reach *= fmax(-clip[0], clip[1]);
	}
	g_ptr_array_add(s->unknowns, coefficient);
	g_array_append_val(s->reaches, reach);
}

static struct system *system_new(const struct mixed_problem *problem)
{
	struct system *s = g_new(struct system, 1);

	s->problem = problem;
	s->unknowns = g_ptr_array_new();
	s->reaches = g_array_new(false, false, sizeof(double));
	s->values = g_new(double, problem->dataset->features->len + 1);
	s->stays = g_new(bool, problem->dataset->features->len + 1);
	for (guint f = 0; f < problem->dataset->features->len; f++)
		s->stays[f] = trace_stays_when_idle(((struct column *)problem->dataset->features->pdata[f])->name);
	s->entries = nullptr;
	for (guint c = 0; c < problem->model->domains->len; c++) {
		for (guint p = 0; p < problem->components[c].pstates->len; p++) {
			GArray *regions = item(problem->components[c].pstates, pstate, p)->regions;

			for (guint r = 0; r < regions->len; r++) {
				s->first[c][p][r] = s->unknowns->len;
				add_unknown(s, &item(regions, region, r)->intercept, nullptr);
				for_each_item(term, term, item(regions, region, r)->terms)
					add_unknown(s, &term->coefficient, term);
			}
		}
	}
	return s;
}

static void system_free(struct system *s)
{
	g_ptr_array_unref(s->unknowns);
	g_array_unref(s->reaches);
	g_clear_pointer(&s->entries, g_array_unref);
	g_free(s->values);
	g_free(s->stays);
	g_free(s);
}

/* Appends the entries of the present row in one P-state, and returns its watts there. */
static double add_state(struct system *s, guint domain, guint state, double weight)
{
	const struct pstate *pstate = item(s->problem->components[domain].pstates, pstate, state);
	guint r = nearest_region(pstate, s->values);
	const struct region *region = item(pstate->regions, region, r);
	struct entry entry = { s->first[domain][state][r], 1, weight };
	double watts = region->intercept;

	if (s->entries)
		g_array_append_val(s->entries, entry);
	for_each_item(term, term, region->terms) {
		entry.unknown++;
		entry.basis = term_basis(term, s->values);
		if (s->entries)
			g_array_append_val(s->entries, entry);
		watts += term->coefficient * entry.basis;
	}
	return watts;
}

/* With no load, every other feature is 0. */
/* Appends the entries of the row, or of its P-state when @idle, and returns those watts. */
static double add_row(struct system *s, size_t row, bool idle, double share)
{
	const struct dataset *dataset = s->problem->dataset;
	guint domain = trace_domain(dataset->trace, row), below = 0;
	const GArray *states = s->problem->components[domain].pstates;
	double khz = trace_khz(dataset->trace, row) ?: INFINITY;
	double above = 0, watts;

	for (guint f = 0; f < dataset->features->len; f++) {
		const double *clip = item(s->problem->model->features, feature, f)->clip;

		s->values[f] = idle && !s->stays[f] ? 0 : ((struct column *)dataset->features->pdata[f])->values[row];
		s->values[f] = CLAMP(s->values[f], clip[0], clip[1]);
	}
	while (below + 1 < states->len && item(states, pstate, below + 1)->khz <= khz)
		below++;
	if (below + 1 < states->len)
		above = fmax(khz - item(states, pstate, below)->khz, 0) /
			(item(states, pstate, below + 1)->khz - item(states, pstate, below)->khz);

	watts = (1 - above) * add_state(s, domain, below, share * (1 - above));
	return above ? watts + above * add_state(s, domain, below + 1, share * above) : watts;
}

/* Sets the entries to the window's, and returns its residual. @row_watts may be NULL. */
static double add_window(struct system *s, size_t window, double *row_watts)
{
	const struct trace *trace = s->problem->dataset->trace;
	double residual = s->problem->watts[trace->window_start[window]];

	if (s->entries)
		g_array_set_size(s->entries, 0);
	for_each_row_of(row, trace, window) {
		double share = trace_share(trace, row), idle_share = trace_time_share(trace, row) - share;
		double watts = add_row(s, row, false, share);

		residual -= share * watts + (idle_share ? idle_share * add_row(s, row, true, idle_share) : 0);
		if (row_watts)
			row_watts[row] = watts;
	}
	return residual;
}

static void solve(struct system *s)
{
	size_t size = s->unknowns->len;
	g_autofree double *normal = g_new0(double, size * size);
	g_autofree double *change = g_new0(double, size);
	g_autofree double *squares = g_new0(double, size);
	g_autofree double *weights = g_new0(double, size);

	for (size_t i = 0; i < s->problem->set.count; i++) {
		double residual = add_window(s, s->problem->set.windows[i], nullptr);

		for_each_item(entry, a, s->entries) {
			double value = a->weight * a->basis;

			change[a->unknown] += value * residual;
			squares[a->unknown] += fabs(a->weight) * a->basis * a->basis;
			weights[a->unknown] += fabs(a->weight);
			for_each_item(entry, b, s->entries)
				normal[a->unknown * size + b->unknown] += value * b->weight * b->basis;
		}
	}
	for (size_t u = 0; u < size; u++) {
		double least = LEAST_BASIS * g_array_index(s->reaches, double, u);

		normal[u * size + u] += squares[u] > 0 ? PULL * fmax(squares[u] / weights[u], least * least) : 1;
	}

	if (!cholesky_solve(normal, size, change))
		return;
	for (size_t u = 0; u < size; u++)
		*(double *)s->unknowns->pdata[u] += change[u];
}

void mixed_refit(const struct mixed_problem *problem)
{
	struct system *s = system_new(problem);

	s->entries = g_array_new(false, false, sizeof(struct entry));
	if (s->unknowns->len <= MOST_UNKNOWNS)
		solve(s);
	system_free(s);
}

/* Gives each row its own estimate plus its part of what the window's estimate misses. @estimates may be @row_watts. */
void mixed_impute(const struct mixed_problem *problem, double *estimates, double *row_watts)
{
	const struct trace *trace = problem->dataset->trace;
	struct system *s = system_new(problem);

	for (size_t i = 0; i < problem->set.count; i++) {
		double residual = add_window(s, problem->set.windows[i], estimates), shares = 0;

		for_each_row_of(row, trace, problem->set.windows[i])
			shares += trace_share(trace, row);
		for_each_row_of(row, trace, problem->set.windows[i])
			row_watts[row] = estimates[row] + (shares ? residual / shares : 0);
	}
	system_free(s);
}
