/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_ACCOUNTS_H
#define KWATT_ACCOUNTS_H

#include "core/reason.h"

/* The machine's energy since attribution began, and the parts of it that no cgroup has. */
struct kwatt_account_totals {
	u64 ns;
	u64 uj;
	u64 shared_uj;
	u64 other_uj;
};

/* The accounts at one moment. It holds a reference to each cgroup. */
struct kwatt_account_list {
	struct kwatt_account_totals totals;
	u64 window_end_ns;	/* of the last window, on CLOCK_MONOTONIC */
	struct kwatt_ended *ended;
	struct kwatt_process_line *processes;
	u32 nr_processes;
	u32 count;
	struct kwatt_account_line {
		struct cgroup *cgroup;
		u64 uj;
		u64 idle_uj;
	} lines[];
};

#ifdef CONFIG_CGROUPS
/* Attribution is on while anyone holds it. All of these sleep. */
int kwatt_accounts_hold(struct kwatt_reason *why);
void kwatt_accounts_release(void);
/* The same for processes, by one who holds attribution. */
int kwatt_accounts_hold_processes(void);
void kwatt_accounts_release_processes(void);
struct kwatt_account_list *kwatt_accounts_list(bool up_to_now, bool with_processes);
void kwatt_account_list_free(struct kwatt_account_list *list);
#else
static inline int kwatt_accounts_hold(struct kwatt_reason *why)
{
	return kwatt_refuse(why, -EOPNOTSUPP, "attribution needs CONFIG_CGROUPS");
}

static inline void kwatt_accounts_release(void) {}
static inline int kwatt_accounts_hold_processes(void) { return 0; }
static inline void kwatt_accounts_release_processes(void) {}
#endif

#endif /* KWATT_ACCOUNTS_H */
