/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_CPU_H
#define KWATT_CPU_H

#include <linux/atomic.h>
#include <linux/kernel_stat.h>
#include <linux/sched/isolation.h>
#include <linux/seqlock.h>

#include "counter.h"
#include "plan.h"

struct kwatt_slot {
	struct perf_event *event;
	u64 sampled;		/* the count at the last sample */
	u64 published;		/* the count at the last fast reading */
	u64 recent;		/* what that reading covers */
	u64 charged;		/* the count when a cgroup was last charged */
};

/* Time that another CPU booked while this one slept. */
struct kwatt_sleep {
	atomic64_t ns;
	atomic64_t drift;
};

/* The fast reading: about one tick of one CPU. */
struct kwatt_fast {
	u64 at_ns;
	u64 period_ns;
	u64 busy_ns;
	u64 uw;			/* above idle */
	u32 khz;
};

/* One CPU under one plan. cpu.c's opening comment says who writes what. */
struct kwatt_cpu {
	struct kwatt_plan *plan;
	struct kwatt_group *group;
	int cpu;
	u32 nr_slots;
	bool asleep;
	bool slept;		/* since the last sample */
	bool lost;		/* a counter stopped */
	u8 stepped_ticks;

	seqcount_t seq;		/* for @tallies, @fast and the slots' @recent */
	struct kwatt_fast fast;
	void *tallies;		/* one for each bin */
	struct kwatt_bin *bin;	/* the last one used, and its tally */
	struct kwatt_tally *tally;

	u64 sampled_ns;
	u64 woke_ns;
	u64 charged_ns;
	u64 charged_idle_ns;
	u64 idle_ns;
	u64 steal_ns;
	u64 period_start_ns;
	u64 period_busy_ns;
	u64 anchor_uw;		/* the fast reading when slopes were last asked for */
	u64 step_uw;
	struct kwatt_fast calm;	/* the lowest that the reading has been since the last alarm */
	u64 clock_cycles;	/* where the next frequency measurement starts */
	u64 clock_reference;
	u64 cycles_run;		/* and what it carries over from short bursts */
	s64 reference_run;
	u64 run_since_ns;	/* the report that those came after */
	u32 burst_khz;		/* the last measurement next to a sleep, if it was since that report */

	atomic64_t booked_ns;	/* all time up to here is in a bin */
	u32 khz;		/* measured or reported, whichever came last */
	u32 reported_khz;
	u32 khz_before_report;
	u64 reported_ns;
	struct kwatt_sleep *sleeps;	/* one for each bin */

	/* The sampler's own, under its lock. */
	void *taken;		/* @tallies as of the last window */
	bool in_window;		/* it was running when this window began */
	u64 weight_fj;		/* its part in the last window, by the slopes */
	u32 isolated_busy_ppm;	/* in the last window */

	struct kwatt_slot slots[];
};

static inline bool kwatt_cpu_is_isolated(int cpu)
{
	return !housekeeping_cpu(cpu, HK_TYPE_TICK);
}

/*
 * Whether a thread plays idle, for our cap or for a thermal driver. The kernel's idle
 * time then stops at the first interrupt, and its ticks count as system time.
 */
static __always_inline bool kwatt_idle_is_forced(void)
{
	return is_idle_task(current) && current->pid;
}

DECLARE_PER_CPU(struct kwatt_cpu __rcu *, kwatt_running);

/* These two need interrupts off. */
static __always_inline struct kwatt_cpu *kwatt_cpu_local(void)
{
	return rcu_dereference_sched(*this_cpu_ptr(&kwatt_running));
}

static __always_inline bool kwatt_cpu_update_events(struct kwatt_cpu *c)
{
	struct kwatt_slot *end = c->slots + c->nr_slots;
	int cpu = c->cpu;

	for (struct kwatt_slot *slot = c->slots; slot < end; slot++) {
		if (!kwatt_event_update(slot->event, cpu)) {
			WRITE_ONCE(c->lost, true);
			return false;
		}
	}
	return true;
}

static inline u64 kwatt_cpu_steal_ns(int cpu)
{
	return READ_ONCE(kcpustat_cpu(cpu).cpustat[CPUTIME_STEAL]);
}

static inline struct kwatt_tally *kwatt_cpu_tally(const struct kwatt_cpu *c, void *tallies,
						  const struct kwatt_bin *bin)
{
	return tallies + (bin - c->group->bins) * c->plan->tally_bytes;
}

/* The end of @c's latest sleep, or @now_ns if that goes on. */
static inline s64 kwatt_cpu_slept_until_ns(const struct kwatt_cpu *c, u64 now_ns)
{
	/* Pairs with the release in kwatt_cpu_leave_idle(). */
	return smp_load_acquire(&c->asleep) ? now_ns : READ_ONCE(c->woke_ns);
}

static inline s64 kwatt_drift(const struct kwatt_bin *bin, u32 khz, u64 ns)
{
	return khz ? ((s64)khz - bin->khz) * (s64)(ns >> 10) : 0;
}

/* The mean frequency of @ns in @bin, from the sum of their kwatt_drift(). */
static inline u32 kwatt_drifted_khz(const struct kwatt_bin *bin, s64 drift, u64 ns)
{
	return kwatt_clamp(bin->khz + div64_s64(drift, (ns >> 10) ?: 1), 0, KWATT_MAX_KHZ);
}

struct kwatt_cpu *kwatt_cpu_alloc(struct kwatt_plan *plan, struct kwatt_group *group, int cpu);
struct kwatt_bin *kwatt_find_bin(const struct kwatt_group *group, u32 khz);
u64 kwatt_cpu_idle_ns(int cpu);
u64 kwatt_cpu_false_system_ns(int cpu);

/* In process context. */
void kwatt_cpu_switch(int cpu, struct kwatt_cpu *next);
bool kwatt_cpu_is_running(const struct kwatt_cpu *c);
u32 kwatt_cpu_policy_khz(int cpu);
void kwatt_cpu_sample_local(void);
void kwatt_cpu_set_alarm(void (*alarm)(void));

/* In any context but NMI. */
void kwatt_cpu_book_sleep(struct kwatt_cpu *c, u64 now_ns);
void kwatt_cpu_report_khz(int cpu, u32 khz);

/* On the CPU itself, with interrupts off. */
void kwatt_cpu_tick(void);
void kwatt_cpu_enter_idle(void);
void kwatt_cpu_leave_idle(void);

#endif /* KWATT_CPU_H */
