/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_NET_H
#define KWATT_NET_H

#include <linux/types.h>

/* These need the meter's lock. @totals is indexed by enum kwatt_os_counter. */
void kwatt_net_open(void);
void kwatt_net_close(void);
void kwatt_net_read(u64 *totals);

#endif /* KWATT_NET_H */
