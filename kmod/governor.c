// SPDX-License-Identifier: GPL-2.0-only
/*
 * The cap's control law. The model says which rung the load could keep for good.
 * A step takes that one, or the next up if the load fits there under
 *
 *	budget + what the last window left unspent / horizon
 *
 * So it alternates between the two rungs around the budget, in the proportion that
 * spends it, and bursts may use what their pauses save. Only a debt takes it lower.
 * Below the lowest rung, idle time makes up the difference.
 *
 * A limit takes effect a tick or two after the load that called for it. The load is
 * therefore taken at its recent peak, or short bursts would always run unlimited.
 * What a long rest saves is not carried over, so a step from idle is met at once.
 */

#include "fixed.h"
#include "governor.h"

/* As parts of the window: slack is spent soon, so that little goes unused, and debt paid off gently. */
#define SLACK_HORIZONS		128
#define DEBT_HORIZONS		16
#define PEAK_HOLD_NS		(56 * NSEC_PER_MSEC)
/* Each change is a QoS update on every policy, so the limit rises no sooner than this after it fell. */
#define DWELL_NS		(24 * NSEC_PER_MSEC)
#define STEADY_NS		(250 * NSEC_PER_MSEC)
/* A new load is judged as if it had already run this long with no pause. */
#define ASSUMED_STEADY_NS	(16 * NSEC_PER_MSEC)
/* In millionths: a load is another if it is this much higher, or lower. */
#define RISE_PPM		15000
#define DIP_PPM			30000
/* And it has paused if it falls to this share of its peak, above idle. */
#define PAUSE_PPM		700000
/* A debt of this share of a window's budget is paid off on the rung that fits, not under it. */
#define TOLERATED_DEBT_PPM	10000
/* Each pause saves a little, so bursts that never ran into debt would leave this share unspent. */
#define BURST_CREDIT_PPM	10000
/* This share of the budget is what it plans to save, at most, to make up for spending. */
#define RECOVERY_PPM		200000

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
	memset(g->forced_uw, 0, sizeof(g->forced_uw));
	g->duty_ppm = KWATT_PPM;
	g->duty_ns = ASSUMED_STEADY_NS;
}

s64 kwatt_governor_mean_uw(const struct kwatt_governor *g)
{
	return g->budget_uw - mean_uw(g->slack_nj, g->window_ns);
}

void kwatt_governor_note_forced(struct kwatt_governor *g, s64 power_uw)
{
	g->forced_uw[g->nr_forced++ % KWATT_FORCED_READINGS] = power_uw;
}

/* Only what goes on throughout counts: one reading makes much of a brief wake-up. */
static s64 forced_idle_uw(const struct kwatt_governor *g)
{
	s64 least_uw = S64_MAX;

	for (u32 i = 0; i < KWATT_FORCED_READINGS; i++)
		least_uw = min(least_uw, g->forced_uw[i]);
	return max(least_uw, g->idle_uw);
}

/* Books the time since the last step, of which the first @idled_ns were forced idle. */
static void account(struct kwatt_governor *g, u64 now_ns, s64 power_uw, u64 idled_ns)
{
	u64 slot = div64_u64(now_ns, g->window_ns / KWATT_HISTORY_SLOTS);
	u64 elapsed_ns = min(now_ns - g->decided_ns, g->window_ns);
	s64 running_uw, used_nj, spare_nj;

	/* The ticks after idle time are seen only by the last, so a burst may have ended unseen. */
	running_uw = idled_ns ? max(power_uw, (power_uw + g->power_uw) / 2) : power_uw;
	idled_ns = min(idled_ns, elapsed_ns);
	used_nj = energy_nj(forced_idle_uw(g), idled_ns) + energy_nj(running_uw, elapsed_ns - idled_ns);
	spare_nj = energy_nj(g->budget_uw, elapsed_ns) - used_nj;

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

static void follow_duty(struct kwatt_governor *g, s64 uw, s64 peak_uw, u64 elapsed_ns)
{
	s64 ppm = peak_uw > 0 ? kwatt_ratio_ppm(max(uw, 0LL), peak_uw) : 0;

	g->duty_ns = min_t(u64, g->duty_ns + elapsed_ns, STEADY_NS);
	g->duty_ppm += share(ppm - g->duty_ppm, kwatt_ratio_ppm(elapsed_ns, g->duty_ns));
}

/*
 * Predicts every rung only when the load has changed: at once if it has risen, and
 * else once it has kept off its peak. A pause must last by itself to count.
 */
static int follow_demand(struct kwatt_governor *g, u64 now_ns)
{
	s64 uw = kwatt_ladder_predict_uw(g->ladder, g->decision.rung, KWATT_LOAD_PRESENT);
	s64 peak_uw = g->demand_uw[g->decision.rung];
	bool paused = uw - g->idle_uw < share(peak_uw - g->idle_uw, PAUSE_PPM);

	if (uw < 0)
		return uw;
	if (!kwatt_governor_rests(g))
		follow_duty(g, uw - g->idle_uw, peak_uw - g->idle_uw, now_ns - g->decided_ns);
	if (paused)
		g->paused_ns = now_ns;
	else
		g->active_ns = now_ns;
	if (g->peak_ns && uw <= peak_uw + share(peak_uw, RISE_PPM)) {
		if (uw >= peak_uw - share(peak_uw, DIP_PPM))
			g->peak_ns = now_ns;
		if (now_ns - (paused ? g->active_ns : g->peak_ns) < PEAK_HOLD_NS)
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
	return fit(g->ladder, g->demand_uw, forced_idle_uw(g), max(allowed_uw, 0LL));
}

/* Old savings will leave the window, so what has been spent since must be recoverable before they do. */
static s64 lasting_slack_nj(const struct kwatt_governor *g)
{
	s64 recovery_nj = energy_nj(share(g->budget_uw, RECOVERY_PPM), g->window_ns / KWATT_HISTORY_SLOTS);
	s64 nj = g->slack_nj, least_nj = nj;

	for (u32 i = 1; i < KWATT_HISTORY_SLOTS; i++) {
		nj += recovery_nj - g->spare_nj[(g->slot + i) % KWATT_HISTORY_SLOTS];
		least_nj = min(least_nj, nj);
	}
	return least_nj;
}

/* What this load could keep for good, given its pauses. */
static struct kwatt_decision fit_duty(const struct kwatt_governor *g)
{
	return fit_demand(g, g->idle_uw + div_s64((g->budget_uw - g->idle_uw) * KWATT_PPM, max(g->duty_ppm, 1000)));
}

static struct kwatt_decision fit_slack(const struct kwatt_governor *g)
{
	s64 spare_uw = mean_uw(lasting_slack_nj(g), g->window_ns) +
		       (g->duty_ppm < PAUSE_PPM ? share(g->budget_uw, BURST_CREDIT_PPM) : 0);
	s64 debt_uw = -spare_uw - share(g->budget_uw, TOLERATED_DEBT_PPM);
	struct kwatt_decision lasting = fit_duty(g), next;

	if (debt_uw > 0)
		return fit_demand(g, g->budget_uw - DEBT_HORIZONS * debt_uw);
	next = fit_demand(g, g->budget_uw + SLACK_HORIZONS * max(spare_uw, 0LL));
	next.rung = lasting.idle_ppm ? 0 : clamp(next.rung, lasting.rung, lasting.rung + 1);
	next.idle_ppm = min(next.idle_ppm, lasting.idle_ppm);
	return next;
}

static void decide(struct kwatt_governor *g, u64 now_ns, s64 power_uw)
{
	struct kwatt_decision plain = fit_demand(g, g->budget_uw), next = fit_slack(g);

	g->steady = now_ns - g->paused_ns > STEADY_NS;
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

/* Sets the decision, unless there is no reading. */
int kwatt_governor_step(struct kwatt_governor *g, u64 now_ns, s64 power_uw, u64 idled_ns)
{
	int err;

	if (power_uw < 0)
		return power_uw;
	if (!kwatt_governor_rests(g))
		account(g, now_ns, power_uw, idled_ns);
	g->decision.rung = min(g->decision.rung, g->ladder->nr_rungs - 1);
	err = follow_demand(g, now_ns);
	if (!err)
		decide(g, now_ns, power_uw);
	g->decided_ns = now_ns;
	g->power_uw = power_uw;
	return err;
}

/*
 * What is safe with no estimate; it takes one to work that out, so it is done
 * beforehand. Under *@wary_uw, no load could pass the budget just by speeding up.
 */
int kwatt_governor_worst_case(const struct kwatt_governor *g, struct kwatt_decision *decision, u64 *wary_uw)
{
	s64 uw[KWATT_MAX_RUNGS], idle_uw, top_uw;
	int err = predict_rungs(g->ladder, KWATT_LOAD_WORST, uw, &idle_uw);

	if (err)
		return err;
	*decision = fit(g->ladder, uw, idle_uw, g->budget_uw);
	top_uw = uw[g->ladder->nr_rungs - 1];
	*wary_uw = g->budget_uw;
	if (top_uw > max(g->budget_uw, uw[0]) && min(g->budget_uw, uw[0]) > idle_uw)
		*wary_uw = idle_uw + mul_u64_u64_div_u64(g->budget_uw - idle_uw, uw[0] - idle_uw, top_uw - idle_uw);
	return 0;
}
