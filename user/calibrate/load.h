/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_LOAD_H
#define KWATT_LOAD_H

#include <sched.h>

#include "group.h"

#define LOAD_PROGRAM "stress-ng"

enum load_kind {
	LOAD_IDLE, LOAD_INTEGER, LOAD_FLOAT, LOAD_BURSTS, LOAD_STREAM, LOAD_CACHE, LOAD_PAGES, LOAD_DISK_WRITE,
	LOAD_DISK_RANDOM, LOAD_TCP, LOAD_UDP, LOAD_MIXED, NR_LOAD_KINDS
};

struct load {
	enum load_kind kind;
	guint busy_pct;		/* for the kinds that compute */
	cpu_set_t cpus;
};

const char *load_name(const struct load *load);
[[nodiscard]]
struct group *load_start(const struct load *load, const char *temporary_directory, GError **error);

#endif /* KWATT_LOAD_H */
