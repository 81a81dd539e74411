/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_SYSFS_H
#define KWATT_SYSFS_H

#include <linux/device.h>

int kwatt_sysfs_init(struct device *parent);
void kwatt_sysfs_exit(struct device *parent);

#endif /* KWATT_SYSFS_H */
