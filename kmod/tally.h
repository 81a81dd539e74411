/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_TALLY_H
#define KWATT_TALLY_H

#include "cpu.h"

/* One bin's sum, as a row of a trace. */
struct kwatt_sample {
	u32 khz;
	u32 share_ppm;
	u32 util_ppm;
	u32 isolated_util_ppm;
	bool after_window;	/* it is no part of the window that the OS counters were read for */
	u32 lapsed_ppm;		/* of its time, for which that window's rates no longer stand */
	u64 span_ns;		/* the share of the window */
	const u64 *counts;	/* one for each slot */
};

/* All of these need the sampler's lock. */
void kwatt_tally_window(struct kwatt_plan *plan, u64 now_ns);
void kwatt_tally_os(struct kwatt_plan *plan, u64 length_ns);
void kwatt_tally_last_tick(struct kwatt_plan *plan, u64 now_ns);
void kwatt_tally_read_fast(struct kwatt_cpu *c, u64 now_ns, struct kwatt_fast *fast, u64 *counts);
bool kwatt_tally_sample(const struct kwatt_group *group, const struct kwatt_bin *bin,
			struct kwatt_sample *sample);

static inline u64 kwatt_sample_os_milli(const struct kwatt_group *group,
					const struct kwatt_sample *sample, enum kwatt_os_counter counter)
{
	u64 milli = kwatt_os_value_milli(group->os, counter, sample->util_ppm, group->window_util_ppm,
					 sample->after_window);

	if (sample->lapsed_ppm && kwatt_os_lapses(counter))
		milli -= mul_u64_u32_div(milli, sample->lapsed_ppm, KWATT_PPM);
	return milli;
}

#endif /* KWATT_TALLY_H */
