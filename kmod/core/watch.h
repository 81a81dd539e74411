/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_WATCH_H
#define KWATT_WATCH_H

#include <linux/jiffies.h>

/* Two ticks, so that the second is a whole one under whatever was last decided. */
#define KWATT_WATCH_PERIOD_NS (2ULL * TICK_NSEC)

void kwatt_watch_init(void);
void kwatt_watch_exit(void);

#endif /* KWATT_WATCH_H */
