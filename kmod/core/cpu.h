/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_CPU_H
#define KWATT_CPU_H

#include <linux/kernel_stat.h>
#include <linux/sched/isolation.h>

#include "core/bins.h"
#include "core/counter.h"
#include "core/frequency.h"
#include "core/overlap.h"

struct ftrace_ops;
struct ftrace_regs;

#define KWATT_ASLEEP		U64_MAX
#define KWATT_RING_SAMPLES	4

/* How far a CPU had come when a window began or was looked at. */
struct kwatt_mark {
	u64 until_ns;		/* its time is known up to here */
	u64 cycles;
	u64 not_busy_ns;	/* of a nohz_full CPU */
	struct kwatt_sample *sample;
};

/* The part of a CPU's state that belongs to whoever ends windows. */
struct kwatt_cpu_window {
	bool included;		/* it has been running since the window began */
	struct kwatt_mark start[2];
	/* In the span last summed under the lock: its energy by the slopes, and its part of the model's. */
	u64 weight;
	u64 uj;
	u32 isolated_busy_ppm;	/* a nohz_full CPU's load in the last window */
};

/* One CPU under one config. Only the CPU itself writes the members before @reported_khz. */
struct kwatt_cpu {
	struct kwatt_config *config;
	int cpu;
	u32 nr_events;
	struct perf_event **to_read;	/* those of @events whose counts need a read, and then NULL */
	u64 min_gap_ns;		/* between samples */
	u64 start_ns;		/* when its running totals were 0 */

	/* The latest samples. @latch counts them, and its low bits pick the last. */
	seqcount_latch_t latch;
	struct kwatt_sample *latest;
	struct kwatt_sample *ring[KWATT_RING_SAMPLES];

	/* The time since the latest sample. */
	u64 awake_since_ns;	/* or KWATT_ASLEEP */
	u64 awake_ns;		/* before that */
	u64 slept_ns;		/* when the last sleep began */
	u64 woke_ns;		/* when the last one of over a tick ended */
	u64 steal_ns;
	u64 steal_ppm;		/* of recent ticks with no sleep */
	bool in_idle_softirq;
	struct kwatt_awake_log log;

	struct kwatt_clock clock;
	bool timing_burst;
	u64 next_burst_ns;

	/* A tick whose energy is outside this range is odd, and may ask for new slopes. */
	u64 least_kfj;
	u64 usual_range_kfj;
	u64 odd_tick_ns;

	u32 reported_khz;
	u32 earlier_khz;	/* until the latest report, */
	u64 reported_ns;	/* which came at this time */
	bool reported;		/* anew, since the frequency was last measured */
	struct kwatt_cpu_bins bins;
	struct kwatt_cpu_window window;

	struct perf_event *events[];
};

/* What other parts of the module may have called after each tick. */
enum kwatt_tick_hook { KWATT_HOOK_TIMING, KWATT_HOOK_WATCH, KWATT_HOOK_USAGE, KWATT_HOOK_PROFILE, KWATT_NR_HOOKS };

DECLARE_PER_CPU(struct kwatt_cpu __rcu *, kwatt_running);

/* The least time between samples. They are 400 times as far apart as their reads take, which is 0.25% of a CPU. */
static inline u64 kwatt_min_gap_ns(const struct kwatt_config *config)
{
	return max_t(u64, 400 * config->read_ns, TICK_NSEC / 4);
}

/* The time between a busy CPU's samples: a tick, unless the PMU is slow. */
static inline u64 kwatt_tick_gap_ns(const struct kwatt_config *config)
{
	return roundup(kwatt_min_gap_ns(config), TICK_NSEC);
}

static inline bool kwatt_cpu_is_isolated(int cpu)
{
	return !housekeeping_cpu(cpu, HK_TYPE_TICK);
}

static inline bool kwatt_cpu_is_running(const struct kwatt_cpu *c)
{
	return rcu_access_pointer(per_cpu(kwatt_running, c->cpu)) == c;
}

/* This CPU's state, or NULL if it takes no samples. It needs interrupts off. */
static __always_inline struct kwatt_cpu *kwatt_cpu_local(void)
{
	struct kwatt_cpu *c = rcu_dereference_sched(*this_cpu_ptr(&kwatt_running));

	return c && !kwatt_cpu_is_isolated(c->cpu) ? c : NULL;
}

/* A running total of this CPU's busy time. */
static __always_inline u64 kwatt_cpu_busy_ns(const struct kwatt_cpu *c, u64 now_ns)
{
	return c->latest->busy_ns + c->awake_ns + now_ns - min(c->awake_since_ns, now_ns);
}

static inline u64 kwatt_cpu_steal_ns(int cpu)
{
	return READ_ONCE(kcpustat_cpu(cpu).cpustat[CPUTIME_STEAL]);
}

/* In process context. */
struct kwatt_cpu *kwatt_cpu_alloc(struct kwatt_config *config, const struct kwatt_power_domain *domain, int cpu);
void kwatt_cpu_free(struct kwatt_cpu *c);
void kwatt_cpu_switch(int cpu, struct kwatt_cpu *next);
u32 kwatt_cpu_policy_khz(int cpu);
void kwatt_cpu_sample_local(void);
void kwatt_cpu_sample_all(void);
void kwatt_cpu_set_hook(enum kwatt_tick_hook which, void (*hook)(struct kwatt_cpu *c));

/* In any context but NMI. */
void kwatt_cpu_report_khz(int cpu, u32 khz);
u64 kwatt_cpu_not_busy_ns(int cpu);
u64 kwatt_cpu_false_system_ns(int cpu);

/* From the idle task. */
void kwatt_cpu_on_idle(void *data, unsigned int state, unsigned int cpu);
void kwatt_cpu_pause_sleep(bool paused);

/* On the CPU itself, with interrupts off. */
void kwatt_cpu_tick(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops, struct ftrace_regs *regs);
u64 kwatt_cpu_energy_kfj(struct kwatt_cpu *c, u64 now_ns);

#endif /* KWATT_CPU_H */
