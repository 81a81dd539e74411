/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_TRAIN_H
#define KWATT_TRAIN_H

#include "fit/dataset.h"
#include "fit/method.h"

struct model *train(const struct dataset *dataset, struct window_set set,
		    const struct fit_options *options);

#endif /* KWATT_TRAIN_H */
