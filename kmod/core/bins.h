/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_BINS_H
#define KWATT_BINS_H

#include <linux/spinlock.h>

#include "core/config.h"
#include "core/fixed.h"

/* One CPU's running totals at one moment. They only add up, and may wrap. */
struct kwatt_sample {
	struct kwatt_sample *next;	/* in its ring */
	u64 ns;			/* the moment */
	u64 period_ns;		/* over which the growth since the sample before is a rate */
	u64 busy_ns;
	u64 busy_cycles;
	u64 energy_kfj;		/* above idle and by the slopes, in units of 1024 fJ */
	u64 events[];
};

/* One CPU's time and counts since the last window, by bin. */
struct kwatt_cpu_bins {
	const struct kwatt_power_domain *domain;
	u32 nr_events;
	raw_spinlock_t lock;

	/* The frequency from @since_ns on, and the cycles before. @seq is for readers without the lock. */
	seqcount_t seq;
	u32 khz;
	struct kwatt_bin *time_bin;
	u64 since_ns;
	u64 cycles;

	/* The counts since @binned belong to @bin. Only the CPU itself changes @bin. */
	struct kwatt_bin *bin;
	const struct kwatt_sample *binned;	/* the window's first sample, or @copy */
	struct kwatt_sample *copy;

	/* What the bins that have been left hold. Only those from @first_used to before @end_used hold anything. */
	struct kwatt_sum *sums;
	u32 first_used;
	u32 end_used;
};

static inline void kwatt_add_growth(struct kwatt_sum *sum, const struct kwatt_sample *from,
				    const struct kwatt_sample *to, u32 nr_events)
{
	u64 *events = sum->events;

	sum->busy_ns += to->busy_ns - from->busy_ns;
	sum->busy_cycles += to->busy_cycles - from->busy_cycles;
	for (size_t i = 0; i < nr_events; i++)
		events[i] += to->events[i] - from->events[i];
}

static inline void kwatt_copy_sample(struct kwatt_sample *to, const struct kwatt_sample *from, u32 nr_events)
{
	*to = *from;
	for (size_t i = 0; i < nr_events; i++)
		to->events[i] = from->events[i];
}

static inline void kwatt_add_sum(struct kwatt_sum *all, const struct kwatt_sum *part, u32 nr_events)
{
	const u64 *from = part->events;
	u64 *to = all->events;

	all->ns += part->ns;
	all->cycles += part->cycles;
	all->busy_ns += part->busy_ns;
	all->busy_cycles += part->busy_cycles;
	all->isolated_busy_ns += part->isolated_busy_ns;
	for (size_t i = 0; i < nr_events; i++)
		to[i] += from[i];
}

/* A running total of the cycles of all time, idle or not. */
static __always_inline u64 kwatt_bins_cycles(const struct kwatt_cpu_bins *b, u64 until_ns)
{
	unsigned int seq;
	u64 cycles;

	do {
		s64 ns;

		seq = raw_read_seqcount_begin(&b->seq);
		ns = until_ns - b->since_ns;
		cycles = kwatt_to_cycles(b->khz, abs(ns));
		cycles = ns < 0 ? b->cycles - cycles : b->cycles + cycles;
	} while (read_seqcount_retry(&b->seq, seq));
	return cycles;
}

void kwatt_clear_sum(struct kwatt_sum *sum, u32 nr_events);
int kwatt_bins_init(struct kwatt_cpu_bins *b, const struct kwatt_power_domain *domain, u32 nr_events, int node);
void kwatt_bins_free(struct kwatt_cpu_bins *b);

/* In any context but NMI. */
void kwatt_bins_start(struct kwatt_cpu_bins *b, const struct kwatt_sample *first, u32 khz);
void kwatt_bins_set_khz(struct kwatt_cpu_bins *b, u32 khz, u64 from_ns);
void kwatt_bins_count_in(struct kwatt_cpu_bins *b, u32 khz, const struct kwatt_sample *after);

/* With the lock of @b and the meter's. */
void kwatt_bins_drain(struct kwatt_cpu_bins *b, const struct kwatt_sample *latest, u64 until_ns,
		      u32 isolated_busy_ppm);

#endif /* KWATT_BINS_H */
