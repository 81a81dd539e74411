/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_CGROUP_H
#define KWATT_CGROUP_H

#include "fail.h"

/* A cgroup under our own, so that whatever limits us still limits those in it. */
struct scope {
	char *name;
	char *path;
	int procs;	/* a process that writes 0 here joins */
};

[[nodiscard]]
struct scope *scope_new(GError **error);
void scope_free(struct scope *scope);

#endif /* KWATT_CGROUP_H */
