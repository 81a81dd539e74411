// SPDX-License-Identifier: GPL-2.0-only
/*
 * The fine readings. Their mode lets anyone open them because CAP_PERFMON is
 * enough to read, and a mode cannot say that.
 *
 * Every possible CPU has its directory from the start: removing one from a
 * hotplug callback would wait for readers, who may be waiting for hotplug.
 */

#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/percpu.h>
#include <linux/sysfs.h>

#include "accounts.h"
#include "sampler.h"
#include "sysfs.h"

static DEFINE_PER_CPU(struct kobject *, cpu_directory);
static DEFINE_MUTEX(attribution_lock);
static bool attributing;

/* sysfs does not tell who opened a file, so a setuid program could be made to read for another. */
static bool may_read(void)
{
	return uid_eq(current_uid(), current_euid()) && perfmon_capable();
}

static ssize_t show_fine(enum kwatt_fine what, char *buf)
{
	u64 value;

	if (!may_read())
		return -EPERM;
	return kwatt_sampler_read_fine(what, &value) ?: sysfs_emit(buf, "%llu\n", value);
}

static ssize_t power_uw_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return show_fine(KWATT_FINE_POWER_UW, buf);
}
static DEVICE_ATTR_RO(power_uw);

static ssize_t window_power_uw_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return show_fine(KWATT_FINE_WINDOW_POWER_UW, buf);
}
static DEVICE_ATTR_RO(window_power_uw);

static ssize_t energy_uj_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return show_fine(KWATT_FINE_ENERGY_UJ, buf);
}
static DEVICE_ATTR_RO(energy_uj);

static int set_attribution(bool on)
{
	struct kwatt_reason unused;
	int err = 0;

	mutex_lock(&attribution_lock);
	if (on && !attributing)
		err = kwatt_accounts_hold(&unused);
	if (!on && attributing)
		kwatt_accounts_release();
	WRITE_ONCE(attributing, on && !err);
	mutex_unlock(&attribution_lock);
	return err;
}

static ssize_t attribution_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", READ_ONCE(attributing));
}

static ssize_t attribution_store(struct device *dev, struct device_attribute *attr, const char *buf,
				 size_t count)
{
	bool on;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	return kstrtobool(buf, &on) ?: set_attribution(on) ?: count;
}
static DEVICE_ATTR_RW(attribution);

static struct attribute *machine_attrs[] = {
	&dev_attr_power_uw.attr,
	&dev_attr_window_power_uw.attr,
	&dev_attr_energy_uj.attr,
	&dev_attr_attribution.attr,
	NULL
};

static const struct attribute_group machine_group = { .attrs = machine_attrs };

struct cpu_attribute {
	struct kobj_attribute attr;
	size_t offset;	/* in struct kwatt_cpu_reading */
};

static ssize_t show_cpu(struct kobject *directory, struct kobj_attribute *attr, char *buf)
{
	size_t offset = container_of(attr, struct cpu_attribute, attr)->offset;
	struct kwatt_cpu_reading reading;
	int cpu;

	if (!may_read())
		return -EPERM;
	return kstrtoint(kobject_name(directory) + strlen("cpu"), 10, &cpu) ?:
	       kwatt_sampler_read_cpu(cpu, &reading) ?:
	       sysfs_emit(buf, "%llu\n", *(u64 *)((void *)&reading + offset));
}

static struct cpu_attribute cpu_power = {
	__ATTR(power_uw, 0444, show_cpu, NULL), offsetof(struct kwatt_cpu_reading, power_uw)
};

static struct cpu_attribute cpu_energy = {
	__ATTR(energy_uj, 0444, show_cpu, NULL), offsetof(struct kwatt_cpu_reading, energy_uj)
};

static struct cpu_attribute cpu_freq = {
	__ATTR(freq_khz, 0444, show_cpu, NULL), offsetof(struct kwatt_cpu_reading, khz)
};

static struct cpu_attribute cpu_pstate = {
	__ATTR(pstate, 0444, show_cpu, NULL), offsetof(struct kwatt_cpu_reading, pstate)
};

static struct cpu_attribute cpu_region = {
	__ATTR(region, 0444, show_cpu, NULL), offsetof(struct kwatt_cpu_reading, region)
};

static struct attribute *cpu_attrs[] = {
	&cpu_power.attr.attr,
	&cpu_energy.attr.attr,
	&cpu_freq.attr.attr,
	&cpu_pstate.attr.attr,
	&cpu_region.attr.attr,
	NULL
};

static const struct attribute_group cpu_group = { .attrs = cpu_attrs };

static int add_cpu_directory(struct device *parent, int cpu)
{
	struct kobject *directory;
	char name[16];

	snprintf(name, sizeof(name), "cpu%d", cpu);
	directory = kobject_create_and_add(name, &parent->kobj);
	per_cpu(cpu_directory, cpu) = directory;
	return directory ? sysfs_create_group(directory, &cpu_group) : -ENOMEM;
}

int kwatt_sysfs_init(struct device *parent)
{
	int cpu, err = device_add_group(parent, &machine_group);

	if (err)
		return err;
	for_each_possible_cpu(cpu)
		err = err ?: add_cpu_directory(parent, cpu);
	if (err)
		kwatt_sysfs_exit(parent);
	return err;
}

void kwatt_sysfs_exit(struct device *parent)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		kobject_del(per_cpu(cpu_directory, cpu));
		kobject_put(per_cpu(cpu_directory, cpu));
	}
	device_remove_group(parent, &machine_group);
	set_attribution(false);
}
