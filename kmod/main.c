// SPDX-License-Identifier: GPL-2.0-only
/* kwatt: a software power meter. This file only starts and unwinds the parts. */

#include <linux/module.h>
#include <linux/platform_device.h>
#include <net/genetlink.h>
#include <uapi/kwatt_netlink.h>

#include "cap.h"
#include "hwmon.h"
#include "limit.h"
#include "netlink.h"
#include "pmu.h"
#include "powercap.h"
#include "sampler.h"
#include "sysfs.h"
#include "watch.h"

static struct platform_device *device;

static int __init add_device_views(void)
{
	int err;

	device = platform_device_register_simple(KBUILD_MODNAME, PLATFORM_DEVID_NONE, NULL, 0);
	if (IS_ERR(device))
		return PTR_ERR(device);
	err = kwatt_sysfs_init(&device->dev);
	if (err)
		goto unregister_device;
	err = kwatt_hwmon_init(&device->dev);
	if (!err)
		return 0;

	kwatt_sysfs_exit(&device->dev);
unregister_device:
	platform_device_unregister(device);
	return err;
}

static void remove_device_views(void)
{
	kwatt_hwmon_exit();
	kwatt_sysfs_exit(&device->dev);
	platform_device_unregister(device);
}

/* Everything that the views stand on. */
static void stop_core(void)
{
	kwatt_cap_exit();
	kwatt_watch_exit();
	kwatt_limits_exit();
	kwatt_sampler_exit();
}

static int __init kwatt_init(void)
{
	int err;

	BUILD_BUG_ON_MSG(BITS_PER_LONG != 64, "kwatt needs a 64-bit kernel");

	err = kwatt_sampler_init();
	if (err)
		return err;
	kwatt_limits_init();
	kwatt_watch_init();
	err = add_device_views();
	if (err)
		goto stop;
	err = kwatt_powercap_init();
	if (err)
		goto remove_device;
	err = kwatt_pmu_init();
	if (err)
		goto exit_powercap;
	err = kwatt_netlink_init();
	if (!err)
		return 0;

	kwatt_pmu_exit();
exit_powercap:
	kwatt_powercap_exit();
remove_device:
	remove_device_views();
stop:
	stop_core();
	return err;
}

static void __exit kwatt_exit(void)
{
	kwatt_netlink_exit();
	kwatt_pmu_exit();
	kwatt_powercap_exit();
	remove_device_views();
	stop_core();
}

module_init(kwatt_init);
module_exit(kwatt_exit);

MODULE_DESCRIPTION("Power estimates from performance counters");
MODULE_LICENSE("GPL");
MODULE_ALIAS_GENL_FAMILY(KWATT_GENL_NAME);
