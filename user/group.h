/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_GROUP_H
#define KWATT_GROUP_H

#include "fail.h"

/* A command and its descendants, which end when we do, even by SIGKILL. */
typedef struct group {
	GPid keeper;
	int lifeline;
	bool silent;	/* its standard error goes nowhere */
	GPid child;	/* 0 once it has ended */
	int status;	/* and then its wait status */
} Group;

[[nodiscard]]
struct group *group_new(const char *scratch_directory, GError **error);
[[nodiscard]]
bool group_spawn(struct group *group, char **argv, int *output, GError **error);
void group_ask_to_end(struct group *group);
bool group_is_running(struct group *group);
void group_end(struct group *group);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Group, group_end)

#endif /* KWATT_GROUP_H */
