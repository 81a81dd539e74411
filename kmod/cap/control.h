/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_CONTROL_H
#define KWATT_CONTROL_H

#include <kwatt/portable.h>

#define KWATT_MAX_STEPS		16
/* In place of a step: the lowest, with no load. */
#define KWATT_NO_LOAD		KWATT_MAX_STEPS
#define KWATT_HISTORY_SLOTS	64
/* A fifth of the time is always left, so that the machine stays usable. */
#define KWATT_MAX_IDLE_PPM	800000

struct kwatt_decision {
	u32 step;		/* of frequency, from the lowest */
	u32 idle_ppm;
};

/* What the machine has done, as each update finds it. */
struct kwatt_observation {
	s64 ns;
	s64 energy_uj;		/* a running total */
	s64 idled_ns;		/* by force, since the last update */
};

struct kwatt_control {
	/* The caller sets these. */
	s64 (*predict_uw)(u32 step);	/* for the present load, or an error */
	u32 nr_steps;
	s64 budget_uw;		/* the cap less its guard band */
	s64 window_ns;		/* over which the mean must keep to it */
	s64 dwell_ns;		/* the least time from lowering the step to raising it */

	struct kwatt_decision decision;
	struct kwatt_observation last;
	s64 lowered_ns;
	s64 over_ns;		/* when the load last did not fit the budget; 0 if that is long ago */

	/* The load. Its demand is what its recent peak would draw at each step. */
	s64 demand_uw[KWATT_MAX_STEPS];
	s64 idle_uw;
	s64 unstoppable_uw;	/* what it draws above idle even in forced idle time */
	s64 peak_ns;		/* when it was last at that peak; 0 to predict it afresh */
	s64 active_ns;		/* and last near it */
	s64 paused_ns;		/* and last well under it */
	bool steady;
	s64 duty_ppm;		/* its recent mean over its peak, above idle */
	s64 duty_ns;		/* how long that mean is over */

	/* The budget that went unspent in each slot of the last window, and their sum. */
	s64 unspent_nj[KWATT_HISTORY_SLOTS];
	s64 slack_nj;
	u64 slot;
};

int kwatt_control_update(struct kwatt_control *c, struct kwatt_observation now);
void kwatt_control_forget(struct kwatt_control *c);
s64 kwatt_control_mean_uw(const struct kwatt_control *c);
struct kwatt_decision kwatt_control_fit(const s64 *uw, u32 nr_steps, s64 idle_uw, s64 allowed_uw);

/* The load has fitted with no limit for a while. */
static inline bool kwatt_control_rests(const struct kwatt_control *c)
{
	return !c->over_ns;
}

#endif /* KWATT_CONTROL_H */
