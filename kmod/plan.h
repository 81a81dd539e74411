/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_PLAN_H
#define KWATT_PLAN_H

#include <linux/cache.h>
#include <linux/cpumask.h>
#include <linux/workqueue.h>
#include <kwatt/evaluate.h>

#include "model.h"
#include "os.h"

/* The model's, a recording's, and one to measure the frequency. */
#define KWATT_MAX_SLOTS (2 * KWATT_MAX_FEATURES + 1)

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

/* Time and counts in one bin. Every field only ever adds up, and may wrap. */
struct kwatt_tally {
	u64 ns;
	s64 drift;		/* (frequency - the bin's) in kHz, times ns / 1024 */
	u64 busy_ns;
	u64 isolated_busy_ns;
	u64 counts[];		/* one for each slot */
};

/* The model made linear around the latest load, for the tick to evaluate. */
struct kwatt_slopes {
	u32 pstate;
	u32 region;
	s64 busy_uw;		/* for one busy CPU */
	s64 count_fj[];		/* one for each slot */
};

/* The frequencies nearest to one point of a domain's grid. */
struct kwatt_bin {
	u32 khz;
	u32 from_khz;
	u32 width_khz;
	u64 idle_uw;
	struct kwatt_slopes *slopes;	/* the tick reads this one */
	struct kwatt_slopes *spare;	/* while the sampler writes this one */
	struct kwatt_tally *sum;	/* over the domain's CPUs; the sampler's scratch */
};

struct kwatt_group {
	const char *name;
	cpumask_var_t cpus;
	u32 nr_present;
	bool sums_are_tick;	/* and not a window */
	u32 nr_summed;		/* the CPUs whose time is in the bins' sums */
	u64 total_ns;		/* and that time */
	u64 max_uw;		/* the most that its components add to their least */
	u64 dynamic_uw;		/* above idle, in the sums last evaluated, but for isolated CPUs */
	u32 window_util_ppm;	/* in the last window */
	struct kwatt_os *os;
	struct kwatt_history *history;
	u32 nr_bins;
	struct kwatt_bin *bins;
};

enum kwatt_clock {
	KWATT_CLOCK_REPORTED,
	KWATT_CLOCK_APERF,
	KWATT_CLOCK_CYCLES,
};

/*
 * What to count and how to bin it, for one model and one recording. Either may
 * be absent. A change to either makes a new plan.
 */
struct kwatt_plan {
	/* The tick reads these, and queues @work when it passes a deadline. */
	u64 deadline_ns;
	u64 calm_until_ns;
	struct work_struct *work;
	struct work_struct *unbound_work;	/* the same, for a CPU that must not run it */

	const struct kwatt_model *model;
	const struct kwatt_recording *recording;
	u64 window_ns;
	u64 os_counters;	/* a bit for each that is open */
	enum kwatt_clock clock;
	u32 cycles_slot;
	u32 nr_slots;
	u32 tally_bytes;
	u32 nr_groups;
	struct kwatt_group groups[KWATT_MAX_COMPONENTS];	/* one for each domain */
	u16 feature_slot[KWATT_MAX_FEATURES];
	u16 recorded_slot[KWATT_MAX_FEATURES];
	struct kwatt_counter *counters[KWATT_MAX_SLOTS];
	u64 scratch_counts[KWATT_MAX_SLOTS];
	struct kwatt_cpu *cpus[];	/* NULL for a CPU in no domain */
};

#define kwatt_for_each_group(group, plan) \
	for (struct kwatt_group *group = (plan)->groups; \
	     group < (plan)->groups + (plan)->nr_groups; group++)

#define kwatt_for_each_bin(bin, group) \
	for (struct kwatt_bin *bin = (group)->bins; \
	     bin < (group)->bins + (group)->nr_bins; bin++)

/* All of these need the sampler's lock. */
struct kwatt_plan *kwatt_plan_create(const struct kwatt_model *model,
				     const struct kwatt_recording *recording,
				     const struct cpumask *online, struct kwatt_reason *why);
void kwatt_plan_free(struct kwatt_plan *plan);
int kwatt_plan_open_cpu(struct kwatt_plan *plan, int cpu, struct kwatt_reason *why);

#endif /* KWATT_PLAN_H */
