/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_FIT_LOAD_H
#define KWATT_FIT_LOAD_H

#include "fit/dataset.h"
#include "fit/pstates.h"

int load_feature(const struct dataset *dataset, struct window_set set);

/* The model's features are the dataset's, and @load is what load_feature() gave. */
void load_note_busiest(struct model *model, guint domain, const struct dataset *dataset, const struct pstate_rows *states, int load);
void load_extend_down(struct model *model, const struct dataset *dataset, struct window_set set, int load);
void load_extend_up(struct model *model, int load);

#endif /* KWATT_FIT_LOAD_H */
