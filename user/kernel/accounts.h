/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_USER_ACCOUNTS_H
#define KWATT_USER_ACCOUNTS_H

#include "kernel/link.h"

#define KWATT_SYSFS "/sys/devices/platform/kwatt"

struct account {
	guint64 id;
	char *path;	/* or a process's name. It is text: a control code, a stray byte or a percent sign is %XX */
	double joules;	/* its own, and that of its children which have been removed */
	double idle_joules;
	guint pid, uid;
};

/* Since attribution was turned on. The shared, other and cgroups' joules add up to @joules. */
typedef struct accounts {
	double window_end_s;	/* of the last window, on CLOCK_MONOTONIC */
	double seconds;
	double joules;
	double shared_joules;
	double other_joules;
	GArray *cgroups;
	GArray *processes;	/* the cgroups' joules again, but for those that found no room */
	GArray *ended;		/* cgroups that were lately removed */
} Accounts;

[[nodiscard]]
bool accounts_hold(struct link *link, bool with_processes, GError **error);
[[nodiscard]]
struct accounts *accounts_read(struct link *link, GError **error);
struct accounts *accounts_since(const struct accounts *now, const struct accounts *before);
void accounts_free(struct accounts *accounts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Accounts, accounts_free)

bool cgroup_to_parent(char *path);

#endif /* KWATT_USER_ACCOUNTS_H */
