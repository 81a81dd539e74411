/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_SKETCH_H
#define KWATT_SKETCH_H

#include "fit/dataset.h"

void sketch_training(struct model *model, const struct dataset *dataset);
double sketch_trained_share(const struct model *model, const struct trace *trace);

#endif /* KWATT_SKETCH_H */
