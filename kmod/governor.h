/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_GOVERNOR_H
#define KWATT_GOVERNOR_H

#include "ladder.h"

#define KWATT_HISTORY_SLOTS	128
#define KWATT_FORCED_READINGS	8
/* A fifth of the time is always left, so that the machine stays usable. */
#define KWATT_MAX_IDLE_PPM	800000

struct kwatt_decision {
	u32 rung;
	u32 idle_ppm;
};

struct kwatt_governor {
	/* The caller sets these. */
	const struct kwatt_ladder *ladder;
	s64 budget_uw;		/* the cap less its guard band */
	u64 window_ns;		/* over which the mean must keep to it */

	struct kwatt_decision decision;
	u64 decided_ns;
	s64 power_uw;		/* the reading then */
	u64 lowered_ns;

	/* What the recent peak of the load would draw on each rung. */
	s64 demand_uw[KWATT_MAX_RUNGS];
	s64 idle_uw;
	s64 forced_uw[KWATT_FORCED_READINGS];	/* the latest readings in forced idle time */
	u32 nr_forced;
	u64 peak_ns;		/* when the load was last at that peak */
	u64 active_ns;		/* and last near it */
	u64 paused_ns;		/* and last well under it */
	bool steady;
	s32 duty_ppm;		/* its recent mean over its peak, above idle */
	u64 duty_ns;		/* how long that mean is over */
	u64 pressed_ns;		/* when it last did not fit the budget; 0 if that is long ago */

	/* The budget that went unspent in each slot of the last window, and their sum. */
	s64 spare_nj[KWATT_HISTORY_SLOTS];
	s64 slack_nj;
	u64 slot;
};

/* None of these sleeps. */
int kwatt_governor_step(struct kwatt_governor *g, u64 now_ns, s64 power_uw, u64 idled_ns);
int kwatt_governor_worst_case(const struct kwatt_governor *g, struct kwatt_decision *decision, u64 *wary_uw);
void kwatt_governor_note_forced(struct kwatt_governor *g, s64 power_uw);
void kwatt_governor_forget(struct kwatt_governor *g);
s64 kwatt_governor_mean_uw(const struct kwatt_governor *g);

/* The load has fitted on the top rung for a while. */
static inline bool kwatt_governor_rests(const struct kwatt_governor *g)
{
	return !g->pressed_ns;
}

#endif /* KWATT_GOVERNOR_H */
