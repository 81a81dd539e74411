// SPDX-License-Identifier: GPL-2.0-only
/* The sensors of real machines, under their drivers' names. Most of them are no meter for the machine. */

#include <linux/hwmon.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/power_supply.h>
#include <linux/powercap.h>

#include "rig.h"

#define RAIL_MV		5080
#define STEP_MA		8
#define RAPL_RANGE_UJ	262143328850ULL

static unsigned int bmc_ms[2] = { 30000, 60000 };
module_param_array(bmc_ms, uint, NULL, 0444);
MODULE_PARM_DESC(bmc_ms, "How long the server's BMC averages, and how often it updates");

static bool unplugged;
module_param(unplugged, bool, 0644);
MODULE_PARM_DESC(unplugged, "The laptop runs on its battery");

static long bmc_uw;

static umode_t is_visible(const void *data, enum hwmon_sensor_types type, u32 attr, int channel)
{
	return 0444;
}

/* A fan speeds up with the load, and so follows it too. */
static int read_fan(struct device *dev, enum hwmon_sensor_types type, u32 attr, int channel, long *value)
{
	*value = 200000 + rig_power_uw() / 40;
	return 0;
}

static int read_core(struct device *dev, enum hwmon_sensor_types type, u32 attr, int channel, long *value)
{
	*value = rig_energy_uj() / (2 * nr_cpu_ids);
	return 0;
}

static int read_bmc(struct device *dev, enum hwmon_sensor_types type, u32 attr, int channel, long *value)
{
	*value = attr == hwmon_power_average ? READ_ONCE(bmc_uw) : bmc_ms[0];
	return 0;
}

/* The second rail feeds the board, the first its CPUs, and the third the rest. */
static int read_rail(struct device *dev, enum hwmon_sensor_types type, u32 attr, int channel, long *value)
{
	u64 uw = channel == 2 ? RIG_PLATFORM_UW : rig_past_power_uw(100) - (channel ? 0 : RIG_PLATFORM_UW);

	*value = type == hwmon_in ? RAIL_MV : (uw / RAIL_MV + STEP_MA / 2) / STEP_MA * STEP_MA;
	return 0;
}

static int read_label(struct device *dev, enum hwmon_sensor_types type, u32 attr, int channel, const char **label)
{
	static const char *const rails[] = { "", "VDD_CPU_GPU_CV", "VDD_IN", "VDD_SOC" };

	*label = type == hwmon_in ? rails[channel] : "Ecore000";
	return 0;
}

static umode_t is_rail_visible(const void *data, enum hwmon_sensor_types type, u32 attr, int channel)
{
	return type == hwmon_in && !channel ? 0 : 0444;
}

static const struct hwmon_ops fan_ops = { .is_visible = is_visible, .read = read_fan };
static const struct hwmon_ops core_ops = { .is_visible = is_visible, .read = read_core, .read_string = read_label };
static const struct hwmon_ops bmc_ops = { .is_visible = is_visible, .read = read_bmc };
static const struct hwmon_ops rail_ops = { .is_visible = is_rail_visible, .read = read_rail, .read_string = read_label };

#define RAIL (HWMON_I_INPUT | HWMON_I_LABEL)
static const struct hwmon_channel_info *fan_channels[] = { HWMON_CHANNEL_INFO(power, HWMON_P_INPUT), NULL };
static const struct hwmon_channel_info *core_channels[] = { HWMON_CHANNEL_INFO(energy, HWMON_E_INPUT | HWMON_E_LABEL), NULL };
static const struct hwmon_channel_info *bmc_channels[] = {
	HWMON_CHANNEL_INFO(power, HWMON_P_AVERAGE | HWMON_P_AVERAGE_INTERVAL), NULL
};

static const struct hwmon_channel_info *rail_channels[] = {
	HWMON_CHANNEL_INFO(in, RAIL, RAIL, RAIL, RAIL), HWMON_CHANNEL_INFO(curr, HWMON_C_INPUT, HWMON_C_INPUT, HWMON_C_INPUT), NULL
};

static const struct hwmon_chip_info fan = { &fan_ops, fan_channels }, core = { &core_ops, core_channels },
				    bmc = { &bmc_ops, bmc_channels }, rails = { &rail_ops, rail_channels };

static int add_chip(struct device *parent, const char *name, const struct hwmon_chip_info *chip)
{
	return PTR_ERR_OR_ZERO(devm_hwmon_device_register_with_info(parent, name, NULL, chip, NULL));
}

static void pause_ms(unsigned int ms)
{
	ktime_t time = ms_to_ktime(ms);

	set_current_state(TASK_INTERRUPTIBLE);
	if (!kthread_should_stop())
		schedule_hrtimeout(&time, HRTIMER_MODE_REL);
	__set_current_state(TASK_RUNNING);
}

/* The BMC shows whole watts. */
static int run_bmc(void *unused)
{
	sched_set_fifo(current);
	while (!kthread_should_stop()) {
		u64 uj = rig_energy_uj(), ns = ktime_get_ns();

		pause_ms(bmc_ms[0]);
		WRITE_ONCE(bmc_uw, DIV64_U64_ROUND_CLOSEST((rig_energy_uj() - uj) * 1000, ktime_get_ns() - ns + 1) * 1000000);
		pause_ms(bmc_ms[1] - bmc_ms[0]);
	}
	return 0;
}

static void stop_bmc(void *thread)
{
	kthread_stop(thread);
}

int rig_add_server_sensors(struct device *parent)
{
	struct task_struct *thread;

	bmc_uw = roundup(rig_power_uw(), 1000000);
	thread = kthread_run(run_bmc, NULL, "rig_bmc");
	return PTR_ERR_OR_ZERO(thread) ?: devm_add_action_or_reset(parent, stop_bmc, thread) ?:
	       add_chip(parent, "zenergy", &core) ?: add_chip(parent, "power_meter", &bmc);
}

int rig_add_board_sensors(struct device *parent)
{
	return add_chip(parent, "ina3221", &rails);
}

#if defined(CONFIG_POWERCAP) && IS_ENABLED(CONFIG_POWER_SUPPLY)
static int read_battery(struct power_supply *supply, enum power_supply_property property, union power_supply_propval *value)
{
	if (property == POWER_SUPPLY_PROP_STATUS)
		value->intval = unplugged ? POWER_SUPPLY_STATUS_DISCHARGING : POWER_SUPPLY_STATUS_FULL;
	else if (property == POWER_SUPPLY_PROP_VOLTAGE_NOW)
		value->intval = 12000000;
	else
		value->intval = unplugged ? rig_past_power_uw(100) / 12 : 0;
	return 0;
}

static const enum power_supply_property battery_properties[] = {
	POWER_SUPPLY_PROP_STATUS, POWER_SUPPLY_PROP_VOLTAGE_NOW, POWER_SUPPLY_PROP_CURRENT_NOW
};

static const struct power_supply_desc battery = {
	.name = "BAT0",
	.type = POWER_SUPPLY_TYPE_BATTERY,
	.properties = battery_properties,
	.num_properties = ARRAY_SIZE(battery_properties),
	.get_property = read_battery,
};

static struct powercap_control_type *rapl;
static u64 rapl_start_uj;

static u64 package_uj(void)
{
	return rig_energy_uj() - ktime_get_ns() / NSEC_PER_USEC * (RIG_PLATFORM_UW / 1000000);
}

static int read_package(struct powercap_zone *zone, u64 *uj)
{
	*uj = (package_uj() - rapl_start_uj) % RAPL_RANGE_UJ;
	return 0;
}

static int read_range(struct powercap_zone *zone, u64 *uj)
{
	*uj = RAPL_RANGE_UJ;
	return 0;
}

/* The core wants these even of a zone with no limits. */
static int set_limit(struct powercap_zone *zone, int id, u64 value)
{
	return -EOPNOTSUPP;
}

static int get_limit(struct powercap_zone *zone, int id, u64 *value)
{
	return -EOPNOTSUPP;
}

static const struct powercap_zone_ops package_ops = { .get_energy_uj = read_package, .get_max_energy_range_uj = read_range };
static const struct powercap_zone_constraint_ops limit_ops = {
	.set_power_limit_uw = set_limit, .get_power_limit_uw = get_limit,
	.set_time_window_us = set_limit, .get_time_window_us = get_limit,
};

static void remove_rapl(void *zone)
{
	powercap_unregister_zone(rapl, zone);
	powercap_unregister_control_type(rapl);
}

int rig_add_laptop_sensors(struct device *parent)
{
	struct powercap_zone *zone;

	rapl_start_uj = package_uj();
	rapl = powercap_register_control_type(NULL, "intel-rapl", NULL);
	zone = IS_ERR(rapl) ? ERR_CAST(rapl) : powercap_register_zone(NULL, rapl, "package-0", NULL, &package_ops, 0, &limit_ops);
	return PTR_ERR_OR_ZERO(zone) ?: devm_add_action_or_reset(parent, remove_rapl, zone) ?: add_chip(parent, "acpi_fan", &fan) ?:
	       PTR_ERR_OR_ZERO(devm_power_supply_register(parent, &battery, NULL));
}
#else
int rig_add_laptop_sensors(struct device *parent)
{
	return add_chip(parent, "acpi_fan", &fan);
}
#endif
