/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_USAGE_H
#define KWATT_USAGE_H

#include <linux/cgroup.h>

#include "core/reason.h"

#define KWATT_USAGE_BITS	11
/* Three quarters full, a search is still short. */
#define KWATT_USAGE_ENTRIES	(3 << (KWATT_USAGE_BITS - 2))

/* What one cgroup did on one CPU: its busy time, and the energy of the part of that which was measured. */
struct kwatt_usage {
	struct cgroup *cgroup;	/* with a reference */
	u64 ns;
	u64 measured_ns;
	u64 measured_kfj;
};

/* One CPU's usage in a window. */
struct kwatt_usage_table {
	struct kwatt_usage idle;	/* the idle task's */
	struct kwatt_usage other;	/* what found no room */
	u32 count;
	u16 used[KWATT_USAGE_ENTRIES];
	struct kwatt_usage entries[1 << KWATT_USAGE_BITS];
};

/* The caller serialises these. */
int kwatt_usage_start(struct kwatt_reason *why);
void kwatt_usage_stop(void);
const struct kwatt_usage_table *kwatt_usage_peek(int cpu, u32 *count);
struct kwatt_usage_table *kwatt_usage_take(int cpu);
void kwatt_usage_clear(struct kwatt_usage_table *table);

#endif /* KWATT_USAGE_H */
