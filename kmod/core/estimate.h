/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_ESTIMATE_H
#define KWATT_ESTIMATE_H

#include <kwatt/api.h>

#include "core/sum.h"

/* In any context but NMI. */
u32 kwatt_least_running_ppm(const struct kwatt_config *config, const u64 *os_milli);
u64 kwatt_os_milli(const struct kwatt_sums *sums, const struct kwatt_shares *shares,
		   enum kwatt_os_counter counter);
void kwatt_fill_row(const struct kwatt_sums *sums, const struct kwatt_sum *sum,
		    const struct kwatt_shares *shares, struct kwatt_row *row);
void kwatt_estimate_quickly(const struct kwatt_sums *sums, enum kwatt_load load, const u32 *gains_ppm,
			    struct kwatt_estimate *estimate);
bool kwatt_is_quiet(const struct kwatt_power_domain *domain, const struct kwatt_past *past);

/* These need the meter's lock. */
void kwatt_estimate_fully(const struct kwatt_sums *sums, struct kwatt_history *next,
			  struct kwatt_estimate *estimate);
void kwatt_find_gains(const struct kwatt_sums *sums, const struct kwatt_estimate *full, u32 *gains_ppm);

#endif /* KWATT_ESTIMATE_H */
