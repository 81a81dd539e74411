// SPDX-License-Identifier: GPL-2.0-only
/*
 * The hardware that a guest lacks: a cpufreq driver, a PMU and a power meter.
 * kwatt sees them only through the kernel's ordinary interfaces.
 */

#include <linux/hwmon.h>
#include <linux/module.h>
#include <linux/platform_device.h>

#include "rig.h"

static struct platform_device *device;
static struct device *meter;

static int __init rig_init(void)
{
	int err;

	err = rig_machine_init();
	if (err)
		return err;
	err = rig_cpufreq_init();
	if (err)
		goto exit_machine;
	err = rig_pmu_init();
	if (err)
		goto exit_cpufreq;
	device = platform_device_register_simple(KBUILD_MODNAME, PLATFORM_DEVID_NONE, NULL, 0);
	err = PTR_ERR_OR_ZERO(device);
	if (err)
		goto exit_pmu;
	meter = rig_meter_register(&device->dev);
	err = PTR_ERR_OR_ZERO(meter);
	if (!err)
		return 0;

	platform_device_unregister(device);
exit_pmu:
	rig_pmu_exit();
exit_cpufreq:
	rig_cpufreq_exit();
exit_machine:
	rig_machine_exit();
	return err;
}

static void __exit rig_exit(void)
{
	hwmon_device_unregister(meter);
	platform_device_unregister(device);
	rig_pmu_exit();
	rig_cpufreq_exit();
	rig_machine_exit();
}

module_init(rig_init);
module_exit(rig_exit);

MODULE_DESCRIPTION("Simulated cpufreq, PMU and power meter for testing kwatt");
MODULE_LICENSE("GPL");
