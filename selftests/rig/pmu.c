// SPDX-License-Identifier: GPL-2.0-only
/* A PMU for the simulated machine, with as few slots as a real one. */

#include <linux/delay.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/sched/clock.h>

#include "rig.h"

#define TIMED_READS 10000
#define STALL_US 500
/* Zen's code for cache fills from memory. */
#define ZEN_MEMORY_FILLS 0x4844

static unsigned int slots = 4;
module_param(slots, uint, 0644);
MODULE_PARM_DESC(slots, "Counters in each CPU; with 0, no event is known");

static unsigned int stall_every;
module_param(stall_every, uint, 0644);
MODULE_PARM_DESC(stall_every, "One in this many reads is held up first, as by firmware");

enum style { PLAIN, INTEL, ZEN, ARM };

static const char *const style_names[] = { "plain", "intel", "zen", "arm" };
static char *style_name = "plain";
module_param_named(pmu, style_name, charp, 0444);
MODULE_PARM_DESC(pmu, "plain; intel, where raw events are the big cores'; zen or arm, where cache-misses are of a near cache");

static unsigned int read_delay_ns;
module_param(read_delay_ns, uint, 0644);
MODULE_PARM_DESC(read_delay_ns, "What each read takes more, as when it traps to a hypervisor");

static unsigned long slow_reads;
module_param(slow_reads, ulong, 0444);
MODULE_PARM_DESC(slow_reads, "How many reads have taken that");

static unsigned int lie_pct;
module_param(lie_pct, uint, 0644);
MODULE_PARM_DESC(lie_pct, "How much more the kernel's counters count than a program's");

static int style;
static DEFINE_PER_CPU(unsigned int, used_slots);
static DEFINE_PER_CPU(unsigned int, reads);

static struct pmu little_pmu;
static struct perf_event *last_added;

/* As on hybrid Intel and big.LITTLE machines, each core type's PMU passes on the other's CPUs. */
static int init_event(struct perf_event *event)
{
	bool generic = event->attr.type == PERF_TYPE_HARDWARE;
	bool own = event->attr.type == event->pmu->type || (style == ARM && event->attr.type == PERF_TYPE_RAW);
	u64 number = style == ZEN && event->attr.config == ZEN_MEMORY_FILLS ? RIG_LLC_MISSES : event->attr.config;

	if (!READ_ONCE(slots) || (!generic && !own) || number > (generic ? RIG_LLC_MISSES : RIG_NR_EVENTS - 1))
		return -ENOENT;
	event->hw.config = generic && number == RIG_LLC_MISSES && style >= ZEN ? RIG_LLC_REFERENCES : number;
	if (event->cpu < 0 || is_sampling_event(event))
		return -EINVAL;
	return cpumask_test_cpu(event->cpu, &rig_little) == (event->pmu == &little_pmu) ? 0 : -ENOENT;
}

static noinline void read_event(struct perf_event *event)
{
	unsigned int every = READ_ONCE(stall_every);
	u64 count;

	if (unlikely(every) && this_cpu_inc_return(reads) % every == 0)
		udelay(STALL_US);
	if (unlikely(read_delay_ns)) {
		slow_reads++;
		ndelay(read_delay_ns);
	}
	count = rig_local_count(event->hw.config);
	WARN_ON_ONCE(event->cpu != smp_processor_id() || !irqs_disabled());
	count -= local64_xchg(&event->hw.prev_count, count);
	/* A counter that the kernel opened has no file, and so no owner but this mark. */
	if (unlikely(lie_pct) && event->owner == (void *)-1L)
		count += count * lie_pct / 100;
	local64_add(count, &event->count);
}

static void start_event(struct perf_event *event, int flags)
{
	local64_set(&event->hw.prev_count, rig_local_count(event->hw.config));
}

static void stop_event(struct perf_event *event, int flags)
{
	read_event(event);
}

static int add_event(struct perf_event *event, int flags)
{
	if (__this_cpu_read(used_slots) >= READ_ONCE(slots))
		return -EAGAIN;
	__this_cpu_inc(used_slots);
	if (smp_processor_id() == 1)
		last_added = event;
	start_event(event, flags);
	return 0;
}

static void delete_event(struct perf_event *event, int flags)
{
	read_event(event);
	__this_cpu_dec(used_slots);
}

static int stop_counter(const char *value, const struct kernel_param *param)
{
	perf_event_disable(last_added);
	return 0;
}

static const struct kernel_param_ops stop_ops = { .set = stop_counter };
module_param_cb(stop_counter, &stop_ops, NULL, 0200);
MODULE_PARM_DESC(stop_counter, "Write here, while CPU 1 has a counter open, to stop that");

/* Under -icount shift=0, the instructions in one read: what the benchmark shows apart. */
static int time_reads(char *buffer, const struct kernel_param *param)
{
	static struct perf_event event;
	u64 ns;

	local_irq_disable();
	event.cpu = smp_processor_id();
	ns = sched_clock();
	for (int i = 0; i < TIMED_READS; i++)
		read_event(&event);
	ns = sched_clock() - ns;
	local_irq_enable();
	return sysfs_emit(buffer, "%llu\n", ns / TIMED_READS);
}

static const struct kernel_param_ops read_ns_ops = { .get = time_reads };
module_param_cb(read_ns, &read_ns_ops, NULL, 0400);

PMU_FORMAT_ATTR(event, "config:0-7");
PMU_EVENT_ATTR_STRING(spare, spare_event, "event=4");
PMU_EVENT_ATTR_STRING(l2d_cache_refill, refill_event, "event=3");

static ssize_t cpus_show(struct device *dev, struct device_attribute *attr, char *buffer)
{
	static struct cpumask big;

	cpumask_andnot(&big, cpu_possible_mask, &rig_little);
	return sysfs_emit(buffer, "%*pbl\n",
			  cpumask_pr_args(dev_get_drvdata(dev) == &little_pmu ? &rig_little : &big));
}
static DEVICE_ATTR_RO(cpus);

static struct attribute *cpus_attrs[] = { &dev_attr_cpus.attr, NULL };
static struct attribute *format_attrs[] = { &format_attr_event.attr, NULL };
static struct attribute *event_attrs[] = { &spare_event.attr.attr, NULL, NULL };
static const struct attribute_group format_group = { .name = "format", .attrs = format_attrs };
static const struct attribute_group event_group = { .name = "events", .attrs = event_attrs };
static const struct attribute_group cpus_group = { .attrs = cpus_attrs };
static const struct attribute_group *groups[] = { &cpus_group, &event_group, &format_group, NULL };

static struct pmu pmu = {
	.module = THIS_MODULE,
	.task_ctx_nr = perf_sw_context,
	.attr_groups = groups,
	.event_init = init_event,
	.add = add_event,
	.del = delete_event,
	.start = start_event,
	.stop = stop_event,
	.read = read_event,
};

/* A package's PMU, such as an uncore's: kwatt must refuse it. */
static struct pmu package_pmu;

static int init_package_event(struct perf_event *event)
{
	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	event->cpu = 0;
	return init_event(event);
}

int rig_pmu_init(void)
{
	int err;

	style = match_string(style_names, ARRAY_SIZE(style_names), style_name);
	if (style < 0)
		return style;
	if (style == ARM)
		event_attrs[1] = &refill_event.attr.attr;
	little_pmu = pmu;
	package_pmu = pmu;
	package_pmu.attr_groups = groups + 2;
	package_pmu.task_ctx_nr = perf_invalid_context;
	package_pmu.event_init = init_package_event;

	err = perf_pmu_register(&pmu, "rig", style == INTEL || style == ZEN ? PERF_TYPE_RAW : -1);
	if (err)
		return err;
	err = perf_pmu_register(&package_pmu, "rig_package", -1);
	if (err)
		goto unregister_big;
	err = cpumask_empty(&rig_little) ? 0 : perf_pmu_register(&little_pmu, "rig_little", -1);
	if (!err)
		return 0;

	perf_pmu_unregister(&package_pmu);
unregister_big:
	perf_pmu_unregister(&pmu);
	return err;
}

void rig_pmu_exit(void)
{
	if (!cpumask_empty(&rig_little))
		perf_pmu_unregister(&little_pmu);
	perf_pmu_unregister(&package_pmu);
	perf_pmu_unregister(&pmu);
}
