/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_DISK_H
#define KWATT_DISK_H

#include "core/reason.h"

#ifdef CONFIG_BLOCK
/* These need the meter's lock. @totals is indexed by enum kwatt_os_counter. */
int kwatt_disk_open(struct kwatt_reason *why);
void kwatt_disk_close(void);
void kwatt_disk_read(u64 *totals);
#else
static inline int kwatt_disk_open(struct kwatt_reason *why)
{
	return kwatt_refuse(why, -ENOENT, "disk counters need CONFIG_BLOCK");
}

static inline void kwatt_disk_close(void) {}
static inline void kwatt_disk_read(u64 *totals) {}
#endif

#endif /* KWATT_DISK_H */
