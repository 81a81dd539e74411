/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_PROCESSES_H
#define KWATT_PROCESSES_H

#include "attrib/usage.h"

struct kwatt_process_line {
	u64 id;		/* never used again for another account */
	u64 uj;
	struct kwatt_process process;
};

struct kwatt_processes;

struct kwatt_processes *kwatt_processes_alloc(void);

/* These need the meter's lock. */
void kwatt_processes_add(struct kwatt_processes *all, const struct kwatt_process *process, u64 uj, bool open);
struct kwatt_process_line *kwatt_processes_list(struct kwatt_processes *all, u32 *count);

#endif /* KWATT_PROCESSES_H */
