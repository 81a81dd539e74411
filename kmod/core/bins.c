// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sorting one CPU's time and counts by frequency. Nothing is added to a bin while
 * the frequency stays in it, only when it leaves or the window ends. A sleeping
 * CPU's time is therefore binned by whoever does that, and nobody is woken for it.
 *
 * The lock is the CPU's own. Others take it once a window, and to report a frequency.
 */

#include <linux/slab.h>

#include "core/bins.h"

void kwatt_clear_sum(struct kwatt_sum *sum, u32 nr_events)
{
	u64 *events = sum->events;

	*sum = (struct kwatt_sum){ .events = events };
	for (size_t i = 0; i < nr_events; i++)
		events[i] = 0;
}

int kwatt_bins_init(struct kwatt_cpu_bins *b, const struct kwatt_power_domain *domain, u32 nr_events, int node)
{
	b->domain = domain;
	b->nr_events = nr_events;
	raw_spin_lock_init(&b->lock);
	seqcount_init(&b->seq);
	b->copy = kzalloc_node(struct_size(b->copy, events, nr_events), GFP_KERNEL, node);
	b->first_used = U32_MAX;
	/* The sums, and after them their events. */
	b->sums = kvzalloc_node(domain->nr_bins * (sizeof(*b->sums) + nr_events * sizeof(u64)), GFP_KERNEL, node);
	if (!b->copy || !b->sums)
		return -ENOMEM;
	for (u32 i = 0; i < domain->nr_bins; i++)
		b->sums[i].events = (u64 *)&b->sums[domain->nr_bins] + i * nr_events;
	return 0;
}

void kwatt_bins_free(struct kwatt_cpu_bins *b)
{
	kfree(b->copy);
	kvfree(b->sums);
}

static struct kwatt_sum *sum_of(struct kwatt_cpu_bins *b, const struct kwatt_bin *bin)
{
	u32 i = bin - b->domain->bins;

	b->first_used = min(b->first_used, i);
	b->end_used = max(b->end_used, i + 1);
	return &b->sums[i];
}

/* Adds the time up to @until_ns to @sum, unless that has been binned, and goes on at @khz. */
static __always_inline u64 bin_time(struct kwatt_cpu_bins *b, struct kwatt_sum *sum, u64 until_ns, u32 khz)
{
	u64 ns = max_t(s64, until_ns - b->since_ns, 0), cycles = kwatt_to_cycles(b->khz, ns);

	sum->ns += ns;
	sum->cycles += cycles;
	raw_write_seqcount_begin(&b->seq);
	b->cycles += cycles;
	b->since_ns += ns;
	WRITE_ONCE(b->khz, khz);
	raw_write_seqcount_end(&b->seq);
	return ns;
}

void kwatt_bins_start(struct kwatt_cpu_bins *b, const struct kwatt_sample *first, u32 khz)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&b->lock, flags);
	b->khz = kwatt_known_khz(b->domain, khz);
	b->since_ns = first->ns;
	b->bin = kwatt_find_bin(b->domain, b->khz);
	b->time_bin = b->bin;
	kwatt_copy_sample(b->copy, first, b->nr_events);
	b->binned = b->copy;
	raw_spin_unlock_irqrestore(&b->lock, flags);
}

void kwatt_bins_set_khz(struct kwatt_cpu_bins *b, u32 khz, u64 from_ns)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&b->lock, flags);
	bin_time(b, sum_of(b, b->time_bin), from_ns, kwatt_known_khz(b->domain, khz));
	b->time_bin = kwatt_find_bin(b->domain, b->khz);
	raw_spin_unlock_irqrestore(&b->lock, flags);
}

/* On the CPU itself, with interrupts off. @after is its latest sample. */
void kwatt_bins_count_in(struct kwatt_cpu_bins *b, u32 khz, const struct kwatt_sample *after)
{
	raw_spin_lock(&b->lock);
	kwatt_add_growth(sum_of(b, b->bin), b->binned, after, b->nr_events);
	kwatt_copy_sample(b->copy, after, b->nr_events);
	b->binned = b->copy;
	b->bin = kwatt_find_bin(b->domain, khz);
	raw_spin_unlock(&b->lock);
}

/* Moves everything up to @latest and @until_ns into the sums of the domain's bins. @latest outlasts the window. */
void kwatt_bins_drain(struct kwatt_cpu_bins *b, const struct kwatt_sample *latest, u64 until_ns,
		      u32 isolated_busy_ppm)
{
	u64 ns = bin_time(b, &b->time_bin->sum, until_ns, b->khz);

	b->time_bin->sum.isolated_busy_ns += kwatt_ppm_of(ns, isolated_busy_ppm);
	kwatt_add_growth(&b->bin->sum, b->binned, latest, b->nr_events);
	b->binned = latest;
	for (u32 i = b->first_used; i < b->end_used; i++) {
		if (!b->sums[i].ns && !b->sums[i].busy_ns)
			continue;
		b->sums[i].isolated_busy_ns = kwatt_ppm_of(b->sums[i].ns, isolated_busy_ppm);
		kwatt_add_sum(&b->domain->bins[i].sum, &b->sums[i], b->nr_events);
		kwatt_clear_sum(&b->sums[i], b->nr_events);
	}
	b->first_used = U32_MAX;
	b->end_used = 0;
}
