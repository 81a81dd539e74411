// SPDX-License-Identifier: GPL-2.0-only
/* The simulated machine's power, as an hwmon chip: true, or else late and noisy as a BMC's is. */

#include <linux/hwmon.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/powercap.h>
#include <linux/prandom.h>

#include "rig.h"

static char *sensors = "rig";
module_param(sensors, charp, 0444);
MODULE_PARM_DESC(sensors, "rig for this chip, or else those of a laptop, server or board");

static unsigned int lag_ms;
module_param(lag_ms, uint, 0444);
MODULE_PARM_DESC(lag_ms, "Show only power, this late (100 to 10000), with noise");

static unsigned int noise_ppm = 20000;
module_param(noise_ppm, uint, 0644);
MODULE_PARM_DESC(noise_ppm, "The most that a late reading is off; it is drawn anew every 200 ms");

static u64 late_power_uw(void)
{
	struct rnd_state random;

	prandom_seed_state(&random, ktime_get_ns() / (200 * NSEC_PER_MSEC) * 0x9e3779b97f4a7c15ULL);
	return rig_past_power_uw(lag_ms) *
	       (1000000 - noise_ppm + prandom_u32_state(&random) % (2 * noise_ppm + 1)) / 1000000;
}

static umode_t is_visible(const void *data, enum hwmon_sensor_types type, u32 attr, int channel)
{
	return lag_ms && type == hwmon_energy ? 0 : 0444;
}

static int read_value(struct device *dev, enum hwmon_sensor_types type, u32 attr, int channel,
		      long *value)
{
	if (type == hwmon_energy)
		*value = rig_energy_uj();
	else
		*value = lag_ms ? late_power_uw() : rig_power_uw();
	return 0;
}

static int read_label(struct device *dev, enum hwmon_sensor_types type, u32 attr, int channel, const char **label)
{
	*label = "Total System Power";
	return 0;
}

static const struct hwmon_ops ops = { .is_visible = is_visible, .read = read_value, .read_string = read_label };

static const struct hwmon_channel_info *channels[] = {
	HWMON_CHANNEL_INFO(power, HWMON_P_INPUT | HWMON_P_LABEL),
	HWMON_CHANNEL_INFO(energy, HWMON_E_INPUT | HWMON_E_LABEL),
	NULL
};

static const struct hwmon_chip_info chip = { .ops = &ops, .info = channels };

#ifdef CONFIG_POWERCAP
static struct powercap_control_type *rapl;

static int set_rapl(const char *value, const struct kernel_param *param)
{
	if (rapl)
		powercap_unregister_control_type(rapl);
	rapl = value[0] == '1' ? powercap_register_control_type(NULL, "intel-rapl", NULL) : NULL;
	return PTR_ERR_OR_ZERO(rapl);
}

static const struct kernel_param_ops rapl_ops = { .set = set_rapl };
module_param_cb(rapl, &rapl_ops, NULL, 0200);
MODULE_PARM_DESC(rapl, "Write 1 to take the name intel-rapl, as the real driver does, and 0 before removal");
#endif

static struct platform_device *device;

static int add_sensors(struct device *parent)
{
	if (!strcmp(sensors, "laptop"))
		return rig_add_laptop_sensors(parent);
	if (!strcmp(sensors, "server"))
		return rig_add_server_sensors(parent);
	if (!strcmp(sensors, "board"))
		return rig_add_board_sensors(parent);
	return PTR_ERR_OR_ZERO(devm_hwmon_device_register_with_info(parent, "kwatt_rig", NULL, &chip, NULL));
}

int rig_meter_init(void)
{
	int err;

	device = platform_device_register_simple(KBUILD_MODNAME, PLATFORM_DEVID_NONE, NULL, 0);
	if (IS_ERR(device))
		return PTR_ERR(device);
	err = devres_open_group(&device->dev, &device, GFP_KERNEL) ? add_sensors(&device->dev) : -ENOMEM;
	if (err)
		rig_meter_exit();
	return err;
}

void rig_meter_exit(void)
{
	devres_release_group(&device->dev, &device);
	platform_device_unregister(device);
}
