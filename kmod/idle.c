// SPDX-License-Identifier: GPL-2.0-only
/*
 * Forcing the CPUs idle, all at once so that the package can sleep too. Not every
 * kernel exports its own idle injection. smpboot parks a CPU's thread while it is
 * offline.
 */

#include <linux/cpu.h>
#include <linux/sched.h>
#include <linux/smpboot.h>

#include "idle.h"

static DEFINE_PER_CPU(struct task_struct *, threads);
static DEFINE_PER_CPU(u64, until_ns);

static void set_up(unsigned int cpu)
{
	sched_set_fifo(current);
}

static int is_wanted(unsigned int cpu)
{
	return !!READ_ONCE(per_cpu(until_ns, cpu));
}

static void idle(unsigned int cpu)
{
	s64 left_ns = xchg(per_cpu_ptr(&until_ns, cpu), 0) - ktime_get_ns();

	if (left_ns > 0)
		play_idle_precise(left_ns, U64_MAX);
}

static struct smp_hotplug_thread idlers = {
	.store = &threads,
	.setup = set_up,
	.thread_should_run = is_wanted,
	.thread_fn = idle,
	.thread_comm = "kwatt_idle/%u",
};

int kwatt_idle_start(void)
{
	return smpboot_register_percpu_thread(&idlers);
}

void kwatt_idle_stop(void)
{
	smpboot_unregister_percpu_thread(&idlers);
}

/* A CPU has its thread before it is online, and keeps it until we stop. */
void kwatt_idle_inject(u64 ns)
{
	u64 end_ns = ktime_get_ns() + ns;
	int cpu;

	/* Or this CPU's own thread could hold us up before the others are woken. */
	preempt_disable();
	for_each_online_cpu(cpu) {
		if (!kwatt_may_throttle(cpu))
			continue;
		WRITE_ONCE(per_cpu(until_ns, cpu), end_ns);
		wake_up_process(per_cpu(threads, cpu));
	}
	preempt_enable();
}
