// SPDX-License-Identifier: GPL-2.0-only
/* The simulated machine's power, as an hwmon chip: true, or else late and noisy as a BMC's is. */

#include <linux/hwmon.h>
#include <linux/module.h>
#include <linux/powercap.h>
#include <linux/prandom.h>

#include "rig.h"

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

static const struct hwmon_ops ops = { .is_visible = is_visible, .read = read_value };

static const struct hwmon_channel_info *channels[] = {
	HWMON_CHANNEL_INFO(power, HWMON_P_INPUT),
	HWMON_CHANNEL_INFO(energy, HWMON_E_INPUT),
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

struct device *rig_meter_register(struct device *parent)
{
	return hwmon_device_register_with_info(parent, "kwatt_rig", NULL, &chip, NULL);
}
