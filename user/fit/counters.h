/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_COUNTERS_H
#define KWATT_COUNTERS_H

#include "fit/dataset.h"

void keep_useful_counters(const struct dataset *dataset, struct window_set set, GPtrArray *features);
void limit_counters(const struct dataset *dataset, struct window_set set, int most, bool prefer_first,
		    GPtrArray *features);

#endif /* KWATT_COUNTERS_H */
