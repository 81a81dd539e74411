// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * From the frequencies in a trace to P-states. Reported frequencies are a few
 * exact values, but measured ones scatter around those, and averaged ones fill
 * the whole range.
 */

#include <math.h>

#include "fit/pstates.h"
#include "fit/samples.h"

/* Frequencies are tallied in steps of 0.2%, from 1 kHz to 20 GHz. */
constexpr int STEPS_PER_E = 500;
constexpr int NR_STEPS = 8500;
constexpr int NARROWEST_STEPS = 5;
constexpr double SCATTER_REACH = 0.06;
constexpr double SCATTER_WEIGHT = 0.2;
/* With more states than this, they should have so many windows each. */
constexpr int FEW_STATES = 24;
constexpr int WINDOWS_PER_STATE = 20;

struct step {
	double weight;
	double weighted_khz;
};

/* Whether @sum is a stray part of a much heavier state close by. */
static bool is_scatter(const struct pstate_rows *states, const double *weights, struct step sum)
{
	for (guint s = 0; s < states->count; s++) {
		if (fabs(sum.weighted_khz / sum.weight / states->khz[s] - 1) < SCATTER_REACH &&
		    sum.weight < SCATTER_WEIGHT * weights[s])
			return true;
	}
	return false;
}

/* Whether @sum is too light to fit, and the heavier states around it can stand in for it. */
static bool is_passed_through(const struct pstate_rows *states, const double *weights, struct step sum)
{
	double khz = sum.weighted_khz / sum.weight;
	bool below = false, above = false;

	for (guint s = 0; s < states->count; s++) {
		below |= states->khz[s] < khz * (1 + 2 * SCATTER_REACH);
		above |= states->khz[s] > khz * (1 - 2 * SCATTER_REACH);
	}
	return below && above && sum.weight < fmin(WINDOWS_PER_STATE, SCATTER_WEIGHT * weights[0]);
}

/* The heaviest step claims all within @reach, then the next, and so on. False if there are too many. */
static bool claim_steps(struct pstate_rows *states, const struct step *tally, int reach, guint most, bool measured)
{
	g_autofree struct step *steps = g_memdup2(tally, NR_STEPS * sizeof(*tally));
	double weights[KWATT_MAX_PSTATES];

	for (states->count = 0;; states->count++) {
		struct step sum = {};
		int heaviest = 0;

		for (int s = 1; s < NR_STEPS; s++)
			heaviest = steps[s].weight > steps[heaviest].weight ? s : heaviest;
		if (!steps[heaviest].weight)
			return true;
		for (int s = MAX(heaviest - reach, 0); s < MIN(heaviest + reach + 1, NR_STEPS); s++) {
			sum.weight += steps[s].weight;
			sum.weighted_khz += steps[s].weighted_khz;
			steps[s] = (struct step){};
		}
		/* What was only ever passed through is left to interpolation. */
		if ((sum.weight < 0.99 && states->count) || is_scatter(states, weights, sum) ||
		    (measured && is_passed_through(states, weights, sum))) {
			states->count--;
			continue;
		}
		if (states->count == most)
			return false;
		weights[states->count] = sum.weight;
		states->khz[states->count] = rint(sum.weighted_khz / sum.weight);
	}
}

static void choose_frequencies(struct pstate_rows *states, const struct trace *trace,
			       const guint32 *rows, size_t count)
{
	g_autofree struct step *tally = g_new0(struct step, NR_STEPS);
	double total = 0, last_khz = 0;
	int step = 0;

	for (size_t i = 0; i < count; i++) {
		double khz = trace_khz(trace, rows[i]), share = trace_share(trace, rows[i]);

		if (khz < 1)
			continue;
		step = khz == last_khz ? step : log(khz) * STEPS_PER_E;
		last_khz = khz;
		tally[step].weight += share;
		tally[step].weighted_khz += share * khz;
		total += share;
	}
	for (int reach = NARROWEST_STEPS;
	     !claim_steps(states, tally, reach,
			  CLAMP(total / WINDOWS_PER_STATE, FEW_STATES, KWATT_MAX_PSTATES), trace->share);)
		reach += reach / 2;
	qsort(states->khz, states->count, sizeof(double), compare_doubles);
}

/* An unknown frequency, 0, goes to the top. */
guint pstate_nearest(const struct pstate_rows *states, double khz)
{
	guint s = 0;

	while (s + 1 < states->count && (!khz || 2 * khz > states->khz[s] + states->khz[s + 1]))
		s++;
	return s;
}

/* The caller frees @states->rows. With no frequencies, there is one state at 0 kHz. */
void pstate_rows_find(struct pstate_rows *states, const struct trace *trace, const guint32 *rows,
		      size_t count, bool by_frequency)
{
	g_autofree guint32 *nearest = g_new0(guint32, count + 1);

	*states = (struct pstate_rows){};
	if (trace->khz && by_frequency)
		choose_frequencies(states, trace, rows, count);
	states->count = MAX(states->count, 1);

	for (size_t i = 0; states->count > 1 && i < count; i++)
		nearest[i] = pstate_nearest(states, trace_khz(trace, rows[i]));
	states->rows = sort_by_group(rows, nearest, count, states->count, states->starts);
}
