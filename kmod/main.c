// SPDX-License-Identifier: GPL-2.0-only
/* kwatt: a software power meter. This file only starts and unwinds the parts. */

#include <linux/module.h>
#include <linux/platform_device.h>
#include <net/genetlink.h>
#include <uapi/kwatt_netlink.h>

#include "attrib/profile.h"
#include "cap/cap.h"
#include "cap/qos.h"
#include "core/meter.h"
#include "core/watch.h"
#include "os/stats.h"
#include "views/views.h"

static struct platform_device *device;

/* Everything that the views stand on. */
static void stop_core(void)
{
	kwatt_profile_exit();
	kwatt_cap_exit();
	kwatt_watch_exit();
	kwatt_qos_exit();
	kwatt_meter_exit();
}

static int __init kwatt_init(void)
{
	int err;

	BUILD_BUG_ON_MSG(BITS_PER_LONG != 64, "kwatt needs a 64-bit kernel");

	err = kwatt_meter_init(&kwatt_os_ops);
	if (err)
		return err;
	kwatt_profile_init();
	kwatt_qos_init();
	kwatt_watch_init();
	device = platform_device_register_simple(KBUILD_MODNAME, PLATFORM_DEVID_NONE, NULL, 0);
	err = PTR_ERR_OR_ZERO(device);
	if (err)
		goto stop;
	err = kwatt_sysfs_init(&device->dev);
	if (err)
		goto unregister_device;
	err = kwatt_hwmon_init(&device->dev) ?: kwatt_powercap_init();
	if (err)
		goto exit_sysfs;
	err = kwatt_pmu_init();
	if (err)
		goto exit_powercap;
	err = kwatt_netlink_init();
	if (!err)
		return 0;

	kwatt_pmu_exit();
exit_powercap:
	kwatt_powercap_exit();
exit_sysfs:
	kwatt_hwmon_exit();
	kwatt_sysfs_exit(&device->dev);
unregister_device:
	platform_device_unregister(device);
stop:
	stop_core();
	return err;
}

static void __exit kwatt_exit(void)
{
	kwatt_netlink_exit();
	kwatt_pmu_exit();
	kwatt_powercap_exit();
	kwatt_hwmon_exit();
	kwatt_sysfs_exit(&device->dev);
	platform_device_unregister(device);
	stop_core();
}

module_init(kwatt_init);
module_exit(kwatt_exit);

MODULE_DESCRIPTION("Power estimates from performance counters");
MODULE_LICENSE("GPL");
MODULE_ALIAS_GENL_FAMILY(KWATT_GENL_NAME);
