/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_ENDED_H
#define KWATT_ENDED_H

#include <linux/cgroup.h>
#include <uapi/kwatt_netlink.h>

/* The cgroups that were lately removed, by path. */
struct kwatt_ended {
	u32 count;
	struct kwatt_ended_line {
		u64 at_ns;
		u64 uj;
		char path[KWATT_ENDED_PATH_BYTES];
	} lines[KWATT_MAX_ENDED];
};

void kwatt_ended_add(struct kwatt_ended *ended, struct cgroup *cgroup, u64 uj);
void kwatt_ended_expire(struct kwatt_ended *ended);

#endif /* KWATT_ENDED_H */
