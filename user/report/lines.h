/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_LINES_H
#define KWATT_LINES_H

#include "kernel/accounts.h"

enum grouping { BY_CGROUP, BY_PROCESS, BY_COMMAND, BY_USER, NR_GROUPINGS };

extern const char *const grouping_names[NR_GROUPINGS + 1];

/* One line of kwatt top. */
struct line {
	char *title;
	double joules;
	const struct account *account;	/* one of those in it */
};

GArray *lines_of(const struct accounts *growth, enum grouping grouping);
void lines_sort_by_name(GArray *lines, guint count);
char *user_name(guint uid);

#endif /* KWATT_LINES_H */
