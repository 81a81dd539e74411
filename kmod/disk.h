/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_DISK_H
#define KWATT_DISK_H

#include "reason.h"

/* These need the sampler's lock. @totals is indexed by enum kwatt_os_counter. */
int kwatt_disk_open(struct kwatt_reason *why);
void kwatt_disk_close(void);
void kwatt_disk_read(u64 *totals);

#endif /* KWATT_DISK_H */
