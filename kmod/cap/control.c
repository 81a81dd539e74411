// SPDX-License-Identifier: GPL-2.0-only
/*
 * The cap's control law. It chooses a frequency step and a share of forced idle time, so that
 * the mean power over any window keeps to a budget. It needs nothing of the kernel, so that
 * selftests/unit/control.c can run it against a simulated machine.
 *
 * The model predicts what the load would draw at each step, which lets the law go straight
 * to the right one. The metered energy then corrects whatever the predictions get wrong.
 */

#include "cap/control.h"

#define PPM			1000000
#define MS			1000000LL

/* The gains of decide(). Slack is spent soon, so that little goes unused, and debt is paid off gently. */
#define SLACK_GAIN		128
#define DEBT_GAIN		16
/* A debt of this share of the budget is paid off at the step that fits, and not under it. */
#define TOLERATED_DEBT_PPM	10000
/* So much slack shows that the predictions are too high, and allows one step more. */
#define UNDERSPENT_PPM		20000
/* Each pause saves a little, so bursts that never ran into debt would leave this share unspent. */
#define BURST_CREDIT_PPM	10000
/* The most of the budget that the law counts on saving later, to make up for spending now. */
#define RECOVERY_PPM		200000

/* A load is a new one if it is this much higher, or has stayed this much lower for PEAK_HOLD_NS. */
#define RISE_PPM		15000
#define DIP_PPM			30000
#define PEAK_HOLD_NS		(56 * MS)
/* It has paused if it falls to this share of its peak, and is steady after so long with no pause. */
#define PAUSE_PPM		700000
#define STEADY_NS		(250 * MS)
/* A new load is judged as if it had already run this long with no pause. */
#define ASSUMED_STEADY_NS	(16 * MS)
/* The unstoppable power is a moving average over about this many stretches of idle time. */
#define UNSTOPPABLE_MEMORY	16

static s64 share(s64 value, s64 ppm)
{
	return value * ppm / PPM;
}

static s64 energy_nj(s64 uw, s64 ns)
{
	return uw * (ns / 1000) / 1000;
}

static s64 mean_uw(s64 nj, s64 ns)
{
	return nj * 1000 / kwatt_max(ns / 1000, 1);
}

/* As if the last window had spent just its budget. So what a long rest saves cannot pay for a step from idle. */
void kwatt_control_forget(struct kwatt_control *c)
{
	memset(c->unspent_nj, 0, sizeof(c->unspent_nj));
	c->slack_nj = 0;
	c->peak_ns = 0;
	c->over_ns = 0;
	c->unstoppable_uw = 0;
	c->duty_ppm = PPM;
	c->duty_ns = ASSUMED_STEADY_NS;
}

/* Over the last window. */
s64 kwatt_control_mean_uw(const struct kwatt_control *c)
{
	return c->budget_uw - mean_uw(c->slack_nj, c->window_ns);
}

static void account(struct kwatt_control *c, struct kwatt_observation now)
{
	u64 slot = now.ns / (c->window_ns / KWATT_HISTORY_SLOTS);
	s64 elapsed_ns = now.ns - c->last.ns;
	s64 used_uw = mean_uw((now.energy_uj - c->last.energy_uj) * 1000, elapsed_ns);
	s64 unspent_nj = energy_nj(c->budget_uw - used_uw, kwatt_min(elapsed_ns, c->window_ns));

	for (u32 passed = 0; c->slot != slot && passed < KWATT_HISTORY_SLOTS; passed++) {
		c->slack_nj -= c->unspent_nj[++c->slot % KWATT_HISTORY_SLOTS];
		c->unspent_nj[c->slot % KWATT_HISTORY_SLOTS] = 0;
	}
	c->slot = slot;
	c->unspent_nj[slot % KWATT_HISTORY_SLOTS] += unspent_nj;
	c->slack_nj += unspent_nj;

	/* Urgent tasks run on through idle time. What they draw is what the rest of the time does not explain. */
	if (now.idled_ns) {
		s64 running_nj = energy_nj(c->demand_uw[0], elapsed_ns - now.idled_ns);
		s64 uw = mean_uw(energy_nj(used_uw, elapsed_ns) - running_nj, now.idled_ns) - c->idle_uw;

		c->unstoppable_uw += ((c->steady ? uw : 0) - c->unstoppable_uw) / UNSTOPPABLE_MEMORY;
	}
}

static int predict_demand(struct kwatt_control *c)
{
	for (u32 step = 0; step < c->nr_steps && step < KWATT_MAX_STEPS; step++) {
		c->demand_uw[step] = c->predict_uw(step);
		if (c->demand_uw[step] < 0)
			return c->demand_uw[step];
	}
	c->idle_uw = c->predict_uw(KWATT_NO_LOAD);
	return kwatt_min(c->idle_uw, 0);
}

/* @uw and @peak_uw are above idle. */
static void follow_duty(struct kwatt_control *c, s64 uw, s64 peak_uw, s64 elapsed_ns)
{
	s64 ppm = peak_uw > 0 ? kwatt_clamp(uw, 0, peak_uw) * PPM / peak_uw : 0;

	elapsed_ns = kwatt_clamp(elapsed_ns, 0, STEADY_NS);
	c->duty_ns = kwatt_min(c->duty_ns + elapsed_ns, STEADY_NS);
	c->duty_ppm += (ppm - c->duty_ppm) * elapsed_ns / c->duty_ns;
}

/*
 * A limit takes effect a tick or two after the load that called for it. The load is therefore
 * taken at its recent peak, or short bursts would always run unlimited. All steps are predicted
 * only when it changes: at once if it has risen, and else once it has kept off its peak.
 */
static int follow_demand(struct kwatt_control *c, s64 now_ns)
{
	s64 uw = c->predict_uw(c->decision.step), peak_uw = c->demand_uw[c->decision.step];
	bool paused = uw - c->idle_uw < share(peak_uw - c->idle_uw, PAUSE_PPM);
	int err;

	if (uw < 0)
		return uw;
	if (!kwatt_control_rests(c))
		follow_duty(c, uw - c->idle_uw, peak_uw - c->idle_uw, now_ns - c->last.ns);
	if (paused)
		c->paused_ns = now_ns;
	else
		c->active_ns = now_ns;
	c->steady = now_ns - c->paused_ns > STEADY_NS;
	if (c->peak_ns && uw <= peak_uw + share(peak_uw, RISE_PPM)) {
		if (uw >= peak_uw - share(peak_uw, DIP_PPM))
			c->peak_ns = now_ns;
		if (now_ns - (paused ? c->active_ns : c->peak_ns) < PEAK_HOLD_NS)
			return 0;
	}
	err = predict_demand(c);
	c->peak_ns = err ? 0 : now_ns;
	return err;
}

/*
 * The highest step up to which all of @uw fit under @allowed_uw, whatever bumps the model has.
 * If even the lowest does not fit, then
 *
 *	idle time = (uw[0] - allowed) / (uw[0] - idle)
 */
struct kwatt_decision kwatt_control_fit(const s64 *uw, u32 nr_steps, s64 idle_uw, s64 allowed_uw)
{
	struct kwatt_decision decision = { 0, 0 };

	if (uw[0] > allowed_uw)
		decision.idle_ppm = kwatt_min((uw[0] - allowed_uw) * PPM / kwatt_max(uw[0] - idle_uw, 1),
					      KWATT_MAX_IDLE_PPM);
	while (uw[0] <= allowed_uw && decision.step + 1 < nr_steps && uw[decision.step + 1] <= allowed_uw)
		decision.step++;
	return decision;
}

static struct kwatt_decision fit(const struct kwatt_control *c, s64 allowed_uw)
{
	return kwatt_control_fit(c->demand_uw, c->nr_steps, c->idle_uw + kwatt_max(c->unstoppable_uw, 0),
				 kwatt_max(allowed_uw, 0));
}

/* Old savings will leave the window, so what has been spent since must be recoverable before they do. */
static s64 lasting_slack_nj(const struct kwatt_control *c)
{
	s64 recovery_nj = energy_nj(share(c->budget_uw, RECOVERY_PPM), c->window_ns / KWATT_HISTORY_SLOTS);
	s64 nj = c->slack_nj, least_nj = nj;

	for (u32 i = 1; i < KWATT_HISTORY_SLOTS; i++) {
		nj += recovery_nj - c->unspent_nj[(c->slot + i) % KWATT_HISTORY_SLOTS];
		least_nj = kwatt_min(least_nj, nj);
	}
	return least_nj;
}

/*
 * With slack as the budget that the last window left unspent, per second of it:
 *
 *	lasting = fit(idle + (budget - idle) / duty)
 *
 *	decision = fit(budget + DEBT_GAIN * slack)	if the slack is a debt
 *		   fit(budget + SLACK_GAIN * slack)	if not, but from lasting to a step above it
 *
 * The load could keep the lasting step for good, given its pauses. So the decision alternates
 * between the two steps around the budget, in the proportion that spends it, and only a
 * debt takes it lower.
 */
static struct kwatt_decision decide(const struct kwatt_control *c)
{
	s64 saved_uw = mean_uw(lasting_slack_nj(c), c->window_ns);
	/* The credit excuses no debt, or the two allowances together would use up the guard band. */
	s64 debt_uw = -saved_uw - share(c->budget_uw, TOLERATED_DEBT_PPM);
	s64 slack_uw = saved_uw + (c->duty_ppm < PAUSE_PPM ? share(c->budget_uw, BURST_CREDIT_PPM) : 0);
	bool underspent = slack_uw > share(c->budget_uw, UNDERSPENT_PPM);
	struct kwatt_decision lasting, next;

	if (debt_uw > 0)
		return fit(c, c->budget_uw - DEBT_GAIN * debt_uw);
	lasting = fit(c, c->idle_uw + (c->budget_uw - c->idle_uw) * PPM / kwatt_max(c->duty_ppm, 1000));
	next = fit(c, c->budget_uw + SLACK_GAIN * kwatt_max(slack_uw, 0));
	next.step = lasting.idle_ppm ? 0 : kwatt_clamp(next.step, lasting.step, lasting.step + 1 + underspent);
	next.idle_ppm = kwatt_min(next.idle_ppm, lasting.idle_ppm);
	return next;
}

/* Sets the decision, unless a prediction fails. */
int kwatt_control_update(struct kwatt_control *c, struct kwatt_observation now)
{
	struct kwatt_decision next;
	int err;

	if (!kwatt_control_rests(c))
		account(c, now);
	c->decision.step = kwatt_min(c->decision.step, c->nr_steps - 1);
	err = follow_demand(c, now.ns);
	c->last = now;
	if (err)
		return err;

	next = decide(c);
	if (now.ns - c->lowered_ns < c->dwell_ns)
		next.step = kwatt_min(next.step, c->decision.step);
	if (next.step < c->decision.step)
		c->lowered_ns = now.ns;
	c->decision = next;

	if (c->demand_uw[c->nr_steps - 1] > c->budget_uw || next.idle_ppm || next.step + 1 < c->nr_steps)
		c->over_ns = now.ns;
	else if (now.ns - c->over_ns > c->window_ns / 2)
		kwatt_control_forget(c);
	return 0;
}
