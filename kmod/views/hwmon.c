// SPDX-License-Identifier: GPL-2.0-only
/*
 * The reading that anyone may see. Channel 1 is the machine; a model of several
 * components adds one for each. hwmon fixes a device's channels when it is
 * registered, so the device is replaced when their number changes, and
 * only then.
 */

#include <linux/capability.h>
#include <linux/hwmon.h>

#include "core/meter.h"
#include "views/views.h"

#define MIN_INTERVAL_MS	100
#define MAX_INTERVAL_MS	3600000
#define LABEL_BYTES	(KWATT_NAME_BYTES + sizeof(" (uncalibrated)"))

static struct device *parent;
static struct device *device;
static u32 nr_channels;

/*
 * hwmon prints a label after we have returned it, so a change is written to the
 * other set. The last byte of a label is always NUL.
 */
static char labels[2][KWATT_MAX_CHANNELS][LABEL_BYTES];
static int label_set;

static umode_t is_visible(const void *data, enum hwmon_sensor_types type, u32 attr, int channel)
{
	if (type == hwmon_chip)
		return 0644;
	return channel < nr_channels ? 0444 : 0;
}

static int read_value(struct device *dev, enum hwmon_sensor_types type, u32 attr, int channel,
		      long *value)
{
	struct kwatt_coarse coarse;
	int err;

	if (type == hwmon_chip) {
		*value = READ_ONCE(kwatt_energy.interval_ms);
		return 0;
	}
	err = kwatt_meter_read_coarse(&coarse);
	if (!err)
		*value = type == hwmon_power ? coarse.power_uw[channel] : coarse.energy_uj[channel];
	return err;
}

static int read_label(struct device *dev, enum hwmon_sensor_types type, u32 attr, int channel,
		      const char **label)
{
	/* Pairs with the release in write_labels(). */
	*label = labels[smp_load_acquire(&label_set)][channel];
	return 0;
}

static int write_interval(struct device *dev, enum hwmon_sensor_types type, u32 attr, int channel,
			  long ms)
{
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	WRITE_ONCE(kwatt_energy.interval_ms, clamp_val(ms, MIN_INTERVAL_MS, MAX_INTERVAL_MS));
	return 0;
}

static const struct hwmon_ops ops = {
	.is_visible = is_visible,
	.read = read_value,
	.read_string = read_label,
	.write = write_interval,
};

static const u32 power_config[KWATT_MAX_CHANNELS + 1] = {
	[0 ... KWATT_MAX_CHANNELS - 1] = HWMON_P_INPUT | HWMON_P_LABEL,
};

static const u32 energy_config[KWATT_MAX_CHANNELS + 1] = {
	[0 ... KWATT_MAX_CHANNELS - 1] = HWMON_E_INPUT | HWMON_E_LABEL,
};

static const struct hwmon_channel_info power_info = { hwmon_power, power_config };
static const struct hwmon_channel_info energy_info = { hwmon_energy, energy_config };

/* 6.1's hwmon_chip_info cannot point to constant pointers. */
static const struct hwmon_channel_info *channels[] = {
	HWMON_CHANNEL_INFO(chip, HWMON_C_UPDATE_INTERVAL),
	&power_info,
	&energy_info,
	NULL
};

static const struct hwmon_chip_info chip = { .ops = &ops, .info = channels };

/* Returns the number of channels. */
static int write_labels(const struct kwatt_model *model)
{
	const struct kwatt_tables *m = model ? &model->tables : NULL;
	const char *note = m && !kwatt_is_calibrated(m->image) ? " (uncalibrated)" : "";
	u32 components = m ? kwatt_count(m, KWATT_COMPONENTS) : 0;
	int set = !label_set;

	snprintf(labels[set][0], LABEL_BYTES, "total%s", note);
	for (u32 i = 0; i < components; i++)
		snprintf(labels[set][1 + i], LABEL_BYTES, "%s%s", m->components[i].name, note);
	/* Pairs with the acquire in read_label(). */
	smp_store_release(&label_set, set);
	return components > 1 ? 1 + components : 1;
}

static int register_device(void)
{
	u32 wanted = write_labels(kwatt_meter_lock()->model);
	struct device *registered;

	kwatt_meter_unlock();
	if (device && wanted == nr_channels)
		return 0;
	kwatt_hwmon_exit();
	nr_channels = wanted;
	registered = hwmon_device_register_with_info(parent, "kwatt", NULL, &chip, NULL);
	if (!IS_ERR(registered))
		device = registered;
	return PTR_ERR_OR_ZERO(registered);
}

void kwatt_hwmon_follow_model(void)
{
	int err = register_device();

	if (err)
		dev_err(parent, "no hwmon device until the next load: %pe\n", ERR_PTR(err));
}

int kwatt_hwmon_init(struct device *dev)
{
	parent = dev;
	return register_device();
}

void kwatt_hwmon_exit(void)
{
	if (device)
		hwmon_device_unregister(device);
	device = NULL;
}
