// SPDX-License-Identifier: GPL-2.0-only
/*
 * Summing what a domain's CPUs did over a span of time, without disturbing them.
 * Only the sum of a window that is being ended changes anything.
 */

#include "core/cpu.h"
#include "core/sum.h"

/* Each CPU's tick is stretched to this, so that ticks of any length add up, and small counts stay. */
#define STRETCHED_BITS	30
#define STRETCHED_NS	BIT_ULL(STRETCHED_BITS)
/* In a bin's mean frequency, one busy CPU outweighs all the idle ones by this much. */
#define BUSY_WEIGHT	256
/* Less work than this is too little to stand for a lasting load. */
#define LEAST_RUNNING_PPM (KWATT_PPM / 8U)

static void start_sums(struct kwatt_sums *sums, u64 now_ns)
{
	kwatt_clear_sum(&sums->total, sums->nr_events);
	for (u32 i = 0; sums->binned && i < sums->domain->nr_bins; i++)
		kwatt_clear_sum(&sums->domain->bins[i].sum, sums->nr_events);
	sums->nr_cpus = 0;
	sums->ns = 0;
	sums->binned_ns = 0;
	sums->busy_ns = 0;
	sums->running_ppm = KWATT_PPM;
	sums->oldest_ns = now_ns;
}

static void add_time(struct kwatt_sum *sum, u64 ns, u32 isolated_busy_ppm, u64 cycles)
{
	sum->ns += ns;
	sum->cycles += cycles;
	sum->isolated_busy_ns += kwatt_ppm_of(ns, isolated_busy_ppm);
}

static void finish_sums(struct kwatt_sums *sums)
{
	struct kwatt_bin *bins = sums->domain->bins;

	/* A domain whose CPUs are all offline idles in its lowest state. */
	if (!sums->nr_cpus) {
		struct kwatt_sum *sum = sums->binned ? &bins->sum : &sums->total;

		sums->nr_cpus = 1;
		sums->ns = STRETCHED_NS;
		sum->ns = STRETCHED_NS;
		sum->cycles = kwatt_to_cycles(bins->khz, STRETCHED_NS);
	}
	for (u32 i = 0; sums->binned && i < sums->domain->nr_bins; i++) {
		kwatt_add_sum(&sums->total, &bins[i].sum, sums->nr_events);
		sums->binned_ns += max(bins[i].sum.ns, bins[i].sum.busy_ns);
	}
}

static bool is_included(const struct kwatt_cpu *c)
{
	/* Pairs with the release in kwatt_window_include(). */
	return smp_load_acquire(&c->window.included);
}

/*
 * A sample stands for as long as it took to gather, and a little longer for the next to come.
 * After that the CPU has gone to sleep, or else its tick is late.
 */
static __always_inline bool has_lapsed(const struct kwatt_cpu *c, const struct kwatt_sample *latest, u64 now_ns)
{
	s64 stands_ns = max_t(u64, latest->period_ns, TICK_NSEC) * 9 / 8;

	return (s64)(now_ns - latest->ns) > stands_ns && READ_ONCE(c->awake_since_ns) != latest->ns;
}

/* Returns the count of samples, to check afterwards. @to is NULL while the CPU sleeps. */
static __always_inline unsigned int find_tick(const struct kwatt_cpu *c, u64 now_ns, struct kwatt_tick *tick,
					      const struct kwatt_sample **from, const struct kwatt_sample **to)
{
	unsigned int seq = raw_read_seqcount_latch(&c->latch);
	const struct kwatt_sample *a = c->ring[(seq - 1) % KWATT_RING_SAMPLES];
	const struct kwatt_sample *b = c->ring[seq % KWATT_RING_SAMPLES];
	u64 period_ns = READ_ONCE(b->period_ns), busy_ns = b->busy_ns - a->busy_ns;

	*tick = (struct kwatt_tick){ .khz = READ_ONCE(c->bins.khz) };
	*from = a;
	*to = NULL;
	if (!period_ns || !busy_ns || has_lapsed(c, b, now_ns))
		return seq;
	*to = b;
	tick->at_ns = b->ns;
	tick->period_ns = period_ns;
	tick->busy_ns = busy_ns;
	tick->khz = kwatt_mean_khz(b->busy_cycles - a->busy_cycles, busy_ns);
	return seq;
}

void kwatt_read_tick(const struct kwatt_cpu *c, u64 now_ns, struct kwatt_tick *tick)
{
	const struct kwatt_sample *from, *to;
	unsigned int seq;

	do {
		seq = find_tick(c, now_ns, tick, &from, &to);
		if (to)
			tick->uw = min(div64_u64((to->energy_kfj - from->energy_kfj) << 10, tick->period_ns),
				       c->bins.domain->range_uw);
	} while (kwatt_latch_retry(&c->latch, seq));
}

/* Adds the counts between two samples, times @gain / 2^16. */
static __always_inline void add_stretched(struct kwatt_sum *sum, const struct kwatt_sample *from,
					  const struct kwatt_sample *to, u64 gain, u32 nr_events)
{
	u64 *events = sum->events;

	for (size_t i = 0; i < nr_events; i++)
		events[i] += mul_u64_u64_shr(to->events[i] - from->events[i], gain, 16);
}

/* Returns false if the CPU has taken so many samples meanwhile that these were overwritten. */
static __always_inline bool add_tick(struct kwatt_sums *sums, const struct kwatt_cpu *c, bool wanted, u32 khz,
				     u64 now_ns)
{
	const struct kwatt_sample *from, *to;
	struct kwatt_tick tick;
	unsigned int seq = find_tick(c, now_ns, &tick, &from, &to);
	u64 gain = to ? div64_u64(STRETCHED_NS << 16, tick.period_ns) : 0;
	u64 busy_ns = tick.busy_ns * gain >> 16;
	struct kwatt_sum *sum;

	sums->nr_cpus++;
	sums->ns += STRETCHED_NS;
	sums->busy_ns += busy_ns;
	if (!wanted)
		return true;

	/* Counts follow the clock. */
	if (khz && tick.khz)
		gain = div_u64(gain * khz, tick.khz);
	khz = khz ?: tick.khz;
	sum = sums->binned ? &kwatt_find_bin(sums->domain, khz)->sum : &sums->total;
	add_time(sum, STRETCHED_NS, READ_ONCE(c->window.isolated_busy_ppm), kwatt_to_cycles(khz, STRETCHED_NS));
	if (!to)
		return true;
	sums->oldest_ns = min(sums->oldest_ns, tick.at_ns);
	sum->busy_ns += busy_ns;
	sum->busy_cycles += kwatt_to_cycles(khz, busy_ns);
	add_stretched(sum, from, to, gain, sums->nr_events);
	return !kwatt_latch_retry(&c->latch, seq);
}

/* The latest tick of those of @cpus that are in the domain, as it would have been at @khz unless that is 0. */
void kwatt_sum_tick(struct kwatt_sums *sums, const struct cpumask *cpus, u32 khz, u64 now_ns)
{
	bool whole;

	do {
		whole = true;
		start_sums(sums, now_ns);
		kwatt_for_each_member(c, sums->domain)
			whole &= !is_included(c) || add_tick(sums, c, cpumask_test_cpu(c->cpu, cpus), khz, now_ns);
	} while (!whole);
	finish_sums(sums);
}

/* A CPU's time is known up to now if it sleeps, and else up to its waking or its latest sample. */
static __always_inline u64 known_until_ns(const struct kwatt_cpu *c, const struct kwatt_mark *start,
					  const struct kwatt_sample *latest, u64 now_ns)
{
	return max3(min(READ_ONCE(c->awake_since_ns), now_ns), latest->ns, start->until_ns + 1);
}

/* A nohz_full CPU takes no samples, so the kernel's own statistics say how busy it has been. */
static __always_inline u32 isolated_busy_ppm(const struct kwatt_cpu *c, const struct kwatt_mark *start,
					     struct kwatt_mark *end, u64 now_ns)
{
	if (!kwatt_cpu_is_isolated(c->cpu))
		return 0;
	end->not_busy_ns = kwatt_cpu_not_busy_ns(c->cpu);
	return KWATT_PPM - kwatt_ratio_ppm(max_t(s64, end->not_busy_ns - start->not_busy_ns, 0), now_ns - start->until_ns);
}

/* Makes the CPU's mark for the next window, and empties its bins up to there. */
static __always_inline void close_cpu(struct kwatt_cpu *c, const struct kwatt_mark *start, struct kwatt_mark *end,
				      u64 now_ns)
{
	unsigned int seq;

	WRITE_ONCE(c->window.isolated_busy_ppm, isolated_busy_ppm(c, start, end, now_ns));
	raw_spin_lock_irq(&c->bins.lock);
	do {
		seq = raw_read_seqcount_latch(&c->latch);
		kwatt_copy_sample(end->sample, c->ring[seq % KWATT_RING_SAMPLES], c->nr_events);
		end->until_ns = known_until_ns(c, start, end->sample, now_ns);
	} while (kwatt_latch_retry(&c->latch, seq));
	kwatt_bins_drain(&c->bins, end->sample, end->until_ns, c->window.isolated_busy_ppm);
	end->cycles = kwatt_bins_cycles(&c->bins, end->until_ns);
	raw_spin_unlock_irq(&c->bins.lock);
}

/* Adds the CPU's part of the open window to the total. Returns false if it has taken a sample meanwhile. */
static __always_inline bool peek_at_cpu(struct kwatt_sums *sums, const struct kwatt_cpu *c,
					const struct kwatt_mark *start, struct kwatt_mark *end, u64 now_ns)
{
	unsigned int seq = raw_read_seqcount_latch(&c->latch);

	end->sample = c->ring[seq % KWATT_RING_SAMPLES];
	end->until_ns = known_until_ns(c, start, end->sample, now_ns);
	add_time(&sums->total, end->until_ns - start->until_ns, isolated_busy_ppm(c, start, end, now_ns),
		 max_t(s64, kwatt_bins_cycles(&c->bins, end->until_ns) - start->cycles, 0));
	kwatt_add_growth(&sums->total, start->sample, end->sample, sums->nr_events);
	return !kwatt_latch_retry(&c->latch, seq);
}

/*
 * The share of the window in which any CPU was busy. If they were awake at @all instants
 * between them, and at least one was at @any, then all / any were busy at a time, and
 *
 *	running = mean number of busy CPUs / (all / any)
 *
 * It is at least the share of the busiest CPU, which makes it exact for a steady load.
 */
static u32 running_ppm(const struct kwatt_sums *sums, u32 busiest_ppm, u64 start_ns, u64 now_ns)
{
	u32 shift = sums->config->instant_shift, all = 0;
	u64 end = kwatt_count_instants(now_ns, shift), any = 0;
	u64 window = kwatt_instant_bits(kwatt_count_instants(start_ns, shift), end);
	u64 busy_ppm = (u64)kwatt_ratio_ppm(sums->busy_ns, sums->ns) * sums->nr_cpus;

	kwatt_for_each_member(c, sums->domain) {
		bool asleep = READ_ONCE(c->awake_since_ns) == KWATT_ASLEEP;
		u64 bits = kwatt_awake_bits(&c->log, asleep ? kwatt_count_instants(READ_ONCE(c->slept_ns), shift) : end, end);

		bits &= is_included(c) ? window : 0;
		all += hweight64(bits);
		any |= bits;
	}
	return clamp_t(u64, all ? div_u64(busy_ppm * hweight64(any), all) : busy_ppm,
		       max3(busiest_ppm, kwatt_os_window(sums)->least_running_ppm, LEAST_RUNNING_PPM), KWATT_PPM);
}

/* The window up to @now_ns. If it @weighs, which needs the meter's lock, it sets each CPU's weight. */
void kwatt_sum_window(struct kwatt_sums *sums, u64 now_ns, bool weighs)
{
	u64 most_busy_ns, busiest_span_ns = 0;
	bool whole;

	do {
		whole = true;
		most_busy_ns = 0;
		start_sums(sums, now_ns);
		kwatt_for_each_member(c, sums->domain) {
			struct kwatt_mark *start = &c->window.start[sums->half], seen, *end = &seen;

			if (!is_included(c))
				continue;
			if (sums->type == KWATT_SPAN_WINDOW) {
				end = &c->window.start[!sums->half];
				close_cpu(c, start, end, now_ns);
			} else {
				whole &= peek_at_cpu(sums, c, start, end, now_ns);
			}
			if (weighs)
				c->window.weight = end->sample->energy_kfj - start->sample->energy_kfj;
			if (end->sample->busy_ns - start->sample->busy_ns > most_busy_ns) {
				most_busy_ns = end->sample->busy_ns - start->sample->busy_ns;
				busiest_span_ns = end->until_ns - start->until_ns;
			}
			sums->ns += end->until_ns - start->until_ns;
			sums->nr_cpus++;
		}
	} while (!whole);
	finish_sums(sums);
	sums->busy_ns = sums->total.busy_ns;
	sums->running_ppm = running_ppm(sums, kwatt_ratio_ppm(most_busy_ns, busiest_span_ns), sums->config->start[sums->half].ns, now_ns);
}

void kwatt_sum_start_lap(struct kwatt_sums *sums)
{
	start_sums(sums, 0);
}

/* Copies the CPU's latest sample into @to. All that it did since @from goes to the bin of its mean frequency. */
void kwatt_sum_add_lap(struct kwatt_sums *sums, const struct kwatt_cpu *c, const struct kwatt_sample *from,
		       struct kwatt_sample *to, u64 length_ns)
{
	struct kwatt_sum *sum;
	unsigned int seq;
	u64 busy_ns;
	u32 khz;

	do {
		seq = raw_read_seqcount_latch(&c->latch);
		kwatt_copy_sample(to, c->ring[seq % KWATT_RING_SAMPLES], c->nr_events);
	} while (kwatt_latch_retry(&c->latch, seq));
	busy_ns = to->busy_ns - from->busy_ns;
	khz = busy_ns ? kwatt_mean_khz(to->busy_cycles - from->busy_cycles, busy_ns) : READ_ONCE(c->bins.khz);
	sum = &kwatt_find_bin(sums->domain, khz)->sum;
	add_time(sum, length_ns, READ_ONCE(c->window.isolated_busy_ppm), kwatt_to_cycles(khz, length_ns));
	kwatt_add_growth(sum, from, to, sums->nr_events);
	sums->most_busy_ns = max(sums->most_busy_ns, busy_ns);
	sums->ns += length_ns;
	sums->nr_cpus++;
}

void kwatt_sum_finish_lap(struct kwatt_sums *sums, u64 start_ns, u64 length_ns)
{
	finish_sums(sums);
	sums->busy_ns = sums->total.busy_ns;
	sums->running_ppm = running_ppm(sums, kwatt_ratio_ppm(sums->most_busy_ns, length_ns), start_ns, start_ns + length_ns);
}

/* The utilisation of the whole span. Offline CPUs have no P-state, but count as idle. */
u32 kwatt_sums_util_ppm(const struct kwatt_sums *sums)
{
	return kwatt_ratio_ppm(sums->busy_ns + sums->total.isolated_busy_ns,
			       div_u64(sums->ns, sums->nr_cpus) * READ_ONCE(sums->domain->nr_present));
}

/*
 * Returns false if nothing fell in @sum. Rates are over the time that is known, and not
 * over the window's length, since a busy CPU's counts reach only to its last tick.
 */
bool kwatt_find_shares(const struct kwatt_sums *sums, const struct kwatt_sum *sum, struct kwatt_shares *shares)
{
	u32 nr_present = READ_ONCE(sums->domain->nr_present);
	u64 length_ns, weight;
	s64 khz;

	if (!sum->ns && !sum->busy_ns)
		return false;
	length_ns = div_u64(sums->ns, sums->nr_cpus);
	/* A bin's time and its counts may be a tick apart, but the total of the bins is all of the span. */
	shares->share_ppm = kwatt_ratio_ppm(max(sum->ns, sum->busy_ns), sums->binned_ns ?: sums->ns) ?: 1;
	if (sums->binned && sum == &sums->total)
		shares->share_ppm = KWATT_PPM;
	shares->busy_share_ppm = sums->busy_ns ? kwatt_ratio_ppm(sum->busy_ns, sums->busy_ns) : shares->share_ppm;
	shares->busy_share_ppm = (u64)shares->busy_share_ppm * sums->running_ppm / KWATT_PPM;
	shares->span_ns = kwatt_ppm_of(length_ns, shares->share_ppm) ?: 1;
	shares->busy_span_ns = kwatt_ppm_of(length_ns, shares->busy_share_ppm) ?: 1;
	shares->util_ppm = kwatt_ratio_ppm(sum->busy_ns, shares->busy_span_ns * nr_present);
	shares->isolated_util_ppm = kwatt_ratio_ppm(sum->isolated_busy_ns, shares->span_ns * nr_present);

	khz = kwatt_mean_khz(sum->cycles, sum->ns);
	weight = sum->busy_ns * BUSY_WEIGHT * nr_present;
	shares->idle_khz = khz;
	shares->khz = khz + div_s64((kwatt_mean_khz(sum->busy_cycles, sum->busy_ns) - khz) *
				    kwatt_ratio_ppm(weight, weight + sum->ns), KWATT_PPM);
	/* A measurement that is all but on a P-state is on it, which spares evaluating the next one too. */
	khz = sum == &sums->total ? 0 : container_of(sum, struct kwatt_bin, sum)->khz;
	if (abs(shares->khz - khz) < khz / 512)
		shares->khz = khz;
	return true;
}
