/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_CROSS_VALIDATE_H
#define KWATT_CROSS_VALIDATE_H

#include "fit/train.h"

enum split {
	SPLIT_UNSEEN,	/* whole workloads, or else runs, or else stretches of time */
	SPLIT_SEEN,	/* short blocks of windows */
};

double *cross_validate(const struct dataset *dataset, const struct fit_options *options,
		       enum split split, GError **error);
double mean_error_pct(const struct dataset *dataset, const double *estimates);
const char *split_unit(const struct dataset *dataset, enum split split);

#endif /* KWATT_CROSS_VALIDATE_H */
