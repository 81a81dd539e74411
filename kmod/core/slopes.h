/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_SLOPES_H
#define KWATT_SLOPES_H

#include "core/sum.h"

/* These need the meter's lock. */
int kwatt_slopes_init(const struct kwatt_config *config, const struct kwatt_power_domain *domain);
bool kwatt_slopes_update(const struct kwatt_sums *sums, s64 dynamic_uw);

#endif /* KWATT_SLOPES_H */
