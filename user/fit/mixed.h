/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_MIXED_H
#define KWATT_MIXED_H

#include "fit/dataset.h"
#include "model/model.h"

/* The model's features are the dataset's. @components has one for each domain, in order. */
struct mixed_problem {
	const struct dataset *dataset;
	struct window_set set;
	const struct model *model;
	struct component *components;
	const double *watts;	/* of its window, for each row of the trace */
};

void fit_pooled(const struct mixed_problem *problem);
void mixed_refit(const struct mixed_problem *problem);
void mixed_impute(const struct mixed_problem *problem, double *estimates, double *row_watts);

#endif /* KWATT_MIXED_H */
