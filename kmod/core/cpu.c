// SPDX-License-Identifier: GPL-2.0-only
/*
 * What each CPU does for itself: it times its sleeps, and takes samples. A sample is
 * its running totals of busy time, cycles and perf events, and of the energy that the
 * slopes make of them. All readings are differences between samples.
 *
 * Samples are taken on the tick. The tick stops while a CPU idles, so they are also taken
 * on the way into idle, but only if a tick period has passed or the CPU has worked for a
 * quarter of one. Less work than that waits for the next sample, and is not lost. So the
 * cost does not grow with the rate of wake-ups, and a slow PMU is read less often still.
 *
 * All of this runs with interrupts off, and takes a lock only when the frequency changes.
 * Samples go round a ring, so that other CPUs can read the latest two without waiting.
 * A CPU's state is published by RCU, for which sections with interrupts off are readers.
 */

#include <linux/cpufreq.h>
#include <linux/jump_label.h>
#include <linux/sched/clock.h>
#include <linux/slab.h>
#include <linux/tick.h>
#include <trace/events/power.h>

#include "core/cpu.h"
#include "core/trace.h"

#define SHORTEST_REQUESTED_NS	(100 * NSEC_PER_USEC)
#define NO_USUAL_LOAD		S64_MAX
#define NOISE_KHZ		1000
#define WORTH_LEAVING_IDLE_NS	(32 * NSEC_PER_MSEC)
/* A load that comes back after this long is a new one, and not the next of a run of bursts. */
#define LONG_SLEEP_NS		(64 * NSEC_PER_MSEC)

DEFINE_PER_CPU(struct kwatt_cpu __rcu *, kwatt_running);
static DEFINE_PER_CPU(u64, forced_ticks);
static DEFINE_STATIC_KEY_FALSE(hooked);
static void (*hooks[KWATT_NR_HOOKS])(struct kwatt_cpu *c);

struct kwatt_cpu *kwatt_cpu_alloc(struct kwatt_config *config, const struct kwatt_power_domain *domain, int cpu)
{
	struct kwatt_cpu *c;
	size_t head_bytes = struct_size(c, events, 2 * config->nr_events + 1);
	size_t sample_bytes = struct_size(c->latest, events, config->nr_events);
	void *samples;

	c = kzalloc_node(head_bytes + (KWATT_RING_SAMPLES + 2) * sample_bytes, GFP_KERNEL, cpu_to_node(cpu));
	if (!c)
		return NULL;
	c->config = config;
	c->cpu = cpu;
	c->nr_events = config->nr_events;
	c->to_read = c->events + c->nr_events;
	c->min_gap_ns = kwatt_min_gap_ns(config);
	seqcount_latch_init(&c->latch);
	samples = (void *)c + head_bytes;
	for (u32 i = 0; i < KWATT_RING_SAMPLES; i++) {
		c->ring[i] = samples + i * sample_bytes;
		c->ring[i]->next = samples + (i + 1) % KWATT_RING_SAMPLES * sample_bytes;
	}
	for (u32 i = 0; i < 2; i++)
		c->window.start[i].sample = samples + (KWATT_RING_SAMPLES + i) * sample_bytes;
	c->latest = c->ring[0];
	if (!kwatt_bins_init(&c->bins, domain, config->nr_events, cpu_to_node(cpu)))
		return c;
	kwatt_cpu_free(c);
	return NULL;
}

void kwatt_cpu_free(struct kwatt_cpu *c)
{
	if (c)
		kwatt_bins_free(&c->bins);
	kfree(c);
}

/* Idle, iowait and steal time, as the kernel counts them. Only nohz_full CPUs are judged by it. */
u64 kwatt_cpu_not_busy_ns(int cpu)
{
	return (get_cpu_idle_time_us(cpu, NULL) + get_cpu_iowait_time_us(cpu, NULL)) * NSEC_PER_USEC +
	       kwatt_cpu_steal_ns(cpu);
}

/* The kernel counts the ticks in forced idle time as system time. */
u64 kwatt_cpu_false_system_ns(int cpu)
{
	return READ_ONCE(per_cpu(forced_ticks, cpu)) * TICK_NSEC;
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

		WRITE_ONCE(c->earlier_khz, READ_ONCE(c->bins.khz));
		WRITE_ONCE(c->reported_ns, now_ns);
		WRITE_ONCE(c->reported_khz, khz);
		WRITE_ONCE(c->reported, true);
		kwatt_bins_set_khz(&c->bins, khz, now_ns);
	}
	rcu_read_unlock_sched();
}

/* The next tick has the window ended, and the CPU stopped. Until then its counts stand still. */
static noinline void lose_counter(struct kwatt_cpu *c)
{
	WRITE_ONCE(c->config->lost, true);
	WRITE_ONCE(c->config->deadline_ns, 0);
}

static __always_inline u64 read_event(struct kwatt_cpu *c, struct perf_event *event)
{
	if (unlikely(!kwatt_event_update(event, c->cpu)))
		lose_counter(c);
	return kwatt_event_count(event);
}

static __always_inline void update_events(struct kwatt_cpu *c)
{
	for (struct perf_event **event = c->to_read; *event; event++)
		read_event(c, *event);
}

/* Takes a measurement, or 0, and returns the frequency that it stands for. That is the CPU's from @from_ns on. */
static noinline u32 adopt_khz(struct kwatt_cpu *c, u32 khz, u64 from_ns)
{
	u32 present_khz = READ_ONCE(c->bins.khz);

	/* A measurement that a report has split is true of the past, and the report of the future. */
	if (READ_ONCE(c->reported)) {
		WRITE_ONCE(c->reported, false);
		kwatt_clock_forget(&c->clock);
	} else if (khz && khz != present_khz) {
		kwatt_bins_set_khz(&c->bins, khz, from_ns);
	}
	return khz ?: present_khz;
}

/*
 * Some CPUs count cycles while they idle, so a frequency cannot be measured by cycles across
 * a sleep. A CPU that is seldom awake for a whole tick times a burst instead, now and then.
 */
static noinline void start_burst(struct kwatt_cpu *c, u64 now_ns)
{
	u64 cycles = read_event(c, c->events[c->config->cycles_event]);

	adopt_khz(c, 0, now_ns);
	kwatt_clock_start(&c->clock, (struct kwatt_clock_reading){ cycles, now_ns, NSEC_PER_MSEC });
	c->timing_burst = true;
	c->next_burst_ns = now_ns + 4 * c->min_gap_ns;
}

static noinline u32 end_burst(struct kwatt_cpu *c, u64 cycles, u64 now_ns)
{
	u32 khz = kwatt_clock_measure(&c->clock, (struct kwatt_clock_reading){ cycles, now_ns, NSEC_PER_MSEC });

	c->timing_burst = false;
	return adopt_khz(c, khz ? kwatt_clock_median(&c->clock, khz, READ_ONCE(c->bins.khz)) : 0, c->awake_since_ns);
}

/* A report has split the @busy_ns up to @now_ns. They ran at a mean frequency, as a measurement would find. */
static noinline u32 mean_reported_khz(const struct kwatt_cpu *c, u32 present_khz, u64 busy_ns, u64 now_ns)
{
	u32 since_ppm = kwatt_ratio_ppm(now_ns - min(READ_ONCE(c->reported_ns), now_ns), busy_ns);

	return kwatt_ppm_of(present_khz, since_ppm) + kwatt_ppm_of(READ_ONCE(c->earlier_khz), KWATT_PPM - since_ppm);
}

/* The frequency of the @busy_ns between two samples. */
static __always_inline u32 find_khz(struct kwatt_cpu *c, const struct kwatt_sample *last,
				    const struct kwatt_sample *next, u64 busy_ns, bool after_sleep)
{
	const struct kwatt_config *config = c->config;
	u32 present_khz = READ_ONCE(c->bins.khz), i = config->cycles_event;
	u64 khz;

	if (config->clock == KWATT_CLOCK_REPORTED) {
		if (unlikely(READ_ONCE(c->reported_ns) > next->ns - busy_ns))
			return mean_reported_khz(c, present_khz, busy_ns, next->ns);
		return present_khz;
	}
	if (config->clock == KWATT_CLOCK_CYCLES && (after_sleep || busy_ns < KWATT_MIN_MEASURE_COUNTS))
		return c->timing_burst ? end_burst(c, kwatt_event_count(c->events[i]), next->ns) : present_khz;
	if (config->clock == KWATT_CLOCK_APERF)
		khz = kwatt_clock_measure(&c->clock, kwatt_read_aperf());
	else
		khz = div64_u64((kwatt_event_count(c->events[i]) - last->events[i]) * NSEC_PER_MSEC, busy_ns);
	/* So small a difference is not worth the lock. */
	if (likely(khz - present_khz + NOISE_KHZ <= 2 * NOISE_KHZ && !READ_ONCE(c->reported)))
		return present_khz;
	return adopt_khz(c, min_t(u64, khz, KWATT_MAX_KHZ), next->ns - busy_ns);
}

/*
 * The wait to run after a sleep is steal time too, but already lies inside that sleep, and the kernel
 * does not say how long it was. So next to a sleep, no more is taken off than whole ticks have lately lost.
 */
static noinline u64 less_stolen_ns(struct kwatt_cpu *c, u64 awake_ns, u64 stolen_ns, bool after_sleep)
{
	c->steal_ns += stolen_ns;
	if (after_sleep)
		return awake_ns - min(stolen_ns, kwatt_ppm_of(awake_ns, c->steal_ppm));
	c->steal_ppm = (7 * c->steal_ppm + kwatt_ratio_ppm(stolen_ns, awake_ns)) / 8;
	return awake_ns - min(stolen_ns, awake_ns);
}

/* Copies the events' counts into @next, and returns the energy since @last. */
static __always_inline u64 count_energy(const struct kwatt_cpu *c, const struct kwatt_sample *last,
					struct kwatt_sample *next, u64 busy_ns)
{
	const struct kwatt_bin *bin = c->bins.bin;
	unsigned int seq;
	s64 fj;

	do {
		const struct kwatt_slopes *slopes;

		seq = raw_read_seqcount_latch(&bin->latch);
		slopes = bin->slopes[seq & 1];
		fj = busy_ns * slopes->busy_uw;
		for (size_t i = c->nr_events; i--;) {
			u64 count = kwatt_event_count(c->events[i]);

			next->events[i] = count;
			fj += (count - last->events[i]) * slopes->event_fj[i];
		}
	} while (unlikely(kwatt_latch_retry(&bin->latch, seq)));
	/* Each busy nanosecond is at least a femtojoule, so time alone divides what the slopes cannot see. */
	return max_t(s64, fj, busy_ns) >> 10;
}

static noinline void trace_sample(struct kwatt_cpu *c, const struct kwatt_sample *next, u32 khz)
{
	u64 uw = div64_u64((next->energy_kfj - c->latest->energy_kfj) << 10, next->period_ns);

	if (c->config->model)
		trace_kwatt_tick(c->cpu, khz, kwatt_slopes_of(c->bins.bin), min(uw, c->bins.domain->range_uw));
}

/*
 * The CPU is awake, its events are up to date, and it has slept since the latest
 * sample if this is @after_sleep. Returns the energy since that sample.
 */
static __always_inline u64 take_sample(struct kwatt_cpu *c, u64 now_ns, bool after_sleep)
{
	struct kwatt_sample *last = c->latest, *next = last->next;
	u64 elapsed_ns = now_ns - last->ns;
	u64 awake_ns = after_sleep ? c->awake_ns + now_ns - c->awake_since_ns : elapsed_ns;
	u64 stolen_ns = __this_cpu_read(kernel_cpustat.cpustat[CPUTIME_STEAL]) - c->steal_ns;
	u64 busy_ns = unlikely(stolen_ns | c->steal_ppm) ? less_stolen_ns(c, awake_ns, stolen_ns, after_sleep) : awake_ns;
	u64 kfj;
	u32 khz;

	next->ns = now_ns;
	next->period_ns = elapsed_ns;
	/* After a long sleep, a burst is spread over the tick period for which it will stand. */
	if (after_sleep && c->woke_ns > last->ns)
		next->period_ns = max3(now_ns - c->woke_ns, awake_ns, (u64)TICK_NSEC);
	khz = find_khz(c, last, next, busy_ns, after_sleep);
	if (unlikely(khz - c->bins.bin->from_khz >= c->bins.bin->width_khz))
		kwatt_bins_count_in(&c->bins, khz, last);
	next->busy_ns = last->busy_ns + busy_ns;
	next->busy_cycles = last->busy_cycles + (khz * busy_ns >> 10);
	kfj = count_energy(c, last, next, busy_ns);
	next->energy_kfj = last->energy_kfj + kfj;
	if (trace_kwatt_tick_enabled())
		trace_sample(c, next, khz);

	if (after_sleep)
		c->awake_ns = 0;
	WRITE_ONCE(c->awake_since_ns, now_ns);
	c->latest = next;
	raw_write_seqcount_latch(&c->latch);
	return kfj;
}

/* The tick has its own copy for a CPU that has not slept. */
static noinline void sample(struct kwatt_cpu *c, u64 now_ns)
{
	update_events(c);
	take_sample(c, now_ns, c->awake_since_ns != c->latest->ns);
}

/* The running count of energy up to this moment. It reads the counters, but takes no sample. */
u64 kwatt_cpu_energy_kfj(struct kwatt_cpu *c, u64 now_ns)
{
	const struct kwatt_sample *last = c->latest;

	update_events(c);
	return last->energy_kfj + count_energy(c, last, last->next, kwatt_cpu_busy_ns(c, now_ns) - last->busy_ns);
}

/* Behind a real-time task the work could starve, with the meter's lock held. */
static noinline void queue_window_work(struct kwatt_cpu *c)
{
	if (current->prio < MAX_RT_PRIO || !housekeeping_cpu(c->cpu, HK_TYPE_DOMAIN))
		queue_work(KWATT_UNBOUND_WQ, c->config->unbound_work);
	else
		schedule_work(c->config->work);
}

/* One odd tick is a burst. Two busy ones in a row are a new load, which needs new slopes. */
static noinline void note_odd_tick(struct kwatt_cpu *c, u64 kfj, u64 now_ns)
{
	bool second = c->odd_tick_ns == c->latest->ns - c->latest->period_ns;

	c->odd_tick_ns = now_ns;
	/* New slopes give the same load another energy. */
	if (c->least_kfj != NO_USUAL_LOAD && now_ns < READ_ONCE(c->config->slopes_changed_ns) + 2 * c->latest->period_ns) {
		c->least_kfj = kfj - c->usual_range_kfj / 2;
	} else if (second && now_ns >= READ_ONCE(c->config->calm_until_ns)) {
		c->least_kfj = kfj - c->usual_range_kfj / 2;
		queue_window_work(c);
	}
}

/*
 * Running the work would take an idle CPU out of idle and restart its tick. So
 * a window in which next to nothing happened goes on for longer, unless there is
 * a reader or more to tell. Of the work on nohz_full CPUs, only windows tell.
 */
static noinline void end_window_if_worthwhile(struct kwatt_cpu *c, u64 now_ns)
{
	const struct kwatt_config *config = c->config;
	u64 busy_ns = c->latest->busy_ns - READ_ONCE(c->window.start[kwatt_open_half(config)].sample->busy_ns);

	if (busy_ns >= (is_idle_task(current) ? WORTH_LEAVING_IDLE_NS : TICK_NSEC) ||
	    READ_ONCE(config->lost) || now_ns >= READ_ONCE(config->idle_deadline_ns) || housekeeping_enabled(HK_TYPE_TICK))
		queue_window_work(c);
}

static noinline void log_sleep(struct kwatt_cpu *c, u64 now_ns)
{
	u32 shift = c->config->instant_shift;
	u64 end = kwatt_count_instants(now_ns, shift);

	WRITE_ONCE(c->log.bits, kwatt_awake_bits(&c->log, kwatt_count_instants(c->slept_ns, shift), end));
	WRITE_ONCE(c->log.count, end);
	c->log.next_ns = kwatt_instant_ns(end, shift);
}

static __always_inline void wake(struct kwatt_cpu *c, u64 now_ns)
{
	if (unlikely(now_ns >= c->log.next_ns))
		log_sleep(c, now_ns);
	WRITE_ONCE(c->awake_since_ns, now_ns);
	if (unlikely(now_ns - c->slept_ns > TICK_NSEC)) {
		c->woke_ns = now_ns;
		if (now_ns - c->slept_ns > LONG_SLEEP_NS)
			c->least_kfj = NO_USUAL_LOAD;
	}
}

static noinline void tick_after_sleep(struct kwatt_cpu *c, u64 now_ns)
{
	/* The real idle task has no PID, and a thread that plays idle has. */
	if (is_idle_task(current) && current->pid)
		this_cpu_inc(forced_ticks);
	if (c->awake_since_ns != KWATT_ASLEEP) {
		if (now_ns - c->latest->ns >= c->min_gap_ns)
			sample(c, now_ns);
	} else if (!is_idle_task(current)) {
		/* Sampling began in the idle task, but after the hook that tells of the end of a sleep. */
		wake(c, now_ns);
	}
}

static noinline void call_hooks(struct kwatt_cpu *c)
{
	for (u32 i = 0; i < KWATT_NR_HOOKS; i++) {
		void (*hook)(struct kwatt_cpu *c) = READ_ONCE(hooks[i]);

		if (hook)
			hook(c);
	}
}

/* Sets a hook that is clear, or with NULL clears one that is set. That is called until an RCU grace period ends. */
void kwatt_cpu_set_hook(enum kwatt_tick_hook which, void (*hook)(struct kwatt_cpu *c))
{
	WRITE_ONCE(hooks[which], hook);
	if (hook)
		static_branch_inc(&hooked);
	else
		static_branch_dec(&hooked);
}

/* It has the arguments of an ftrace callback, and uses none. */
void notrace kwatt_cpu_tick(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops, struct ftrace_regs *regs)
{
	struct kwatt_cpu *c = kwatt_cpu_local();
	u64 now_ns;

	if (unlikely(!c))
		return;
	now_ns = local_clock();
	if (unlikely(c->awake_since_ns != c->latest->ns)) {
		tick_after_sleep(c, now_ns);
	} else if (likely(now_ns - c->awake_since_ns >= c->min_gap_ns)) {
		u64 kfj;

		update_events(c);
		kfj = take_sample(c, now_ns, false);
		if (unlikely(kfj - c->least_kfj > c->usual_range_kfj))
			note_odd_tick(c, kfj, now_ns);
	}
	if (unlikely(now_ns >= READ_ONCE(c->config->deadline_ns)))
		end_window_if_worthwhile(c, now_ns);
	if (static_branch_unlikely(&hooked))
		call_hooks(c);
}

static __always_inline void enter_idle(struct kwatt_cpu *c)
{
	u64 now_ns, awake_ns;

	if (unlikely(c->awake_since_ns == KWATT_ASLEEP))
		return;
	now_ns = local_clock();
	awake_ns = c->awake_ns + now_ns - c->awake_since_ns;
	if (unlikely(awake_ns >= c->min_gap_ns || now_ns - c->latest->ns >= max_t(u64, c->min_gap_ns, TICK_NSEC))) {
		sample(c, now_ns);
		awake_ns = 0;
	} else if (unlikely(c->timing_burst)) {
		end_burst(c, read_event(c, c->events[c->config->cycles_event]), now_ns);
	}
	c->awake_ns = awake_ns;
	WRITE_ONCE(c->slept_ns, now_ns);
	WRITE_ONCE(c->awake_since_ns, KWATT_ASLEEP);
}

static __always_inline void leave_idle(struct kwatt_cpu *c)
{
	u64 now_ns;

	if (unlikely(c->awake_since_ns != KWATT_ASLEEP))
		return;
	now_ns = local_clock();
	wake(c, now_ns);
	if (unlikely(now_ns >= c->next_burst_ns) && !c->in_idle_softirq)
		start_burst(c, now_ns);
}

/* Some idle loops enable interrupts before they report the exit. */
void kwatt_cpu_on_idle(void *data, unsigned int state, unsigned int cpu)
{
	struct kwatt_cpu *c;
	unsigned long flags;

	local_irq_save(flags);
	c = kwatt_cpu_local();
	if (c && state == (unsigned int)PWR_EVENT_EXIT)
		leave_idle(c);
	else if (c)
		enter_idle(c);
	local_irq_restore(flags);
}

/*
 * A CPU that halts, as in most VMs, handles the interrupt that wakes it before it
 * reports the exit. Network traffic may keep it in softirqs there, and that is no sleep.
 */
void kwatt_cpu_pause_sleep(bool paused)
{
	struct kwatt_cpu *c;
	unsigned long flags;

	local_irq_save(flags);
	c = kwatt_cpu_local();
	if (c && paused && c->awake_since_ns == KWATT_ASLEEP) {
		c->in_idle_softirq = true;
		leave_idle(c);
	} else if (c && !paused && c->in_idle_softirq) {
		enter_idle(c);
		c->in_idle_softirq = false;
	}
	local_irq_restore(flags);
}

/* The CPU counts as asleep only in an interrupt that stops its sampling, or in its first tick period. */
static void sample_now(struct kwatt_cpu *c, u64 now_ns)
{
	if (c->awake_since_ns == KWATT_ASLEEP)
		wake(c, now_ns);
	if (now_ns > c->latest->ns)
		sample(c, now_ns);
}

/* So that a look at the open window includes what has just ended on this CPU. */
void kwatt_cpu_sample_local(void)
{
	struct kwatt_cpu *c;
	unsigned long flags;

	local_irq_save(flags);
	c = kwatt_cpu_local();
	if (c && local_clock() - c->latest->ns >= c->min_gap_ns / 4)
		sample_now(c, local_clock());
	local_irq_restore(flags);
}

static bool has_work_to_sample(int cpu, void *unused)
{
	const struct kwatt_cpu *c = rcu_dereference_sched(per_cpu(kwatt_running, cpu));

	return c && (READ_ONCE(c->awake_since_ns) != KWATT_ASLEEP || READ_ONCE(c->awake_ns));
}

/*
 * The interrupt is no work of the CPU's own, so one that slept sleeps on. The latest sample
 * stands for the CPU's present load, so it must not be so short as to be mostly this interrupt.
 */
static void sample_on_request(void *unused)
{
	struct kwatt_cpu *c = kwatt_cpu_local();
	bool asleep = c && c->awake_since_ns == KWATT_ASLEEP;

	if (!c || (!asleep && local_clock() - c->latest->ns < SHORTEST_REQUESTED_NS))
		return;
	sample_now(c, local_clock());
	if (asleep)
		enter_idle(c);
}

/* Brings every CPU's latest sample up to now. An isolated CPU, or one that has slept since its last, is left alone. */
void kwatt_cpu_sample_all(void)
{
	on_each_cpu_cond(has_work_to_sample, sample_on_request, NULL, true);
}

/* No reader looks at @c before it is included in a window. An isolated CPU counts as always asleep. */
static void start(struct kwatt_cpu *c, u64 now_ns, bool local)
{
	struct perf_event **to_read = c->to_read;
	struct kwatt_sample *first = c->latest;

	*first = (struct kwatt_sample){ .next = first->next, .ns = now_ns };
	for (u32 i = 0; local && i < c->nr_events; i++) {
		c->events[i] = c->config->counters[i]->on_cpu[c->cpu];
		first->events[i] = read_event(c, c->events[i]);
		/* The kernel's own counts, unlike its clocks, are always up to date and never lose a slot. */
		if (c->events[i]->attr.type != PERF_TYPE_SOFTWARE || c->events[i]->attr.config <= PERF_COUNT_SW_TASK_CLOCK)
			*to_read++ = c->events[i];
	}
	c->awake_since_ns = local && !is_idle_task(current) ? now_ns : KWATT_ASLEEP;
	c->awake_ns = 0;
	c->start_ns = now_ns;
	c->slept_ns = now_ns;
	c->steal_ns = kwatt_cpu_steal_ns(c->cpu);
	kwatt_clock_forget(&c->clock);
	if (local && c->config->clock == KWATT_CLOCK_APERF)
		kwatt_clock_start(&c->clock, kwatt_read_aperf());
	c->in_idle_softirq = false;
	c->timing_burst = false;
	c->next_burst_ns = c->config->clock == KWATT_CLOCK_CYCLES ? 0 : U64_MAX;
	c->least_kfj = NO_USUAL_LOAD;
	/* An eighth either way of one CPU's part of the domain's range, for the ticks that a sample covers. */
	c->usual_range_kfj = (c->bins.domain->range_uw / (4 * c->bins.domain->nr_present) + 1) *
			     (kwatt_tick_gap_ns(c->config) >> 10);
	kwatt_bins_start(&c->bins, first, c->reported_khz);

	for (u32 i = 0; i < 2; i++) {
		struct kwatt_mark *mark = &c->window.start[i];

		*mark = (struct kwatt_mark){ now_ns, c->bins.cycles, kwatt_cpu_not_busy_ns(c->cpu), mark->sample };
		kwatt_copy_sample(mark->sample, first, c->nr_events);
	}
}

/* Runs on the CPU itself unless that is isolated, and so has no counters. */
static void switch_state(int cpu, struct kwatt_cpu *next, bool local)
{
	struct kwatt_cpu *prev = rcu_dereference_protected(per_cpu(kwatt_running, cpu), true);
	u64 now_ns = local_clock();

	if (prev && local)
		sample_now(prev, now_ns);
	if (next)
		start(next, now_ns, local);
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
	if (next)
		next->reported_khz = kwatt_cpu_policy_khz(cpu);

	if (kwatt_cpu_is_isolated(cpu))
		switch_state(cpu, next, false);
	else if (smp_call_function_single(cpu, switch_locally, next, true))
		RCU_INIT_POINTER(per_cpu(kwatt_running, cpu), NULL);

	/* Once more, for a change that came just before the switch. */
	if (next)
		kwatt_cpu_report_khz(cpu, kwatt_cpu_policy_khz(cpu));
}
