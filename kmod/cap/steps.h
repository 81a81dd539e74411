/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_STEPS_H
#define KWATT_STEPS_H

#include <kwatt/api.h>

#include "cap/control.h"
#include "cap/qos.h"

#define KWATT_MAX_POLICY_TYPES	8

/* The policies that have the same range of frequencies. */
struct kwatt_policy_type {
	struct cpumask cpus;
	struct cpumask leaders;	/* one CPU of each policy */
	u32 min_khz, max_khz;
	bool has_table;
	u32 reached_khz;	/* when it last ran with no limit, or 0 */
	u32 nr_khz;
	u32 khz[KWATT_MAX_STEPS];
};

/* The ceilings that the whole machine can be under, from the lowest. The top step is no limit. */
struct kwatt_steps {
	struct kwatt_qos *limit;
	u32 nr_steps;
	u32 nr_types;
	u32 nr_policies;
	struct kwatt_policy_type types[KWATT_MAX_POLICY_TYPES];
	struct cpumask free_cpus;	/* isolated, offline, or with no policy */
};

/* All of these sleep, but for the last three. */
struct kwatt_steps *kwatt_steps_create(void);
void kwatt_steps_survey(struct kwatt_steps *steps);
void kwatt_steps_apply(struct kwatt_steps *steps, u32 step);
void kwatt_steps_free(struct kwatt_steps *steps);
void kwatt_steps_note_reached(struct kwatt_steps *steps);
s64 kwatt_steps_predict_uw(const struct kwatt_steps *steps, u32 step, enum kwatt_load load);
u32 kwatt_steps_khz(const struct kwatt_steps *steps, u32 step);

#endif /* KWATT_STEPS_H */
