// SPDX-License-Identifier: GPL-2.0-only
/*
 * The simulated machine. A CPU counts at programmed rates while it is not idle,
 * and power follows a law that is not linear in any count. Between two changes
 * both are constant, so each change settles the past and sets the new rates.
 */

#include <linux/module.h>
#include <linux/sched/clock.h>
#include <linux/seqlock.h>
#include <linux/topology.h>
#include <trace/events/power.h>

#include "rig.h"

#define RATE_BITS	32
#define HISTORY_STEP_MS	20
#define HISTORY_STEP_NS	(HISTORY_STEP_MS * NSEC_PER_MSEC)
#define HISTORY_STEPS	512
#define AVERAGED_STEPS	5

struct rig_cpu {
	seqcount_t seq;
	bool busy;
	bool little;
	const struct rig_profile *profile;	/* of the running task, or NULL */
	u64 switched_cycles;
	u64 task_cycles;
	u32 asked_khz;		/* with RIG_BOOST or RIG_CEILING */
	u32 khz;
	bool shares_core;	/* with a busy sibling */
	u64 changed_ns;
	u64 busy_ns;		/* from the last change of rates to @changed_ns */
	u64 busy_uw;
	u64 idle_uw;
	u64 base[RIG_NR_EVENTS];
	u64 per_ns[RIG_NR_EVENTS];
};

static unsigned long per_kcycle[RIG_NR_EVENTS] = { 1000, 1200, 20, 2 };
module_param_array(per_kcycle, ulong, NULL, 0644);
MODULE_PARM_DESC(per_kcycle, "Each event's count in 1000 busy cycles");

static unsigned long per_second[RIG_NR_EVENTS];
module_param_array(per_second, ulong, NULL, 0644);
MODULE_PARM_DESC(per_second, "Each event's further count in a busy second");

static char *little = "";
module_param(little, charp, 0444);
MODULE_PARM_DESC(little, "CPUs of a second core type, with their own policy and PMU");

static unsigned int turbo_khz[2];
module_param_array(turbo_khz, uint, NULL, 0444);
MODULE_PARM_DESC(turbo_khz, "The top frequency with one CPU busy, and with all");

static unsigned int smt_pct = 100;
module_param(smt_pct, uint, 0444);
MODULE_PARM_DESC(smt_pct, "What is left of a CPU's speed while its sibling is busy");

static unsigned int drift_pct = 100;
module_param(drift_pct, uint, 0644);
MODULE_PARM_DESC(drift_pct, "What the machine draws, as a share of its law");

static bool own_caches;
module_param(own_caches, bool, 0444);
MODULE_PARM_DESC(own_caches, "Each core type has its own of the power that busy CPUs share");

struct cpumask rig_little;

static DEFINE_PER_CPU(struct rig_cpu, cpus);
static DEFINE_RAW_SPINLOCK(lock);
static u32 nr_busy;
static u64 power_uw, energy_pj, metered_ns;
static u64 history_pj[HISTORY_STEPS];	/* the energy at the start of each step */

static u64 busy_ns_at(const struct rig_cpu *c, u64 now_ns)
{
	return c->busy_ns + (c->busy ? max_t(s64, now_ns - c->changed_ns, 0) : 0);
}

static u64 count_at(const struct rig_cpu *c, u32 event, u64 now_ns)
{
	return c->base[event] + mul_u64_u64_shr(busy_ns_at(c, now_ns), c->per_ns[event], RATE_BITS);
}

u64 rig_local_count(u32 event)
{
	const struct rig_cpu *c = this_cpu_ptr(&cpus);
	unsigned int seq;
	u64 count;

	do {
		seq = raw_read_seqcount_begin(&c->seq);
		count = count_at(c, event, sched_clock());
	} while (read_seqcount_retry(&c->seq, seq));
	return count;
}

static bool has_own_rates(const struct rig_cpu *c)
{
	return c->profile && c->profile->per_kcycle[RIG_INSTRUCTIONS];
}

static u64 energy_pj_at(u64 ns)
{
	return energy_pj + mul_u64_u64_div_u64(power_uw, ns - metered_ns, 1000);
}

/* 2 W, each CPU's own, and 1.5 W times the root of the number of busy CPUs. */
static void meter_until(u64 now_ns)
{
	u32 busy[2] = {};
	int cpu;

	if (now_ns > metered_ns) {
		for (u64 step = metered_ns / HISTORY_STEP_NS + 1; step <= now_ns / HISTORY_STEP_NS; step++)
			history_pj[step % HISTORY_STEPS] = energy_pj_at(step * HISTORY_STEP_NS);
		energy_pj = energy_pj_at(now_ns);
		metered_ns = now_ns;
	}
	power_uw = RIG_PLATFORM_UW;
	for_each_online_cpu(cpu) {
		const struct rig_cpu *c = per_cpu_ptr(&cpus, cpu);

		power_uw += c->idle_uw + (c->busy ? c->busy_uw : 0);
		busy[own_caches && c->little] += c->busy;
	}
	for (u32 i = 0; i < ARRAY_SIZE(busy); i++)
		power_uw += 1500 * int_sqrt(busy[i] * 10000UL * (100 - rig_steal_pct));
	power_uw = power_uw * READ_ONCE(drift_pct) / 100;
}

/* Turbo falls in steps of 100 MHz, at first steeply, as more CPUs are busy. */
static u32 reached_khz(const struct rig_cpu *c)
{
	u32 khz = c->asked_khz & ~(RIG_BOOST | RIG_CEILING), busy = clamp(nr_busy, 1U, nr_cpu_ids), top_khz;

	if (khz == c->asked_khz || !turbo_khz[0])
		return khz;
	top_khz = turbo_khz[1] + (turbo_khz[0] - turbo_khz[1]) / busy * (nr_cpu_ids - busy + 1) / nr_cpu_ids;
	top_khz = rounddown(top_khz, 100000);
	return c->asked_khz & RIG_BOOST ? top_khz : min(khz, top_khz);
}

static bool shares_core(int cpu)
{
	int sibling;

	for_each_cpu(sibling, smt_pct < 100 ? topology_sibling_cpumask(cpu) : cpu_none_mask) {
		if (sibling != cpu && per_cpu(cpus, sibling).busy)
			return !per_cpu(cpus, cpu).little;
	}
	return false;
}

/*
 * Leakage goes with V. Switching goes with V^2 f and the root of IPC. A miss is
 * 40 nJ. A little core has half the IPC, and then a third of the capacitance.
 * Siblings share a core's clock tree. A CPU that picks its own frequency idles at the least voltage.
 */
static void set_rates(int cpu, u64 now_ns)
{
	struct rig_cpu *c = per_cpu_ptr(&cpus, cpu);
	u32 khz = reached_khz(c), own_pct = 100 - rig_steal_pct;
	u64 millivolts = 800 + khz / 4000;
	u64 rates[RIG_NR_EVENTS], picofarads;

	c->shares_core = shares_core(cpu);
	raw_write_seqcount_begin(&c->seq);
	for (u32 e = 0; e < RIG_NR_EVENTS; e++) {
		const unsigned long *mix = e <= RIG_LLC_MISSES && has_own_rates(c) ? c->profile->per_kcycle :
										     per_kcycle;

		rates[e] = (mix[e] * khz + per_second[e]) / (c->little && e != RIG_CYCLES ? 2 : 1);
		if (c->shares_core && e != RIG_CYCLES)
			rates[e] = rates[e] * smt_pct / 100;
		c->base[e] = count_at(c, e, now_ns);
		c->per_ns[e] = mul_u64_u64_div_u64(rates[e] * own_pct, BIT_ULL(RATE_BITS), 100 * NSEC_PER_SEC);
	}
	c->busy_ns = 0;
	c->changed_ns = now_ns;
	raw_write_seqcount_end(&c->seq);

	c->khz = khz;
	picofarads = (c->shares_core ? 400 : 500) + 700 * int_sqrt(rates[RIG_INSTRUCTIONS] * 1000 / khz) / 1000;
	picofarads /= c->little ? 3 : 1;
	c->idle_uw = 250 * (800 + (c->asked_khz & RIG_CEILING ? 0 : (c->asked_khz & ~RIG_BOOST) / 4000));
	c->busy_uw = (millivolts * millivolts * picofarads / 1000 * khz / 1000000 + rates[RIG_LLC_MISSES] / 25) * own_pct / 100;
}

/* A CPU that stops or starts changes the others' turbo, and its sibling's speed. */
static void follow_busy_cpus(u64 now_ns)
{
	int cpu;

	for_each_online_cpu(cpu) {
		const struct rig_cpu *c = per_cpu_ptr(&cpus, cpu);

		if (c->busy && (c->khz != reached_khz(c) || c->shares_core != shares_core(cpu)))
			set_rates(cpu, now_ns);
	}
}

/* A @khz of 0 keeps each CPU's own. */
void rig_set_khz(const struct cpumask *mask, u32 khz)
{
	unsigned long flags;
	u64 now_ns;
	int cpu;

	raw_spin_lock_irqsave(&lock, flags);
	now_ns = sched_clock();
	for_each_cpu(cpu, mask) {
		per_cpu(cpus, cpu).asked_khz = khz ?: per_cpu(cpus, cpu).asked_khz;
		set_rates(cpu, now_ns);
	}
	meter_until(now_ns);
	raw_spin_unlock_irqrestore(&lock, flags);
}

/* On the CPU itself, as it switches tasks. */
void rig_run_profile(const struct rig_profile *profile)
{
	struct rig_cpu *c = this_cpu_ptr(&cpus);
	u64 cycles;

	if (c->profile == profile)
		return;
	cycles = rig_local_count(RIG_CYCLES);
	raw_spin_lock(&lock);
	c->task_cycles += c->profile ? cycles - c->switched_cycles : 0;
	c->switched_cycles = cycles;
	c->profile = profile;
	raw_spin_unlock(&lock);
	rig_set_khz(cpumask_of(smp_processor_id()), 0);
}

static int show_task_cycles(char *buffer, const struct kernel_param *param)
{
	u64 cycles = 0;
	int cpu;

	raw_spin_lock_irq(&lock);
	for_each_possible_cpu(cpu) {
		const struct rig_cpu *c = per_cpu_ptr(&cpus, cpu);

		cycles += c->task_cycles + (c->profile ? count_at(c, RIG_CYCLES, sched_clock()) - c->switched_cycles : 0);
	}
	raw_spin_unlock_irq(&lock);
	return sysfs_emit(buffer, "%llu\n", cycles);
}

static const struct kernel_param_ops task_cycles_ops = { .get = show_task_cycles };
module_param_cb(task_cycles, &task_cycles_ops, NULL, 0400);
MODULE_PARM_DESC(task_cycles, "The work done: cycles of the tasks that have a profile");

static int apply_rates(const char *value, const struct kernel_param *param)
{
	if (metered_ns)
		rig_set_khz(cpu_possible_mask, 0);
	return 0;
}

static const struct kernel_param_ops apply_ops = { .set = apply_rates };
module_param_cb(apply, &apply_ops, NULL, 0200);
MODULE_PARM_DESC(apply, "Write here to put the rates into effect");

static void set_busy(bool busy)
{
	struct rig_cpu *c = this_cpu_ptr(&cpus);
	unsigned long flags;
	u64 now_ns;

	raw_spin_lock_irqsave(&lock, flags);
	rig_note_steal(c->busy);
	now_ns = sched_clock();
	nr_busy += busy - c->busy;
	raw_write_seqcount_begin(&c->seq);
	c->busy_ns = busy_ns_at(c, now_ns);
	c->changed_ns = now_ns;
	c->busy = busy;
	raw_write_seqcount_end(&c->seq);
	if (turbo_khz[0] || smt_pct < 100)
		follow_busy_cpus(now_ns);
	meter_until(now_ns);
	raw_spin_unlock_irqrestore(&lock, flags);
}

static void on_idle(void *for_exit, unsigned int state, unsigned int cpu)
{
	if (!!for_exit == (state == (unsigned int)PWR_EVENT_EXIT))
		set_busy(for_exit);
}

static int show_busy(char *buffer, const struct kernel_param *param)
{
	u64 busy_ns = 0;
	int cpu;

	raw_spin_lock_irq(&lock);
	for_each_online_cpu(cpu)
		busy_ns += busy_ns_at(per_cpu_ptr(&cpus, cpu), sched_clock());
	raw_spin_unlock_irq(&lock);
	return sysfs_emit(buffer, "%llu\n", busy_ns);
}

static const struct kernel_param_ops busy_ops = { .get = show_busy };
module_param_cb(busy_ns, &busy_ops, NULL, 0400);
MODULE_PARM_DESC(busy_ns, "The CPUs' busy time since their rates last changed");

u64 rig_power_uw(void)
{
	return READ_ONCE(power_uw);
}

u64 rig_energy_uj(void)
{
	rig_set_khz(cpu_none_mask, 0);
	return READ_ONCE(energy_pj) / 1000000;
}

static int show_energy(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "%llu\n", rig_energy_uj());
}

static const struct kernel_param_ops energy_ops = { .get = show_energy };
module_param_cb(energy_uj, &energy_ops, NULL, 0400);
MODULE_PARM_DESC(energy_uj, "The true energy, whatever the meter shows");

/* The mean over the 100 ms around that moment, which is 100 ms to 10 s ago. Before there is any, the present power. */
u64 rig_past_power_uw(u32 ago_ms)
{
	u64 last;

	rig_set_khz(cpu_none_mask, 0);
	last = (READ_ONCE(metered_ns) / NSEC_PER_MSEC - ago_ms) / HISTORY_STEP_MS + (AVERAGED_STEPS + 1) / 2;
	if (!history_pj[(last - AVERAGED_STEPS) % HISTORY_STEPS])
		return rig_power_uw();
	return (history_pj[last % HISTORY_STEPS] - history_pj[(last - AVERAGED_STEPS) % HISTORY_STEPS]) /
	       (AVERAGED_STEPS * HISTORY_STEP_MS * 1000);
}

static void note_busy(void *unused)
{
	set_busy(!is_idle_task(current));
}

int rig_machine_init(void)
{
	int cpu, err;

	if (cpulist_parse(little, &rig_little))
		return -EINVAL;
	for_each_possible_cpu(cpu) {
		seqcount_init(&per_cpu(cpus, cpu).seq);
		per_cpu(cpus, cpu).little = cpumask_test_cpu(cpu, &rig_little);
	}
	rig_set_khz(cpu_possible_mask, 1800000);
	/* Other probes count as busy time on both sides of a sleep. */
	err = register_trace_prio_cpu_idle(on_idle, (void *)true, INT_MAX) ?:
	      register_trace_prio_cpu_idle(on_idle, (void *)false, INT_MIN);
	err = err ?: rig_tasks_init();
	if (err)
		rig_machine_exit();
	else
		on_each_cpu(note_busy, NULL, true);
	return err;
}

void rig_machine_exit(void)
{
	rig_tasks_exit();
	unregister_trace_cpu_idle(on_idle, (void *)true);
	unregister_trace_cpu_idle(on_idle, (void *)false);
	tracepoint_synchronize_unregister();
}
