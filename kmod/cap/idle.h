/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_IDLE_H
#define KWATT_IDLE_H

#include <linux/sched/isolation.h>

/* CPUs that are set apart for latency's sake get neither idle time nor a ceiling of their own. */
static inline bool kwatt_may_throttle(int cpu)
{
	return housekeeping_cpu(cpu, HK_TYPE_TICK) && housekeeping_cpu(cpu, HK_TYPE_DOMAIN);
}

/* These sleep. The third is for between the first two. */
int kwatt_idle_start(void);
void kwatt_idle_stop(void);
void kwatt_idle_inject(u64 ns);

#endif /* KWATT_IDLE_H */
