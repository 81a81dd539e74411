/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_HWMON_H
#define KWATT_HWMON_H

#include <linux/device.h>

/* Calls to these must not overlap. */
int kwatt_hwmon_init(struct device *parent);
void kwatt_hwmon_follow_model(void);
void kwatt_hwmon_exit(void);

#endif /* KWATT_HWMON_H */
