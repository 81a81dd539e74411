// SPDX-License-Identifier: GPL-2.0-only
/* kwatt: a software power meter. This file only starts and unwinds the parts. */

#include <linux/module.h>
#include <linux/platform_device.h>
#include <net/genetlink.h>
#include <uapi/kwatt_netlink.h>

#include "hwmon.h"
#include "limit.h"
#include "netlink.h"
#include "sampler.h"
#include "sysfs.h"

static struct platform_device *device;

static int __init kwatt_init(void)
{
	int err;

	BUILD_BUG_ON_MSG(BITS_PER_LONG != 64, "kwatt needs a 64-bit kernel");

	err = kwatt_sampler_init();
	if (err)
		return err;
	device = platform_device_register_simple(KBUILD_MODNAME, PLATFORM_DEVID_NONE, NULL, 0);
	err = PTR_ERR_OR_ZERO(device);
	if (err)
		goto exit_sampler;
	err = kwatt_sysfs_init(&device->dev);
	if (err)
		goto unregister_device;
	err = kwatt_hwmon_init(&device->dev);
	if (err)
		goto exit_sysfs;
	kwatt_limits_init();
	err = kwatt_netlink_init();
	if (err)
		goto exit_limits;
	return 0;

exit_limits:
	kwatt_limits_exit();
	kwatt_hwmon_exit();
exit_sysfs:
	kwatt_sysfs_exit(&device->dev);
unregister_device:
	platform_device_unregister(device);
exit_sampler:
	kwatt_sampler_exit();
	return err;
}

static void __exit kwatt_exit(void)
{
	kwatt_netlink_exit();
	kwatt_limits_exit();
	kwatt_hwmon_exit();
	kwatt_sysfs_exit(&device->dev);
	platform_device_unregister(device);
	kwatt_sampler_exit();
}

module_init(kwatt_init);
module_exit(kwatt_exit);

MODULE_DESCRIPTION("Power estimates from performance counters");
MODULE_LICENSE("GPL");
MODULE_ALIAS_GENL_FAMILY(KWATT_GENL_NAME);
