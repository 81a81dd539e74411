/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_SUM_H
#define KWATT_SUM_H

#include "core/config.h"

enum kwatt_span_type {
	KWATT_SPAN_TICK,	/* each CPU's latest, as if that load lasted */
	KWATT_SPAN_LAP,		/* see lap.c */
	KWATT_SPAN_OPEN,	/* the open window, so far */
	KWATT_SPAN_WINDOW,	/* a window that is being ended */
};

/* One domain over a span of time. The caller sets the first group of members. */
struct kwatt_sums {
	const struct kwatt_config *config;
	const struct kwatt_power_domain *domain;
	enum kwatt_span_type type;
	u32 half;		/* of the latched state, as it was during the span */
	bool binned;		/* by bin, in the domain's scratch, under the meter's lock */
	bool after_gap;		/* a window so long that it has no history */
	const struct kwatt_past *os;	/* a lap has OS rates of its own */
	u32 nr_events;
	struct kwatt_sum total;	/* with room for its events */

	/* These are of the whole domain, even where @total is of some CPUs. */
	u32 nr_cpus;
	u64 ns;
	u64 binned_ns;		/* in the bins, which may be a tick more or less */
	u64 busy_ns;
	u32 running_ppm;	/* the time in which it was not idle as a whole */
	u64 most_busy_ns;	/* of one CPU in a lap */
	u64 oldest_ns;		/* when the oldest count was taken */
};

/* One CPU's latest tick. While it sleeps, all but @khz are 0. */
struct kwatt_tick {
	u64 at_ns;
	u64 period_ns;
	u64 busy_ns;
	u64 uw;			/* above idle, by the slopes */
	u32 khz;
};

/* OS counters are read once a window, so a tick or an open window gets the last one's. */
static inline const struct kwatt_past *kwatt_os_window(const struct kwatt_sums *sums)
{
	return sums->os ?: &sums->domain->past[sums->type == KWATT_SPAN_WINDOW ? !sums->half : sums->half];
}

/* In any context but NMI. A reader without the meter's lock checks the config's latch afterwards. */
void kwatt_sum_tick(struct kwatt_sums *sums, const struct cpumask *cpus, u32 khz, u64 now_ns);
void kwatt_sum_window(struct kwatt_sums *sums, u64 now_ns, bool weighs);
bool kwatt_find_shares(const struct kwatt_sums *sums, const struct kwatt_sum *sum, struct kwatt_shares *shares);
u32 kwatt_sums_util_ppm(const struct kwatt_sums *sums);
void kwatt_read_tick(const struct kwatt_cpu *c, u64 now_ns, struct kwatt_tick *tick);

/* These need the meter's lock. */
struct kwatt_sample;
void kwatt_sum_start_lap(struct kwatt_sums *sums);
void kwatt_sum_add_lap(struct kwatt_sums *sums, const struct kwatt_cpu *c, const struct kwatt_sample *from,
		       struct kwatt_sample *to, u64 length_ns);
void kwatt_sum_finish_lap(struct kwatt_sums *sums, u64 start_ns, u64 length_ns);

#endif /* KWATT_SUM_H */
