// SPDX-License-Identifier: GPL-2.0-only
/*
 * The machine's energy as a perf event. There is one count for all CPUs, so as
 * with RAPL its events live on one CPU, and move when that goes offline.
 */

#include <linux/cpu.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <kwatt/api.h>

#include "core/energy.h"
#include "views/views.h"

#define ENERGY_EVENT	1
#define NO_COUNT	(-1LL)

static struct pmu pmu;
static unsigned int home_cpu;
static int hotplug_state;

static int init_event(struct perf_event *event)
{
	if (event->attr.type != pmu.type)
		return -ENOENT;
	if (event->attr.config != ENERGY_EVENT || is_sampling_event(event) || event->cpu < 0)
		return -EINVAL;
	/* Whatever perf_event_paranoid allows, this is a fine reading. */
	if (!perfmon_capable())
		return -EACCES;
	if (kwatt_error_ppm() == -ENODATA)
		return -ENODATA;
	event->cpu = READ_ONCE(home_cpu);
	return 0;
}

/* With no reading, as after an unload, there is no open window and what is booked is all. */
static void read_event(struct perf_event *event)
{
	struct kwatt_reading energy;
	s64 before;

	if (in_nmi() || (event->hw.state & PERF_HES_STOPPED))
		return;
	if (kwatt_read_energy(KWATT_MACHINE, &energy))
		energy.value = max_t(s64, READ_ONCE(kwatt_energy.uj[0]), local64_read(&event->hw.prev_count));
	before = local64_xchg(&event->hw.prev_count, energy.value);
	if (before != NO_COUNT)
		local64_add(energy.value - before, &event->count);
}

static void start_event(struct perf_event *event, int flags)
{
	event->hw.state = 0;
	local64_set(&event->hw.prev_count, NO_COUNT);
	read_event(event);
}

static void stop_event(struct perf_event *event, int flags)
{
	read_event(event);
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

static int add_event(struct perf_event *event, int flags)
{
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	if (flags & PERF_EF_START)
		start_event(event, flags);
	return 0;
}

static ssize_t cpumask_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", READ_ONCE(home_cpu));
}
static DEVICE_ATTR_RO(cpumask);

PMU_FORMAT_ATTR(event, "config:0-7");
PMU_EVENT_ATTR_STRING(energy, energy_event, "event=" __stringify(ENERGY_EVENT));
PMU_EVENT_ATTR_STRING(energy.unit, energy_unit, "Joules");
PMU_EVENT_ATTR_STRING(energy.scale, energy_scale, "1e-6");

static struct attribute *pmu_attrs[] = { &dev_attr_cpumask.attr, NULL };
static struct attribute *format_attrs[] = { &format_attr_event.attr, NULL };
static struct attribute *event_attrs[] = {
	&energy_event.attr.attr, &energy_unit.attr.attr, &energy_scale.attr.attr, NULL
};

static const struct attribute_group pmu_group = { .attrs = pmu_attrs };
static const struct attribute_group format_group = { .name = "format", .attrs = format_attrs };
static const struct attribute_group event_group = { .name = "events", .attrs = event_attrs };
static const struct attribute_group *groups[] = { &pmu_group, &format_group, &event_group, NULL };

static struct pmu pmu = {
	.module = THIS_MODULE,
	.task_ctx_nr = perf_invalid_context,
	.capabilities = PERF_PMU_CAP_NO_EXCLUDE | PERF_PMU_CAP_NO_INTERRUPT,
	.attr_groups = groups,
	.event_init = init_event,
	.add = add_event,
	.del = stop_event,
	.start = start_event,
	.stop = stop_event,
	.read = read_event,
};

static int on_cpu_offline(unsigned int cpu)
{
	unsigned int next = cpumask_any_but(cpu_online_mask, cpu);

	if (cpu == home_cpu && next < nr_cpu_ids) {
		WRITE_ONCE(home_cpu, next);
		perf_pmu_migrate_context(&pmu, cpu, next);
	}
	return 0;
}

int kwatt_pmu_init(void)
{
	int err = perf_pmu_register(&pmu, "kwatt", -1);

	if (err)
		return err;
	cpus_read_lock();
	home_cpu = cpumask_first(cpu_online_mask);
	hotplug_state = cpuhp_setup_state_nocalls_cpuslocked(CPUHP_AP_ONLINE_DYN, "kwatt/perf:online", NULL,
							     on_cpu_offline);
	cpus_read_unlock();
	if (hotplug_state < 0)
		perf_pmu_unregister(&pmu);
	return min(hotplug_state, 0);
}

void kwatt_pmu_exit(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
	perf_pmu_unregister(&pmu);
}
