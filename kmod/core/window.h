/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_WINDOW_H
#define KWATT_WINDOW_H

#include "core/energy.h"
#include "core/sum.h"

/* A window that has just ended. Its rows are the sums of the domains' bins. */
struct kwatt_window {
	const struct kwatt_config *config;
	const struct kwatt_sums *sums;	/* one for each domain */
	u32 sequence;
	u64 end_ns;		/* on CLOCK_MONOTONIC */
	u64 length_ns;
	bool estimated;
	u64 power_uw;
	u32 out_of_range_ppm;
	u32 isolated_cpus;
};

/* All of these need the meter's lock, and the last three a model. */
void kwatt_window_open(struct kwatt_config *config, u64 start_ns);
void kwatt_window_inherit(struct kwatt_config *config, const struct kwatt_config *prev);
void kwatt_window_include(struct kwatt_config *config);
void kwatt_window_end(struct kwatt_config *config, bool books, struct kwatt_window *window);
u64 kwatt_window_peek_uj(const struct kwatt_config *config, u64 *length_ns);
u64 kwatt_window_tick_uw(const struct kwatt_config *config);
void kwatt_window_follow_step(struct kwatt_config *config);

static inline u64 kwatt_window_start_ns(const struct kwatt_config *config)
{
	return config->start[kwatt_open_half(config)].ns;
}

#endif /* KWATT_WINDOW_H */
