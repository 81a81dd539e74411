// SPDX-License-Identifier: GPL-2.0-only
/*
 * How the kernel's tick, idle loop and frequency changes reach cpu.c. The hooks
 * are attached only while something is being sampled.
 *
 * Frequency changes come from a tracepoint. The transition notifier would turn
 * fast switching off, and the update-util hook belongs to the governor.
 */

#include <linux/cpufreq.h>
#include <linux/cpuhotplug.h>
#include <linux/module.h>
#include <linux/timer.h>

#include "compat.h"
#include "core/cpu.h"
#include "core/hooks.h"
#include "core/probe.h"

static bool use_timer;
module_param(use_timer, bool, 0444);
MODULE_PARM_DESC(use_timer, "Sample from a timer even where the tick can be hooked");

static DEFINE_PER_CPU(struct timer_list, timers);
static int timer_hotplug_state;	/* 0 while the tick itself is hooked */

/* The tick runs with interrupts off, and nothing below calls it again. */
static struct kwatt_function_hook tick_hook = { KWATT_TICK_FUNCTION, kwatt_cpu_tick };

void kwatt_hooks_exit(void)
{
	kwatt_function_hook_free(&tick_hook);
}

static void on_timer(struct timer_list *timer)
{
	unsigned long flags;

	local_irq_save(flags);
	kwatt_cpu_tick(0, 0, NULL, NULL);
	local_irq_restore(flags);
	/* The wheel rounds up, so a timer that is due now fires on the next tick. */
	mod_timer(timer, jiffies);
}

/* Deferrable, so that it rides on ticks that happen anyway. */
static int start_timer(unsigned int cpu)
{
	struct timer_list *timer = per_cpu_ptr(&timers, cpu);

	timer_setup(timer, on_timer, TIMER_PINNED | TIMER_DEFERRABLE);
	if (!kwatt_cpu_is_isolated(cpu)) {
		timer->expires = jiffies;
		add_timer_on(timer, cpu);
	}
	return 0;
}

static int stop_timer(unsigned int cpu)
{
	timer_delete_sync(per_cpu_ptr(&timers, cpu));
	return 0;
}

static int attach_tick(void)
{
	int ret;

	if (!use_timer && !kwatt_function_hook_attach(&tick_hook))
		return 0;
	ret = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "kwatt/timer:online", start_timer, stop_timer);
	if (ret < 0)
		return ret;
	timer_hotplug_state = ret;
	return 0;
}

static void detach_tick(void)
{
	if (timer_hotplug_state)
		cpuhp_remove_state(timer_hotplug_state);
	else
		kwatt_function_hook_detach(&tick_hook);
	timer_hotplug_state = 0;
}

const char *kwatt_hooks_tick_name(void)
{
	return timer_hotplug_state ? "timer" : "ftrace";
}

static void on_softirq_entry(void *data, unsigned int vector)
{
	if (is_idle_task(current))
		kwatt_cpu_pause_sleep(true);
}

static void on_softirq_exit(void *data, unsigned int vector)
{
	if (is_idle_task(current))
		kwatt_cpu_pause_sleep(false);
}

static void on_frequency(void *data, unsigned int khz, unsigned int cpu)
{
	kwatt_cpu_report_khz(cpu, khz);
}

static void read_policies(struct work_struct *work)
{
	int cpu;

	for_each_possible_cpu(cpu)
		kwatt_cpu_report_khz(cpu, kwatt_cpu_policy_khz(cpu));
}

static DECLARE_WORK(policy_work, read_policies);

/* A driver that comes or goes makes no transition, and tells us before it knows the frequency. */
static int on_policy(struct notifier_block *block, unsigned long event, void *data)
{
	schedule_work(&policy_work);
	return NOTIFY_OK;
}

static struct notifier_block policy_notifier = { .notifier_call = on_policy };

static const struct kwatt_probe probes[] = {
	{ "cpu_idle", kwatt_cpu_on_idle },
	{ "softirq_exit", on_softirq_exit },
	{ "softirq_entry", on_softirq_entry },
	{ "cpu_frequency", on_frequency },
};

int kwatt_hooks_attach(struct kwatt_reason *why)
{
	int err = kwatt_probes_attach(probes, ARRAY_SIZE(probes), why);

	if (err)
		return err;
	err = attach_tick();
	if (err) {
		kwatt_probes_detach(probes, ARRAY_SIZE(probes));
		return kwatt_refuse(why, err, "cannot hook the tick: %pe", ERR_PTR(err));
	}
	/* This fails only with cpufreq.off=1, when there is nothing to hear. */
	cpufreq_register_notifier(&policy_notifier, CPUFREQ_POLICY_NOTIFIER);
	return 0;
}

void kwatt_hooks_detach(void)
{
	cpufreq_unregister_notifier(&policy_notifier, CPUFREQ_POLICY_NOTIFIER);
	cancel_work_sync(&policy_work);
	detach_tick();
	kwatt_probes_detach(probes, ARRAY_SIZE(probes));
}
