/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_USAGE_H
#define KWATT_USAGE_H

#include <linux/cgroup.h>

#include "core/reason.h"

#define KWATT_USAGE_BITS	11
/* Three quarters full, a search is still short. */
#define KWATT_USAGE_ENTRIES	(3 << (KWATT_USAGE_BITS - 2))

/* The rest of a table is kept for cgroups as a whole. */
#define KWATT_USAGE_PROCESSES	(KWATT_USAGE_ENTRIES - 256)

/* One program in one process: after an exec it is another. */
struct kwatt_process {
	u64 birth;	/* tells it from earlier owners of its PID. 0 for no process */
	u32 pid;
	u32 uid;
	char name[TASK_COMM_LEN];
};

/* What one cgroup, or one process in it, did on one CPU: its busy time, and the energy of the part that was measured. */
struct kwatt_usage {
	struct cgroup *cgroup;	/* with a reference */
	u64 ns;
	u64 measured_ns;
	u64 measured_kfj;
	struct kwatt_process process;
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
void kwatt_usage_tell_processes(bool apart);
const struct kwatt_usage_table *kwatt_usage_peek(int cpu, u32 *count);
struct kwatt_usage_table *kwatt_usage_take(int cpu);
void kwatt_usage_clear(struct kwatt_usage_table *table);

#endif /* KWATT_USAGE_H */
