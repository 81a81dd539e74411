// SPDX-License-Identifier: GPL-2.0-only
/*
 * Summing the CPUs' bins, over a window or over the latest tick, without
 * disturbing the CPUs. The sums stay in the plan until the next call.
 */

#include "fixed.h"
#include "tally.h"

static void clear_sums(const struct kwatt_plan *plan, struct kwatt_group *group)
{
	kwatt_for_each_bin(bin, group)
		memset(bin->sum, 0, plan->tally_bytes);
	group->sums_are_tick = false;
	group->nr_summed = 0;
	group->total_ns = 0;
}

/* What has been taken from @bin, by its slopes. Only differences mean anything, as it wraps. */
static u64 weigh(const struct kwatt_cpu *c, const struct kwatt_bin *bin)
{
	const struct kwatt_tally *taken = kwatt_cpu_tally(c, c->taken, bin);
	u64 fj = taken->busy_ns * (bin->slopes->busy_uw + 1);

	for (u32 i = 0; i < c->nr_slots; i++)
		fj += taken->counts[i] * bin->slopes->count_fj[i];
	return fj;
}

/* Moves what @c has added to @bin since the last window into the sum. */
static void take_counts(struct kwatt_cpu *c, struct kwatt_bin *bin)
{
	const struct kwatt_tally *tally = kwatt_cpu_tally(c, c->tallies, bin);
	u64 *taken = (u64 *)kwatt_cpu_tally(c, c->taken, bin);
	u32 fields = c->plan->tally_bytes / sizeof(u64);
	u64 *sum = (u64 *)bin->sum, before_fj;
	unsigned int seq;

	if (READ_ONCE(tally->ns) == taken[0])
		return;
	before_fj = weigh(c, bin);
	/* The differences telescope, so a retry corrects what a torn pass added. */
	do {
		seq = raw_read_seqcount_begin(&c->seq);
		for (u32 i = 0; i < fields; i++) {
			u64 value = READ_ONCE(((const u64 *)tally)[i]);

			sum[i] += value - taken[i];
			WRITE_ONCE(taken[i], value);
		}
	} while (read_seqcount_retry(&c->seq, seq));
	c->weight_fj += max_t(s64, weigh(c, bin) - before_fj, 0);
}

static void take_sleep(struct kwatt_cpu *c, struct kwatt_bin *bin)
{
	struct kwatt_sleep *sleep = &c->sleeps[bin - c->group->bins];
	u64 ns;

	if (!atomic64_read(&sleep->ns))
		return;
	ns = atomic64_xchg(&sleep->ns, 0);
	bin->sum->ns += ns;
	bin->sum->drift += atomic64_xchg(&sleep->drift, 0);
	bin->sum->isolated_busy_ns += mul_u64_u32_div(ns, c->isolated_busy_ppm, KWATT_PPM);
}

/* An isolated CPU always counts as asleep; the kernel's idle time tells the rest. */
static void measure_isolated(struct kwatt_cpu *c, u64 now_ns)
{
	u64 idle_ns = kwatt_cpu_idle_ns(c->cpu), steal_ns = kwatt_cpu_steal_ns(c->cpu);
	s64 elapsed_ns = now_ns - c->sampled_ns;
	s64 busy_ns = elapsed_ns - (idle_ns - c->idle_ns) - (steal_ns - c->steal_ns);

	if (elapsed_ns <= 0)
		return;
	c->isolated_busy_ppm = kwatt_ratio_ppm(max_t(s64, busy_ns, 0), elapsed_ns);
	c->sampled_ns = now_ns;
	c->idle_ns = idle_ns;
	c->steal_ns = steal_ns;
}

/* A domain whose CPUs are all offline idles in its lowest state. */
static void finish_sums(struct kwatt_group *group)
{
	kwatt_for_each_bin(bin, group)
		group->total_ns += bin->sum->ns;
	if (group->total_ns)
		return;
	group->bins[0].sum->ns = TICK_NSEC;
	group->total_ns = TICK_NSEC;
	group->nr_summed = 1;
}

void kwatt_tally_window(struct kwatt_plan *plan, u64 now_ns)
{
	int cpu;

	kwatt_for_each_group(group, plan) {
		clear_sums(plan, group);
		for_each_cpu(cpu, group->cpus) {
			struct kwatt_cpu *c = plan->cpus[cpu];

			c->weight_fj = 0;
			if (!c->in_window)
				continue;
			if (kwatt_cpu_is_running(c))
				kwatt_cpu_book_sleep(c, now_ns);
			if (kwatt_cpu_is_isolated(cpu))
				measure_isolated(c, now_ns);
			kwatt_for_each_bin(bin, group) {
				take_counts(c, bin);
				take_sleep(c, bin);
			}
			group->nr_summed++;
		}
		finish_sums(group);
	}
}

static u32 summed_util_ppm(const struct kwatt_group *group)
{
	u64 busy_ns = 0;

	kwatt_for_each_bin(bin, group)
		busy_ns += bin->sum->busy_ns + bin->sum->isolated_busy_ns;
	return kwatt_ratio_ppm(busy_ns, div_u64(group->total_ns, group->nr_summed) * group->nr_present);
}

/* After kwatt_tally_window() for a window of @length_ns, or with 0 to start the first. */
void kwatt_tally_os(struct kwatt_plan *plan, u64 length_ns)
{
	if (!plan->os_counters)
		return;
	kwatt_os_read_machine(plan->os_counters);
	kwatt_for_each_group(group, plan) {
		kwatt_os_end_window(group->os, plan->os_counters, group->cpus, group->nr_present,
				    length_ns);
		if (length_ns)
			group->window_util_ppm = summed_util_ppm(group);
	}
}

/* A reading that has lapsed, because the CPU sleeps, is one of idleness. @counts may be NULL. */
void kwatt_tally_read_fast(struct kwatt_cpu *c, u64 now_ns, struct kwatt_fast *fast, u64 *counts)
{
	unsigned int seq;

	do {
		seq = raw_read_seqcount_begin(&c->seq);
		*fast = c->fast;
		for (u32 i = 0; counts && i < c->nr_slots; i++)
			counts[i] = c->slots[i].recent;
	} while (read_seqcount_retry(&c->seq, seq));

	if (!fast->period_ns ||
	    (READ_ONCE(c->slept) && (s64)(now_ns - fast->at_ns) > (s64)TICK_NSEC * 9 / 8))
		*fast = (struct kwatt_fast){ .khz = READ_ONCE(c->khz) };
}

/* Adds @c's fast reading to the sums, stretched to exactly one tick. */
static void add_last_tick(struct kwatt_cpu *c, u64 now_ns)
{
	u64 *counts = c->plan->scratch_counts;
	struct kwatt_fast fast;
	struct kwatt_bin *bin;

	kwatt_tally_read_fast(c, now_ns, &fast, counts);
	bin = kwatt_find_bin(c->group, fast.khz);
	bin->sum->ns += TICK_NSEC;
	bin->sum->drift += kwatt_drift(bin, fast.khz, TICK_NSEC);
	bin->sum->isolated_busy_ns += (u64)TICK_NSEC * c->isolated_busy_ppm / KWATT_PPM;
	if (!fast.period_ns)
		return;
	bin->sum->busy_ns += div64_u64(fast.busy_ns * TICK_NSEC, fast.period_ns);
	for (u32 i = 0; i < c->nr_slots; i++)
		bin->sum->counts[i] += div64_u64(counts[i] * TICK_NSEC, fast.period_ns);
}

void kwatt_tally_last_tick(struct kwatt_plan *plan, u64 now_ns)
{
	int cpu;

	kwatt_for_each_group(group, plan) {
		clear_sums(plan, group);
		group->sums_are_tick = true;
		for_each_cpu(cpu, group->cpus) {
			if (!kwatt_cpu_is_running(plan->cpus[cpu]))
				continue;
			add_last_tick(plan->cpus[cpu], now_ns);
			group->nr_summed++;
		}
		finish_sums(group);
	}
}

/*
 * Returns false if no time to speak of fell in @bin. Rates are over the time
 * that was booked, not the window's, as a busy CPU books only up to its last
 * tick. Offline CPUs have no P-state, but count as idle in the utilisation.
 */
bool kwatt_tally_sample(const struct kwatt_group *group, const struct kwatt_bin *bin,
			struct kwatt_sample *sample)
{
	const struct kwatt_tally *sum = bin->sum;
	u64 capacity_ns;

	if (!sum->ns)
		return false;
	sample->share_ppm = kwatt_ratio_ppm(sum->ns, group->total_ns);
	sample->span_ns = div_u64(sum->ns, group->nr_summed) ?: 1;
	capacity_ns = sample->span_ns * group->nr_present;
	sample->util_ppm = kwatt_ratio_ppm(sum->busy_ns, capacity_ns);
	sample->isolated_util_ppm = kwatt_ratio_ppm(sum->isolated_busy_ns, capacity_ns);
	sample->khz = kwatt_drifted_khz(bin, sum->drift, sum->ns);
	sample->counts = sum->counts;
	sample->after_window = group->sums_are_tick;
	sample->lapsed_ppm = 0;
	return sample->share_ppm;
}
