// SPDX-License-Identifier: GPL-2.0-only
/* A hypervisor that gives part of each busy CPU's time to others, and is slow to run a CPU that wakes. */

#include <linux/kernel_stat.h>
#include <linux/module.h>
#include <linux/sched/clock.h>
#include <linux/timer.h>

#include "rig.h"

unsigned int rig_steal_pct;
module_param_named(steal_pct, rig_steal_pct, uint, 0644);
MODULE_PARM_DESC(steal_pct, "The share of busy time that is stolen; it can be changed only if it was given");

static unsigned int wake_steal_us;
module_param(wake_steal_us, uint, 0444);
MODULE_PARM_DESC(wake_steal_us, "The end of each sleep that counts as steal time too");

static DEFINE_PER_CPU(struct timer_list, timers);
static DEFINE_PER_CPU(u64, noted_ns);
static bool steals;

/* With interrupts off, when the CPU has been @busy, or else asleep, since the last call. */
void rig_note_steal(bool busy)
{
	u64 now_ns, ns;

	if (!steals)
		return;
	now_ns = sched_clock();
	ns = now_ns - __this_cpu_read(noted_ns);
	__this_cpu_write(noted_ns, now_ns);
	kcpustat_this_cpu->cpustat[CPUTIME_STEAL] += busy ? ns * rig_steal_pct / 100 : min_t(u64, ns, wake_steal_us * NSEC_PER_USEC);
}

static void on_timer(struct timer_list *timer)
{
	local_irq_disable();
	if (!is_idle_task(current))
		rig_note_steal(true);
	local_irq_enable();
	mod_timer(timer, jiffies);
}

static void start_timer(void *unused)
{
	__this_cpu_write(noted_ns, sched_clock());
	timer_setup(this_cpu_ptr(&timers), on_timer, TIMER_PINNED | TIMER_DEFERRABLE);
	mod_timer(this_cpu_ptr(&timers), jiffies);
}

int rig_steal_init(void)
{
	if (rig_steal_pct || wake_steal_us) {
		on_each_cpu(start_timer, NULL, true);
		steals = true;
	}
	return 0;
}

void rig_steal_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		if (per_cpu(timers, cpu).function)
			timer_delete_sync(per_cpu_ptr(&timers, cpu));
	}
}
