/* SPDX-License-Identifier: GPL-2.0-only */
/* Starting and stopping each way in which the meter shows itself. */
#ifndef KWATT_VIEWS_H
#define KWATT_VIEWS_H

#include <linux/device.h>

int kwatt_sysfs_init(struct device *parent);
void kwatt_sysfs_exit(struct device *parent);
int kwatt_pmu_init(void);
void kwatt_pmu_exit(void);
int kwatt_netlink_init(void);
void kwatt_netlink_exit(void);

/* Calls to these must not overlap. */
int kwatt_hwmon_init(struct device *parent);
void kwatt_hwmon_follow_model(void);
void kwatt_hwmon_exit(void);

#ifdef CONFIG_POWERCAP
int kwatt_powercap_init(void);
void kwatt_powercap_exit(void);
#else
static inline int kwatt_powercap_init(void) { return 0; }
static inline void kwatt_powercap_exit(void) {}
#endif

#endif /* KWATT_VIEWS_H */
