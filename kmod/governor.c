// SPDX-License-Identifier: GPL-2.0-only
/*
 * The cap's control law. Each step takes the highest rung on which the load fits
 *
 *	allowed = budget + what the last window left unspent / horizon
 *
 * So a steady load alternates between the two rungs around the budget, in the
 * proportion that spends it, and bursts may use what their pauses save. Below the
 * lowest rung, idle time makes up the difference.
 *
 * A limit takes effect a tick or two after the load that called for it. The load is
 * therefore taken at its recent peak, or short bursts would always run unlimited.
 * What a long rest saves is not carried over, so a step from idle is met at once.
 */

#include <uapi/kwatt_image.h>

#include "governor.h"

#define HORIZONS_IN_WINDOW	16
#define PEAK_HOLD_NS		(56 * NSEC_PER_MSEC)
/* Each change is a QoS update on every policy, so the limit rises no sooner than this after it fell. */
#define DWELL_NS		(24 * NSEC_PER_MSEC)
#define STEADY_NS		(250 * NSEC_PER_MSEC)
/* In millionths: a load is another if it is this much higher, or lower. */
#define RISE_PPM		15000
#define DIP_PPM			30000
/* A debt of this share of a window's budget is paid off on the rung that fits, not under it. */
#define TOLERATED_DEBT_PPM	10000

static s64 share(s64 value, u32 ppm)
{
	return div_s64(value * ppm, KWATT_PPM);
}

static s64 energy_nj(s64 uw, u64 ns)
{
	return div_s64(uw * (s64)div_u64(ns, NSEC_PER_USEC), 1000);
}

static s64 mean_uw(s64 nj, u64 ns)
{
	return div64_s64(nj * 1000, div_u64(ns, NSEC_PER_USEC) ?: 1);
}

/* As if the last window had spent just its budget. */
void kwatt_governor_forget(struct kwatt_governor *g)
{
	memset(g->spare_nj, 0, sizeof(g->spare_nj));
	g->slack_nj = 0;
	g->peak_ns = 0;
	g->pressed_ns = 0;
	g->trimmed_ns = 0;
	g->trim_ppm = KWATT_PPM;
}

s64 kwatt_governor_mean_uw(const struct kwatt_governor *g)
{
	return g->budget_uw - mean_uw(g->slack_nj, g->window_ns);
}

/* Ticks miss what falls between them, and some inputs show only in windows. It never trims down. */
static void follow_windows(struct kwatt_governor *g, u64 now_ns)
{
	struct kwatt_reading energy;

	if ((g->trimmed_ns && now_ns - g->trimmed_ns < STEADY_NS) || kwatt_read_energy(KWATT_MACHINE, &energy))
		return;
	if (g->trimmed_ns && g->seen_nj) {
		u64 ppm = mul_u64_u64_div_u64(energy.value - g->trimmed_uj, 1000ULL * KWATT_PPM, g->seen_nj);

		g->trim_ppm = clamp_t(u64, (3ULL * g->trim_ppm + ppm) / 4, KWATT_PPM, 2 * KWATT_PPM);
	}
	g->trimmed_ns = now_ns;
	g->trimmed_uj = energy.value;
	g->seen_nj = 0;
}

/* Books the time since the last step, of which the first @idled_ns were forced idle. */
static void account(struct kwatt_governor *g, u64 now_ns, s64 power_uw, u64 idled_ns)
{
	u64 slot = div64_u64(now_ns, g->window_ns / KWATT_HISTORY_SLOTS);
	u64 elapsed_ns = min(now_ns - g->decided_ns, g->window_ns);
	s64 used_nj, spare_nj;

	idled_ns = min(idled_ns, elapsed_ns);
	used_nj = energy_nj(g->idle_uw, idled_ns) + energy_nj(power_uw, elapsed_ns - idled_ns);
	spare_nj = energy_nj(g->budget_uw, elapsed_ns) - mul_u64_u32_div(used_nj, g->trim_ppm, KWATT_PPM);
	g->seen_nj += used_nj;

	for (u32 passed = 0; g->slot != slot && passed < KWATT_HISTORY_SLOTS; passed++) {
		g->slack_nj -= g->spare_nj[++g->slot % KWATT_HISTORY_SLOTS];
		g->spare_nj[g->slot % KWATT_HISTORY_SLOTS] = 0;
	}
	g->slot = slot;
	g->spare_nj[slot % KWATT_HISTORY_SLOTS] += spare_nj;
	g->slack_nj += spare_nj;
}

static int predict_rungs(const struct kwatt_ladder *ladder, enum kwatt_load load, s64 *uw, s64 *idle_uw)
{
	for (u32 rung = 0; rung < ladder->nr_rungs; rung++) {
		uw[rung] = kwatt_ladder_predict_uw(ladder, rung, load);
		if (uw[rung] < 0)
			return uw[rung];
	}
	*idle_uw = kwatt_ladder_predict_uw(ladder, 0, KWATT_LOAD_NONE);
	return min_t(s64, *idle_uw, 0);
}

/* Predicts every rung only when the load has changed. */
static int follow_demand(struct kwatt_governor *g, u64 now_ns)
{
	s64 uw = kwatt_ladder_predict_uw(g->ladder, g->decision.rung, KWATT_LOAD_PRESENT);
	s64 peak_uw = g->demand_uw[g->decision.rung];

	if (uw < 0)
		return uw;
	if (g->peak_ns && uw <= peak_uw + share(peak_uw, RISE_PPM)) {
		if (uw >= peak_uw - share(peak_uw, DIP_PPM)) {
			g->peak_ns = now_ns;
			return 0;
		}
		g->dip_ns = now_ns;
		if (now_ns - g->peak_ns < PEAK_HOLD_NS)
			return 0;
	}
	g->peak_ns = now_ns;
	return predict_rungs(g->ladder, KWATT_LOAD_PRESENT, g->demand_uw, &g->idle_uw);
}

/* No rung under the chosen one is over @allowed_uw either, whatever bumps the model has. */
static struct kwatt_decision fit(const struct kwatt_ladder *ladder, const s64 *uw, s64 idle_uw, s64 allowed_uw)
{
	struct kwatt_decision decision = {};

	if (uw[0] > allowed_uw)
		decision.idle_ppm = min_t(u64, KWATT_MAX_IDLE_PPM,
					  div64_u64((uw[0] - allowed_uw) * KWATT_PPM, max(uw[0] - idle_uw, 1LL)));
	while (!decision.idle_ppm && decision.rung + 1 < ladder->nr_rungs && uw[decision.rung + 1] <= allowed_uw)
		decision.rung++;
	return decision;
}

static struct kwatt_decision fit_demand(const struct kwatt_governor *g, s64 allowed_uw)
{
	return fit(g->ladder, g->demand_uw, g->idle_uw, div_s64(allowed_uw * KWATT_PPM, g->trim_ppm));
}

static void decide(struct kwatt_governor *g, u64 now_ns, s64 power_uw)
{
	s64 debt_nj = energy_nj(share(g->budget_uw, TOLERATED_DEBT_PPM), g->window_ns);
	s64 slack_nj = g->slack_nj > 0 ? g->slack_nj : min(g->slack_nj + debt_nj, 0LL);
	struct kwatt_decision plain = fit_demand(g, g->budget_uw), next;

	next = fit_demand(g, max(g->budget_uw + mean_uw(slack_nj, g->window_ns / HORIZONS_IN_WINDOW), 0LL));
	if (now_ns - g->dip_ns > STEADY_NS)
		next.rung = min(next.rung, plain.idle_ppm ? 0 : plain.rung + 1);
	if (now_ns - g->lowered_ns < DWELL_NS)
		next.rung = min(next.rung, g->decision.rung);
	if (next.rung < g->decision.rung)
		g->lowered_ns = now_ns;
	g->decision = next;

	if (power_uw > g->budget_uw || next.idle_ppm || min(plain.rung, next.rung) + 1 < g->ladder->nr_rungs)
		g->pressed_ns = now_ns;
	else if (now_ns - g->pressed_ns > g->window_ns / 2)
		kwatt_governor_forget(g);
}

/* Sets the decision, unless the estimate is lost. */
int kwatt_governor_step(struct kwatt_governor *g, u64 now_ns, s64 power_uw, u64 idled_ns)
{
	int err;

	if (power_uw < 0)
		return power_uw;
	if (!kwatt_governor_rests(g)) {
		account(g, now_ns, power_uw, idled_ns);
		follow_windows(g, now_ns);
	}
	g->decided_ns = now_ns;
	g->decision.rung = min(g->decision.rung, g->ladder->nr_rungs - 1);
	err = follow_demand(g, now_ns);
	if (!err)
		decide(g, now_ns, power_uw);
	return err;
}

/* What is safe with no estimate. It takes one to work that out, so it is done beforehand. */
int kwatt_governor_worst_case(const struct kwatt_governor *g, struct kwatt_decision *decision)
{
	s64 uw[KWATT_MAX_RUNGS], idle_uw;
	int err = predict_rungs(g->ladder, KWATT_LOAD_WORST, uw, &idle_uw);

	if (!err)
		*decision = fit(g->ladder, uw, idle_uw, g->budget_uw);
	return err;
}
