/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_OS_H
#define KWATT_OS_H

#include <linux/cpumask.h>
#include <uapi/kwatt_image.h>

#include "reason.h"

/* One domain's view of the counters that the kernel keeps anyway. */
struct kwatt_os {
	u64 totals[KWATT_NR_OS_COUNTERS];	/* when the window began */
	u64 milli[KWATT_NR_OS_COUNTERS];	/* the last window's values, in thousandths */
};

/* @wanted has a bit for each enum kwatt_os_counter. All of these need the sampler's lock. */
int kwatt_os_open(u64 wanted, struct kwatt_reason *why);
void kwatt_os_close(u64 wanted);
void kwatt_os_read_machine(u64 wanted);
void kwatt_os_end_window(struct kwatt_os *os, u64 wanted, const struct cpumask *cpus,
			 u32 nr_present, u64 length_ns);
u64 kwatt_os_value_milli(const struct kwatt_os *os, enum kwatt_os_counter counter, u32 util_ppm,
			 u32 window_util_ppm, bool after_window);
bool kwatt_os_lapses(enum kwatt_os_counter counter);

#endif /* KWATT_OS_H */
