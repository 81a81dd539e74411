// SPDX-License-Identifier: GPL-2.0-only
/* The simulated machine's true power, as an hwmon chip. */

#include <linux/hwmon.h>

#include "rig.h"

static umode_t is_visible(const void *data, enum hwmon_sensor_types type, u32 attr, int channel)
{
	return 0444;
}

static int read_value(struct device *dev, enum hwmon_sensor_types type, u32 attr, int channel,
		      long *value)
{
	*value = type == hwmon_power ? rig_power_uw() : rig_energy_uj();
	return 0;
}

static const struct hwmon_ops ops = { .is_visible = is_visible, .read = read_value };

static const struct hwmon_channel_info *channels[] = {
	HWMON_CHANNEL_INFO(power, HWMON_P_INPUT),
	HWMON_CHANNEL_INFO(energy, HWMON_E_INPUT),
	NULL
};

static const struct hwmon_chip_info chip = { .ops = &ops, .info = channels };

struct device *rig_meter_register(struct device *parent)
{
	return hwmon_device_register_with_info(parent, "kwatt_rig", NULL, &chip, NULL);
}
