// SPDX-License-Identifier: GPL-2.0-only
/*
 * What each CPU does for itself, on the tick and on the way into idle: read its
 * counters, add the deltas to the bin of its frequency, and multiply them by
 * that bin's slopes for the fast reading. It takes no lock and writes only its
 * own struct kwatt_cpu, with interrupts off; the sampler reads under the
 * seqcount.
 *
 * A sleeping CPU takes no samples, yet its time belongs to a P-state. Whoever
 * moves @booked_ns forward owns the time in between and books it: the CPU
 * itself, a sibling that changes their frequency, or the sampler as it ends a
 * window. So each nanosecond is booked once, and nobody is woken for it.
 *
 * A CPU's state is published by RCU. Sections with interrupts off are readers.
 */

#include <linux/cpufreq.h>
#include <linux/jump_label.h>
#include <linux/sched/clock.h>
#include <linux/slab.h>
#include <linux/tick.h>

#include "charge.h"
#include "compat.h"
#include "frequency.h"
#include "trace.h"

/* Shorter stretches merge into the next, which bounds the cost of rapid idling. */
#define MIN_SAMPLE_NS	(50 * NSEC_PER_USEC)
#define WORTH_LEAVING_IDLE_NS (32 * NSEC_PER_MSEC)

DEFINE_PER_CPU(struct kwatt_cpu __rcu *, kwatt_running);
static DEFINE_PER_CPU(u64, forced_ticks);
static DEFINE_STATIC_KEY_FALSE(watched);
static void (*raise_alarm)(void);

struct kwatt_cpu *kwatt_cpu_alloc(struct kwatt_plan *plan, struct kwatt_group *group, int cpu)
{
	struct kwatt_cpu *c;
	size_t head_bytes = struct_size(c, slots, plan->nr_slots);
	size_t tallies_bytes = (size_t)group->nr_bins * plan->tally_bytes;
	size_t sleeps_bytes = group->nr_bins * sizeof(*c->sleeps);

	c = kvzalloc_node(head_bytes + 2 * tallies_bytes + sleeps_bytes, GFP_KERNEL,
			  cpu_to_node(cpu));
	if (!c)
		return NULL;
	c->plan = plan;
	c->group = group;
	c->cpu = cpu;
	c->nr_slots = plan->nr_slots;
	seqcount_init(&c->seq);
	c->tallies = (void *)c + head_bytes;
	c->taken = c->tallies + tallies_bytes;
	c->sleeps = c->taken + tallies_bytes;
	c->bin = group->bins;
	c->tally = c->tallies;
	return c;
}

/* An unknown frequency counts as the top one, as it does in the evaluator. */
struct kwatt_bin *kwatt_find_bin(const struct kwatt_group *group, u32 khz)
{
	struct kwatt_bin *bin = &group->bins[group->nr_bins - 1];

	while (khz && khz < bin->from_khz)
		bin--;
	return bin;
}

/* With nohz=off, only the statistics that the tick samples are kept. */
u64 kwatt_cpu_idle_ns(int cpu)
{
	u64 idle_us = get_cpu_idle_time_us(cpu, NULL);

	if (unlikely(idle_us == -1ULL))
		return kcpustat_cpu(cpu).cpustat[CPUTIME_IDLE] +
		       kcpustat_cpu(cpu).cpustat[CPUTIME_IOWAIT];
	return (idle_us + get_cpu_iowait_time_us(cpu, NULL)) * NSEC_PER_USEC;
}

u64 kwatt_cpu_false_system_ns(int cpu)
{
	return READ_ONCE(per_cpu(forced_ticks, cpu)) * TICK_NSEC;
}

/* Books the time for which @c is known to have slept, at its present frequency. */
void kwatt_cpu_book_sleep(struct kwatt_cpu *c, u64 now_ns)
{
	s64 until_ns = kwatt_cpu_slept_until_ns(c, now_ns);
	s64 booked_ns = atomic64_read(&c->booked_ns);
	u32 khz = READ_ONCE(c->khz);
	struct kwatt_sleep *sleep;
	struct kwatt_bin *bin;

	/* If the exchange fails, someone else has just booked this time. */
	if (until_ns <= booked_ns || !atomic64_try_cmpxchg(&c->booked_ns, &booked_ns, until_ns))
		return;
	bin = kwatt_find_bin(c->group, khz);
	sleep = &c->sleeps[bin - c->group->bins];
	atomic64_add(until_ns - booked_ns, &sleep->ns);
	atomic64_add(kwatt_drift(bin, khz, until_ns - booked_ns), &sleep->drift);
}

/*
 * 0 if there is no policy, or one with no governor: then the hardware picks the
 * frequency, and the driver leaves @cur at the minimum.
 */
u32 kwatt_cpu_policy_khz(int cpu)
{
	struct cpufreq_policy *policy = cpufreq_cpu_get(cpu);
	u32 khz;

	if (!policy)
		return 0;
	down_read(&policy->rwsem);
	khz = policy->governor ? policy->cur : 0;
	up_read(&policy->rwsem);
	cpufreq_cpu_put(policy);
	return min(khz, KWATT_MAX_KHZ);
}

/*
 * The cpufreq core serialises one CPU's transitions. A report from re-reading
 * the policy may race with one, and is then stale until the next.
 */
void kwatt_cpu_report_khz(int cpu, u32 khz)
{
	struct kwatt_cpu *c;

	khz = min(khz, KWATT_MAX_KHZ);
	rcu_read_lock_sched();
	c = rcu_dereference_sched(per_cpu(kwatt_running, cpu));
	if (c && READ_ONCE(c->reported_khz) != khz) {
		u64 now_ns = local_clock();

		kwatt_cpu_book_sleep(c, now_ns);
		WRITE_ONCE(c->khz_before_report, READ_ONCE(c->khz));
		WRITE_ONCE(c->reported_ns, now_ns);
		WRITE_ONCE(c->reported_khz, khz);
		WRITE_ONCE(c->khz, khz);
	}
	rcu_read_unlock_sched();
}

/* Elapsed time less idle, iowait and steal. A CPU that never slept need not ask. */
static __always_inline u64 take_busy_ns(struct kwatt_cpu *c, u64 now_ns)
{
	u64 steal_ns = kwatt_cpu_steal_ns(c->cpu);
	s64 busy_ns = now_ns - c->sampled_ns - (steal_ns - c->steal_ns);

	c->sampled_ns = now_ns;
	c->steal_ns = steal_ns;
	if (unlikely(c->slept)) {
		u64 idle_ns = kwatt_cpu_idle_ns(c->cpu);

		busy_ns -= idle_ns - c->idle_ns;
		c->idle_ns = idle_ns;
		if (c->asleep && kwatt_idle_is_forced())
			return 0;
	}
	if (unlikely(busy_ns < 0)) {
		/* Idle time comes in coarse steps: owe the excess, or busy time would creep. */
		c->idle_ns += c->slept ? max_t(s64, busy_ns, -TICK_NSEC) : 0;
		return 0;
	}
	return busy_ns;
}

/* Finds the bin of the time since the last sample, adds that time, and returns the frequency. */
static __always_inline u32 book_time(struct kwatt_cpu *c, u64 now_ns)
{
	u64 busy_ns = take_busy_ns(c, now_ns);
	u64 from_ns = atomic64_xchg_relaxed(&c->booked_ns, now_ns);
	/* Another CPU's clock may run a little ahead, and the sampler skips bins with no time. */
	u64 ns = max_t(s64, now_ns - from_ns, 1);
	u32 khz = stretch_khz(c, from_ns, now_ns);
	struct kwatt_tally *tally;

	if (unlikely((khz ?: KWATT_MAX_KHZ) - c->bin->from_khz >= c->bin->width_khz)) {
		c->bin = kwatt_find_bin(c->group, khz);
		c->tally = kwatt_cpu_tally(c, c->tallies, c->bin);
	}
	tally = c->tally;
	tally->ns += ns;
	tally->drift += kwatt_drift(c->bin, khz, ns);
	tally->busy_ns += busy_ns;
	c->period_busy_ns += busy_ns;
	return khz;
}

/* Adds the counts to that bin. With @count_fj, it also ends their period and returns its energy. */
static __always_inline u64 book_counts(struct kwatt_cpu *c, const s64 *count_fj)
{
	u64 *counts = c->tally->counts, fj = 0;

	for (size_t i = 0, n = c->nr_slots; i < n; i++) {
		struct kwatt_slot *slot = &c->slots[i];
		u64 count = kwatt_event_count(slot->event);

		counts[i] += count - slot->sampled;
		slot->sampled = count;
		if (!count_fj)
			continue;
		slot->recent = count - slot->published;
		slot->published = count;
		fj += slot->recent * count_fj[i];
	}
	return fj;
}

/*
 * power above idle = (busy time * its slope + sum of counts * theirs) / period
 *
 * A femtojoule is a microwatt for a nanosecond. Absurd counts can wrap the sum,
 * and the bounds catch that too. A burst shorter than a tick is spread over one,
 * which is how long the reading stands for a CPU that goes back to sleep. Work in
 * the interrupt that ended a sleep is from before the period, and lengthens it.
 */
static __always_inline void publish(struct kwatt_cpu *c, u64 now_ns, u32 khz)
{
	/* Pairs with the release in publish_slopes(). */
	const struct kwatt_slopes *slopes = smp_load_acquire(&c->bin->slopes);
	u64 period_ns = now_ns - c->period_start_ns;
	u64 fj = c->period_busy_ns * slopes->busy_uw + book_counts(c, slopes->count_fj);

	if (unlikely(c->slept))
		period_ns = max3(period_ns, c->period_busy_ns, (u64)TICK_NSEC);

	c->fast.at_ns = now_ns;
	c->fast.period_ns = period_ns;
	c->fast.busy_ns = c->period_busy_ns;
	c->fast.khz = khz;
	c->fast.uw = min(div64_u64(max_t(s64, fj, 0), period_ns), c->group->max_uw);
	c->period_start_ns = now_ns;
	c->period_busy_ns = 0;
}

/* Takes a sample, and a fast reading too if the last one is @reading_ns old. */
static __always_inline bool sample(struct kwatt_cpu *c, u64 now_ns, u64 reading_ns)
{
	bool due = now_ns - c->fast.at_ns >= reading_ns;
	u32 khz;

	if (!kwatt_cpu_update_events(c))
		return false;

	raw_write_seqcount_begin(&c->seq);
	khz = book_time(c, now_ns);
	if (likely(due))
		publish(c, now_ns, khz);
	else
		book_counts(c, NULL);
	raw_write_seqcount_end(&c->seq);

	if (due && trace_kwatt_tick_enabled() && c->plan->model)
		trace_kwatt_tick(c->cpu, khz, READ_ONCE(c->bin->slopes), c->fast.uw);
	return true;
}

static noinline void sample_off_tick(struct kwatt_cpu *c, u64 now_ns, u64 reading_ns)
{
	sample(c, now_ns, reading_ns);
}

/* One odd tick is a burst. Two busy ones in a row are a new load, which needs new slopes. */
static __always_inline bool load_stepped(struct kwatt_cpu *c, u64 now_ns)
{
	if (likely(c->fast.uw - c->anchor_uw + c->step_uw <= 2 * c->step_uw)) {
		c->stepped_ticks = 0;
		return false;
	}
	if (c->slept || !c->stepped_ticks++ || now_ns < READ_ONCE(c->plan->calm_until_ns))
		return false;
	c->anchor_uw = c->fast.uw;
	return true;
}

/*
 * Running the work would take an idle CPU out of idle and restart its tick. So
 * a window in which next to nothing happened just goes on, until there is a
 * reader or more to tell. Of the work on nohz_full CPUs, only windows tell.
 */
static noinline bool worth_a_window(struct kwatt_cpu *c)
{
	u64 busy_ns = 0;

	if (housekeeping_enabled(HK_TYPE_TICK))
		return true;
	kwatt_for_each_bin(bin, c->group) {
		busy_ns += kwatt_cpu_tally(c, c->tallies, bin)->busy_ns;
		/* The sampler may be moving this on, which at worst queues the work in vain. */
		busy_ns -= data_race(kwatt_cpu_tally(c, c->taken, bin)->busy_ns);
	}
	return busy_ns >= (is_idle_task(current) ? WORTH_LEAVING_IDLE_NS : TICK_NSEC);
}

/* Behind a real-time task the work could starve, with the sampler's lock held. */
static noinline void call_sampler(struct kwatt_cpu *c)
{
	if (current->prio < MAX_RT_PRIO || !housekeeping_cpu(c->cpu, HK_TYPE_DOMAIN))
		queue_work(system_unbound_wq, c->plan->unbound_work);
	else
		schedule_work(c->plan->work);
}

/* The slopes may be stale or know nothing of this load, so busy time and frequency count too. */
static noinline void watch_for_rise(struct kwatt_cpu *c)
{
	const struct kwatt_fast *now = &c->fast;
	struct kwatt_fast *calm = &c->calm;

	if (now->uw > calm->uw + c->step_uw / 8 || now->busy_ns > calm->busy_ns + TICK_NSEC / 8 ||
	    now->khz > calm->khz + calm->khz / 32) {
		*calm = *now;
		READ_ONCE(raise_alarm)();
	}
	/* A CPU that slept has had readings of nothing, which no tick saw. */
	calm->uw = c->slept ? 0 : min(calm->uw, now->uw);
	calm->busy_ns = c->slept ? 0 : min(calm->busy_ns, now->busy_ns);
	calm->khz = min(calm->khz, now->khz);
}

/* From now on, a tick that sees its CPU's load rise calls @alarm. NULL ends that. */
void kwatt_cpu_set_alarm(void (*alarm)(void))
{
	if (alarm) {
		WRITE_ONCE(raise_alarm, alarm);
		static_branch_enable(&watched);
	} else {
		static_branch_disable(&watched);
	}
}

void kwatt_cpu_tick(void)
{
	struct kwatt_cpu *c = kwatt_cpu_local();
	u64 now_ns;

	if (unlikely(!c || kwatt_cpu_is_isolated(c->cpu)))
		return;
	now_ns = local_clock();
	if (unlikely(c->slept)) {
		if (!is_idle_task(current))
			WRITE_ONCE(c->asleep, false);
		else if (kwatt_idle_is_forced())
			this_cpu_inc(forced_ticks);
	}

	/* Once the sampler has seen a loss, it stops this CPU and the calls end. */
	if (!sample(c, now_ns, TICK_NSEC / 4) || load_stepped(c, now_ns) ||
	    (unlikely(now_ns >= READ_ONCE(c->plan->deadline_ns)) && worth_a_window(c)))
		call_sampler(c);
	if (static_branch_unlikely(&watched))
		watch_for_rise(c);
	if (kwatt_is_charging())
		kwatt_charge_tick(c, now_ns);
	WRITE_ONCE(c->slept, c->asleep);
}

/* The tick may stop now, so nothing is left uncounted. */
void kwatt_cpu_enter_idle(void)
{
	struct kwatt_cpu *c = kwatt_cpu_local();
	u64 now_ns;

	if (!c || kwatt_cpu_is_isolated(c->cpu))
		return;
	now_ns = local_clock();
	WRITE_ONCE(c->slept, true);
	if (now_ns - c->sampled_ns >= MIN_SAMPLE_NS || kwatt_idle_is_forced())
		sample_off_tick(c, now_ns, TICK_NSEC);
	WRITE_ONCE(c->asleep, true);
}

/* What came before a long sleep is no part of the next fast reading. */
static void restart_period(struct kwatt_cpu *c, u64 now_ns)
{
	for (u32 i = 0; i < c->nr_slots; i++)
		c->slots[i].published = c->slots[i].sampled;
	c->period_start_ns = now_ns;
	c->period_busy_ns = 0;
}

void kwatt_cpu_leave_idle(void)
{
	struct kwatt_cpu *c = kwatt_cpu_local();
	u64 now_ns;

	if (!c || kwatt_cpu_is_isolated(c->cpu))
		return;
	now_ns = local_clock();
	if (c->plan->clock == KWATT_CLOCK_CYCLES)
		restart_clock(c, now_ns);
	if (now_ns - c->sampled_ns > TICK_NSEC)
		restart_period(c, now_ns);
	/* Only to pass over the sleep. */
	if (unlikely(kwatt_idle_is_forced())) {
		take_busy_ns(c, now_ns);
		c->charged_ns = now_ns;
	}
	WRITE_ONCE(c->woke_ns, now_ns);
	/* Pairs with the acquire in kwatt_cpu_slept_until_ns(). */
	smp_store_release(&c->asleep, false);
}

/* So that a window includes this CPU's time up to now. */
void kwatt_cpu_sample_local(void)
{
	struct kwatt_cpu *c;
	unsigned long flags;

	local_irq_save(flags);
	c = kwatt_cpu_local();
	if (c && !kwatt_cpu_is_isolated(c->cpu))
		sample_off_tick(c, local_clock(), U64_MAX);
	local_irq_restore(flags);
}

static void take_baselines(struct kwatt_cpu *c, u64 now_ns)
{
	for (u32 i = 0; i < c->nr_slots; i++)
		c->slots[i].event = c->plan->counters[i]->on_cpu[c->cpu];
	kwatt_cpu_update_events(c);
	for (u32 i = 0; i < c->nr_slots; i++) {
		c->slots[i].sampled = kwatt_event_count(c->slots[i].event);
		c->slots[i].charged = c->slots[i].sampled;
	}
	c->charged_ns = now_ns;
	c->charged_idle_ns = c->idle_ns;

	if (c->plan->clock != KWATT_CLOCK_REPORTED)
		read_clock(c, now_ns, &c->clock_cycles, &c->clock_reference);
	restart_period(c, now_ns);
	c->asleep = is_idle_task(current);
	c->slept = true;
}

/* Runs on the CPU itself unless that is isolated, and so has no counters. */
static void switch_state(int cpu, struct kwatt_cpu *next, bool local)
{
	struct kwatt_cpu *prev = rcu_dereference_protected(per_cpu(kwatt_running, cpu), true);
	u64 now_ns = local_clock();

	if (prev && local)
		sample_off_tick(prev, now_ns, U64_MAX);
	else if (prev)
		kwatt_cpu_book_sleep(prev, now_ns);

	if (next) {
		next->lost = false;
		next->asleep = true;
		next->sampled_ns = now_ns;
		next->idle_ns = kwatt_cpu_idle_ns(cpu);
		next->steal_ns = kwatt_cpu_steal_ns(cpu);
		atomic64_set(&next->booked_ns, now_ns);
		if (local)
			take_baselines(next, now_ns);
	}
	rcu_assign_pointer(per_cpu(kwatt_running, cpu), next);
}

static void switch_locally(void *next)
{
	switch_state(smp_processor_id(), next, true);
}

/*
 * Hands @cpu over to @next, or stops it if that is NULL, with no count lost in
 * between. @next's counters must be open. On return the hooks no longer touch
 * the old state's events; its memory is in use for one more RCU grace period.
 */
void kwatt_cpu_switch(int cpu, struct kwatt_cpu *next)
{
	if (!next && !rcu_access_pointer(per_cpu(kwatt_running, cpu)))
		return;
	if (next) {
		next->step_uw = next->group->max_uw / (8 * next->group->nr_present) + 1;
		next->reported_khz = kwatt_cpu_policy_khz(cpu);
		next->khz = next->reported_khz;
	}

	if (kwatt_cpu_is_isolated(cpu))
		switch_state(cpu, next, false);
	else if (smp_call_function_single(cpu, switch_locally, next, true))
		RCU_INIT_POINTER(per_cpu(kwatt_running, cpu), NULL);

	/* Once more, for a change that came just before the switch. */
	if (next)
		kwatt_cpu_report_khz(cpu, kwatt_cpu_policy_khz(cpu));
}

bool kwatt_cpu_is_running(const struct kwatt_cpu *c)
{
	return rcu_access_pointer(per_cpu(kwatt_running, c->cpu)) == c;
}
