/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_CHARGE_H
#define KWATT_CHARGE_H

#include <linux/jump_label.h>

#include "cpu.h"

#define KWATT_TAB_BITS		11
/* Three quarters full, a search is still short. */
#define KWATT_TAB_ENTRIES	(3 << (KWATT_TAB_BITS - 2))

/* What the cgroups ran up on one CPU, in the slopes' femtojoules. Each entry holds a reference. */
struct kwatt_tab {
	u64 total_fj;		/* with what found no room */
	s64 idle_fj;		/* the idle task's, which is no part of the total */
	u32 count;
	u16 used[KWATT_TAB_ENTRIES];
	struct kwatt_charge {
		struct cgroup *cgroup;
		u64 fj;
	} entries[1 << KWATT_TAB_BITS];
};

DECLARE_STATIC_KEY_FALSE(kwatt_charging);

static __always_inline bool kwatt_is_charging(void)
{
	return IS_ENABLED(CONFIG_CGROUPS) && static_branch_unlikely(&kwatt_charging);
}

/* The caller serialises these. */
int kwatt_charge_start(struct kwatt_reason *why);
void kwatt_charge_stop(void);
struct kwatt_tab *kwatt_charge_take(int cpu);
void kwatt_charge_clear(struct kwatt_tab *tab);

/* From the tick, with the counters up to date. */
void kwatt_charge_tick(struct kwatt_cpu *c, u64 now_ns);

#endif /* KWATT_CHARGE_H */
