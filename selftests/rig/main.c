// SPDX-License-Identifier: GPL-2.0-only
/*
 * The hardware that a guest lacks: cpufreq and cpuidle drivers, a PMU and power meters.
 * kwatt sees them only through the kernel's ordinary interfaces.
 */

#include <linux/module.h>

#include "rig.h"

static const struct {
	int (*init)(void);
	void (*exit)(void);
} parts[] = {
	{ rig_machine_init, rig_machine_exit },
	{ rig_steal_init, rig_steal_exit },
	{ rig_cpufreq_init, rig_cpufreq_exit },
	{ rig_cpuidle_init, rig_cpuidle_exit },
	{ rig_pmu_init, rig_pmu_exit },
	{ rig_meter_init, rig_meter_exit },
};

static void exit_parts(int count)
{
	while (count--)
		parts[count].exit();
}

static int __init rig_init(void)
{
	for (int i = 0; i < ARRAY_SIZE(parts); i++) {
		int err = parts[i].init();

		if (err) {
			exit_parts(i);
			return err;
		}
	}
	return 0;
}

static void __exit rig_exit(void)
{
	exit_parts(ARRAY_SIZE(parts));
}

module_init(rig_init);
module_exit(rig_exit);

MODULE_DESCRIPTION("Simulated cpufreq, PMU and power meter for testing kwatt");
MODULE_LICENSE("GPL");
