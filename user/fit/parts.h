/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_PARTS_H
#define KWATT_PARTS_H

#include "fit/dataset.h"
#include "model/model.h"

double *parts_main_watts(const struct trace *trace);
void parts_add_others(struct model *model, const struct dataset *dataset, struct window_set set,
		      bool linear_disk);

#endif /* KWATT_PARTS_H */
