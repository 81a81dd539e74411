/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_SAMPLER_H
#define KWATT_SAMPLER_H

#include <linux/notifier.h>

#include "estimate.h"
#include "ledger.h"

/* What listeners hear, under the sampler's lock. */
enum kwatt_sampler_event {
	KWATT_SAMPLER_WINDOW,	/* with a struct kwatt_window */
	KWATT_SAMPLER_CHANGE,	/* of the plan, of the CPUs, or of whether there is a reading */
};

/* The rows are in the plan's sums. */
struct kwatt_window {
	struct kwatt_plan *plan;
	u32 sequence;
	u64 end_ns;		/* on CLOCK_MONOTONIC */
	u64 length_ns;
	bool estimated;
	u64 power_uw;
	u32 isolated_cpus;
};

struct kwatt_status {
	struct kwatt_reason no_data;	/* empty if @coarse is valid */
	struct kwatt_coarse coarse;
	const struct kwatt_model *model;
	u32 generation;
	u32 window_ms;			/* 0 if nothing is sampled */
	u32 isolated_cpus;
	u32 uncovered_cpus;		/* online, and in no domain */
	const char *tick_hook;
	const char *frequency_source;
};

enum kwatt_fine {
	KWATT_FINE_POWER_UW,
	KWATT_FINE_WINDOW_POWER_UW,
	KWATT_FINE_ENERGY_UJ,
};

int kwatt_sampler_init(void);
void kwatt_sampler_exit(void);

/* In any context but NMI, under rcu_read_lock(). */
const struct kwatt_plan *kwatt_sampler_live_plan(void);
bool kwatt_sampler_knows_ticks(u64 now_ns);
unsigned int kwatt_sampler_window_begin(u64 *start_ns);
bool kwatt_sampler_window_held(unsigned int seq);

/* Everything here may sleep. Readings give -ENODATA when there is no true one. */
int kwatt_sampler_set_model(struct kwatt_model *model, struct kwatt_reason *why);
int kwatt_sampler_set_recording(const struct kwatt_recording *recording,
				struct kwatt_reason *why);
int kwatt_sampler_inspect(int (*inspect)(const struct kwatt_status *status, void *data),
			  void *data);
void kwatt_sampler_end_window(void);
int kwatt_sampler_read_coarse(struct kwatt_coarse *coarse);
int kwatt_sampler_read_fine(enum kwatt_fine what, u64 *value);
int kwatt_sampler_read_cpu(int cpu, struct kwatt_cpu_reading *reading);
void kwatt_sampler_listen(struct notifier_block *listener);
void kwatt_sampler_unlisten(struct notifier_block *listener);

#endif /* KWATT_SAMPLER_H */
