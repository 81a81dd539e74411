/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_LADDER_H
#define KWATT_LADDER_H

#include <kwatt/api.h>

#include "limit.h"

#define KWATT_MAX_RUNGS	16
#define KWATT_MAX_KINDS	8

/* The policies that have the same range of frequencies. */
struct kwatt_kind {
	struct cpumask cpus;
	u32 min_khz, max_khz;
	u32 nr_khz;
	u32 khz[KWATT_MAX_RUNGS];
};

/* The ceilings that the whole machine can be under, from the lowest. The top rung is no limit. */
struct kwatt_ladder {
	struct kwatt_limit *limit;
	u32 nr_rungs;
	u32 nr_kinds;
	struct kwatt_kind kinds[KWATT_MAX_KINDS];
	struct cpumask free_cpus;	/* isolated, offline, or with no policy */
};

/* All of these sleep, but for the predictions. */
struct kwatt_ladder *kwatt_ladder_create(void);
void kwatt_ladder_survey(struct kwatt_ladder *ladder);
void kwatt_ladder_apply(struct kwatt_ladder *ladder, u32 rung);
void kwatt_ladder_free(struct kwatt_ladder *ladder);
s64 kwatt_ladder_predict_uw(const struct kwatt_ladder *ladder, u32 rung, enum kwatt_load load);
u32 kwatt_ladder_khz(const struct kwatt_ladder *ladder, u32 rung);

#endif /* KWATT_LADDER_H */
