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
#include <linux/sched/clock.h>
#include <linux/sysfs.h>

#include "attrib/accounts.h"
#include "core/cpu.h"
#include "core/meter.h"
#include "views/views.h"

static DEFINE_PER_CPU(struct kobject *, cpu_directory);
static DEFINE_MUTEX(attribution_lock);
static bool attributing;

/* sysfs does not tell who opened a file, so a setuid program could be made to read for another. */
static bool may_read(void)
{
	return uid_eq(current_uid(), current_euid()) && perfmon_capable();
}

enum reading { POWER_UW, WINDOW_POWER_UW, ENERGY_UJ, FREQ_KHZ, PSTATE, REGION };

struct cpu_attribute {
	struct kobj_attribute attr;
	enum reading reading;
};

static u64 read_machine(const struct kwatt_config *config, enum reading reading)
{
	if (reading == POWER_UW)
		return kwatt_window_tick_uw(config);
	return reading == WINDOW_POWER_UW ? kwatt_energy.window_uw : kwatt_energy.uj[0];
}

/* A nohz_full CPU has no ticks, so its power is what the model adds for its busy time in the last window. */
static u64 isolated_uw(const struct kwatt_cpu *c, u32 khz)
{
	const struct kwatt_tables *m = &c->config->model->tables;
	u64 uw = 0;

	for (u32 i = 0; i < kwatt_count(m, KWATT_COMPONENTS); i++) {
		if (m->components[i].domain == c->bins.domain->index)
			uw += kwatt_busy_uw(kwatt_place_of(m, i, khz));
	}
	return kwatt_ppm_of(uw, c->window.isolated_busy_ppm) / c->bins.domain->nr_present;
}

static s64 read_cpu(const struct kwatt_cpu *c, enum reading reading)
{
	const struct kwatt_slopes *slopes;
	struct kwatt_tick tick;

	if (!c || !kwatt_cpu_is_running(c))
		return -ENODATA;
	kwatt_read_tick(c, local_clock(), &tick);
	slopes = kwatt_slopes_of(kwatt_find_bin(c->bins.domain, tick.khz));
	switch (reading) {
	case POWER_UW:
		return kwatt_cpu_is_isolated(c->cpu) ? isolated_uw(c, tick.khz) : tick.uw;
	case FREQ_KHZ:
		return c->config->clock != KWATT_CLOCK_REPORTED || READ_ONCE(c->reported_khz) ? tick.khz : 0;
	case ENERGY_UJ:
		return per_cpu(kwatt_cpu_uj, c->cpu);
	default:
		return reading == PSTATE ? slopes->pstate : slopes->region;
	}
}

/* @cpu is negative for the machine. */
static ssize_t show(int cpu, enum reading reading, char *buf)
{
	const struct kwatt_meter *meter;
	s64 value = -ENODATA;

	if (!may_read())
		return -EPERM;
	meter = kwatt_meter_lock();
	if (!meter->no_data)
		value = cpu < 0 ? read_machine(meter->config, reading) : read_cpu(meter->config->cpus[cpu], reading);
	kwatt_meter_unlock();
	return value < 0 ? value : sysfs_emit(buf, "%lld\n", value);
}

static ssize_t show_machine(struct device *dev, struct device_attribute *attr, char *buf)
{
	return show(-1, (long)container_of(attr, struct dev_ext_attribute, attr)->var, buf);
}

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

static struct dev_ext_attribute power = { __ATTR(power_uw, 0444, show_machine, NULL), (void *)POWER_UW };
static struct dev_ext_attribute energy = { __ATTR(energy_uj, 0444, show_machine, NULL), (void *)ENERGY_UJ };
static struct dev_ext_attribute window_power = {
	__ATTR(window_power_uw, 0444, show_machine, NULL), (void *)WINDOW_POWER_UW
};

static struct attribute *machine_attrs[] = {
	&power.attr.attr, &window_power.attr.attr, &energy.attr.attr, &dev_attr_attribution.attr, NULL
};

static const struct attribute_group machine_group = { .attrs = machine_attrs };

static ssize_t show_cpu(struct kobject *directory, struct kobj_attribute *attr, char *buf)
{
	int cpu;

	return kstrtoint(kobject_name(directory) + strlen("cpu"), 10, &cpu) ?:
	       show(cpu, container_of(attr, struct cpu_attribute, attr)->reading, buf);
}

static struct cpu_attribute cpu_power = { __ATTR(power_uw, 0444, show_cpu, NULL), POWER_UW };
static struct cpu_attribute cpu_energy = { __ATTR(energy_uj, 0444, show_cpu, NULL), ENERGY_UJ };
static struct cpu_attribute cpu_freq = { __ATTR(freq_khz, 0444, show_cpu, NULL), FREQ_KHZ };
static struct cpu_attribute cpu_pstate = { __ATTR(pstate, 0444, show_cpu, NULL), PSTATE };
static struct cpu_attribute cpu_region = { __ATTR(region, 0444, show_cpu, NULL), REGION };

static struct attribute *cpu_attrs[] = {
	&cpu_power.attr.attr, &cpu_energy.attr.attr, &cpu_freq.attr.attr, &cpu_pstate.attr.attr,
	&cpu_region.attr.attr, NULL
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
