/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_SHORTLIST_H
#define KWATT_SHORTLIST_H

#include "fit/dataset.h"

void shortlist_most_useful(const struct dataset *dataset, struct window_set set, guint most, GPtrArray *features);
void shortlist_if_wide(const struct dataset *dataset, struct window_set set, GPtrArray *features);

#endif /* KWATT_SHORTLIST_H */
