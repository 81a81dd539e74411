/* SPDX-License-Identifier: GPL-2.0-only */
/* What is counted and how it is binned, and what the last window left. setup.c builds it. */
#ifndef KWATT_CONFIG_H
#define KWATT_CONFIG_H

#include <linux/cpumask.h>
#include <linux/seqlock.h>
#include <linux/workqueue.h>
#include <kwatt/evaluate.h>

#include "core/model.h"

/* The model's perf events come first, then a recording's, then one to measure the frequency. */
#define KWATT_MAX_EVENTS	(2 * KWATT_MAX_FEATURES + 1)
/* Channel 0 is the machine, and channel 1 + i is component i. */
#define KWATT_MAX_CHANNELS	(1 + KWATT_MAX_COMPONENTS)

/* What a subscriber wants counted besides the model's needs. */
struct kwatt_recording {
	u32 window_ms;		/* this and the domains apply while there is no model */
	u32 nr_domains;
	u32 nr_events;
	u32 nr_grid;
	u32 grid_khz[KWATT_MAX_PSTATES];
	struct kwatt_domain domains[KWATT_MAX_COMPONENTS];
	struct kwatt_event events[KWATT_MAX_FEATURES];
};

/* What some CPUs did in a span of time. Cycles are as in kwatt_to_cycles(). */
struct kwatt_sum {
	u64 ns;
	u64 cycles;		/* of all that time, idle or not */
	u64 busy_ns;
	u64 busy_cycles;
	u64 isolated_busy_ns;	/* on nohz_full CPUs, and no part of @busy_ns */
	u64 *events;
};

/* A sum's place in its span, with the names of evaluate.h. */
struct kwatt_shares {
	u32 khz;
	u32 idle_khz;
	u32 share_ppm;
	u32 busy_share_ppm;
	u64 span_ns;		/* those shares of the span's length */
	u64 busy_span_ns;
	u32 util_ppm;		/* over @busy_span_ns */
	u32 isolated_util_ppm;	/* over @span_ns */
};

/* The model made linear at the latest load. A femtojoule is a microwatt for a nanosecond. */
struct kwatt_slopes {
	u32 pstate;
	u32 region;
	s64 busy_uw;		/* for one busy CPU */
	s64 event_fj[];
};

/* The frequencies that are nearest to one P-state of a domain. */
struct kwatt_bin {
	u32 khz;
	u32 from_khz;
	u32 width_khz;
	seqcount_latch_t latch;
	struct kwatt_slopes *slopes[2];

	/* Scratch, under the meter's lock: the span last summed, and its power above idle by the curves. */
	struct kwatt_sum sum;
	struct kwatt_shares shares;
	s64 dynamic_uw;
};

/* What a domain's last window leaves to the next. */
struct kwatt_past {
	u32 util_ppm;
	u32 least_running_ppm;
	u64 os_milli[KWATT_NR_OS_COUNTERS];	/* the OS counters' rates and levels, in thousandths */
	struct kwatt_history history;
};

/* CPUs whose counts are summed together. */
struct kwatt_power_domain {
	const char *name;
	u32 index;
	cpumask_var_t cpus;
	struct kwatt_cpu **members;	/* their states, and then NULL */
	u32 nr_present;
	u64 range_uw;		/* the most that its components add to their least */
	u32 nr_bins;
	struct kwatt_bin *bins;
	u64 *events;		/* scratch: those of a total, and then those of each bin's sum */
	u64 os_totals[KWATT_NR_OS_COUNTERS];	/* when the window began */
	struct kwatt_past past[2];
};

/* Where the open window began. */
struct kwatt_start {
	u64 ns;
	u64 energy_uj[KWATT_MAX_CHANNELS];
	u32 gains_ppm[KWATT_MAX_COMPONENTS];	/* see estimate.c */
};

enum kwatt_clock_source {
	KWATT_CLOCK_REPORTED,
	KWATT_CLOCK_APERF,
	KWATT_CLOCK_CYCLES,
};

/* The OS counters, as os/ provides them. @wanted has a bit for each enum kwatt_os_counter. */
struct kwatt_os_ops {
	int (*open)(u64 wanted, struct kwatt_reason *why);
	void (*close)(u64 wanted);
	/* Once a window, and then the next for each domain. A @length_ns of 0 only starts a window. */
	void (*read_machine)(u64 wanted);
	void (*read_domain)(u64 wanted, const struct kwatt_power_domain *domain, u64 length_ns, u64 *last_totals, u64 *milli);
};

/*
 * One model and one recording, either of which may be absent. A change to either makes a new config.
 *
 * Each array of two, here and in a domain or CPU, is latched. The lowest bit of @latch
 * picks the half that describes the open window. Ending a window fills in the other half
 * and then flips the latch, so a reader never waits, and retries if the latch has moved.
 */
struct kwatt_config {
	/* The tick queues @work once it passes the deadline, or the load steps after the calm. */
	u64 deadline_ns;
	u64 calm_until_ns;
	u64 slopes_changed_ns;
	bool lost;		/* a counter has stopped */
	u64 idle_deadline_ns;	/* for a window with next to nothing in it */
	struct work_struct *work;
	struct work_struct *unbound_work;	/* the same, for a CPU that must not run it */

	const struct kwatt_model *model;
	const struct kwatt_recording *recording;
	const struct kwatt_os_ops *os;
	u64 os_counters;	/* a bit for each that is open */
	u64 window_ns;
	u32 instant_shift;	/* see overlap.h */
	u64 read_ns;		/* what reading all events takes on one CPU */
	enum kwatt_clock_source clock;
	u32 cycles_event;
	u32 nr_events;
	u32 nr_domains;

	u64 ticks_known_ns;	/* when every CPU will have had a tick under this config */

	seqcount_latch_t latch;
	struct kwatt_start start[2];
	u32 tick_gains_ppm[KWATT_MAX_COMPONENTS];
	u64 gains_dynamic_uw;	/* the load at which the open window's gains were found */

	struct kwatt_power_domain domains[KWATT_MAX_COMPONENTS];
	u16 feature_event[KWATT_MAX_FEATURES];
	u16 recorded_event[KWATT_MAX_FEATURES];
	struct kwatt_counter *counters[KWATT_MAX_EVENTS];
	struct kwatt_cpu *cpus[];	/* NULL for a CPU in no domain */
};

#define kwatt_for_each_domain(domain, config) \
	for (typeof(&(config)->domains[0]) domain = (config)->domains; \
	     domain < (config)->domains + (config)->nr_domains; domain++)

#define kwatt_for_each_member(c, domain) \
	for (struct kwatt_cpu *c, **c##_next = (domain)->members; (c = *c##_next); c##_next++)

#define kwatt_for_each_bin(bin, domain) \
	for (struct kwatt_bin *bin = (domain)->bins; \
	     bin < (domain)->bins + (domain)->nr_bins; bin++)

static inline struct kwatt_slopes *kwatt_slopes_of(const struct kwatt_bin *bin)
{
	return bin->slopes[raw_read_seqcount_latch(&bin->latch) & 1];
}

static inline u32 kwatt_open_half(const struct kwatt_config *config)
{
	return raw_read_seqcount_latch(&config->latch) & 1;
}

/* An unknown frequency, 0, counts as the top one, as it does in the evaluator. */
static inline u32 kwatt_known_khz(const struct kwatt_power_domain *domain, u32 khz)
{
	return khz ?: domain->bins[domain->nr_bins - 1].khz;
}

static inline struct kwatt_bin *kwatt_find_bin(const struct kwatt_power_domain *domain, u32 khz)
{
	struct kwatt_bin *bin = domain->bins;

	for (u32 count = domain->nr_bins; count > 1; count -= count / 2) {
		if (khz >= bin[count / 2].from_khz)
			bin += count / 2;
	}
	return bin;
}

#endif /* KWATT_CONFIG_H */
