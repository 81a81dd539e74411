/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_ESTIMATE_H
#define KWATT_ESTIMATE_H

#include <kwatt/evaluate.h>

#include "tally.h"

struct kwatt_cpu_reading {
	u64 power_uw;	/* above idle */
	u64 energy_uj;	/* above idle */
	u64 khz;
	u64 pstate;
	u64 region;
};

/* In any context. */
void kwatt_estimate_fill_row(const struct kwatt_plan *plan, const struct kwatt_group *group,
			     const struct kwatt_sample *sample, struct kwatt_row *row);

/* All of these need the sampler's lock, and a plan with a model. */
void kwatt_estimate_prepare(struct kwatt_plan *plan);
void kwatt_estimate_sums(struct kwatt_plan *plan, u64 window_ns, struct kwatt_estimate *estimate);
void kwatt_estimate_cpu(struct kwatt_cpu *c, u64 now_ns, struct kwatt_cpu_reading *reading);

#endif /* KWATT_ESTIMATE_H */
