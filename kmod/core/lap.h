/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_LAP_H
#define KWATT_LAP_H

#include "core/reason.h"

/* What happened since a stopwatch's last lap. */
struct kwatt_lap {
	u64 length_ns;
	u64 uj;
	/* These are 0 if the lap was long, or the model or the CPUs changed meanwhile. */
	u64 busy_ns;		/* of all CPUs */
	u64 dynamic_uj;		/* the part above idle */
	u64 slopes_uj;		/* the same by the slopes, as kwatt_energy counts it */
};

struct kwatt_stopwatch;

/* It sleeps. *@watch is NULL at first, and in the end is the caller's to kvfree(). */
int kwatt_lap(struct kwatt_stopwatch **watch, struct kwatt_lap *lap, struct kwatt_reason *why);

#endif /* KWATT_LAP_H */
