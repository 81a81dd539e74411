/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_CROSS_VALIDATE_H
#define KWATT_CROSS_VALIDATE_H

#include "fit/metrics.h"
#include "fit/train.h"

enum split {
	SPLIT_UNSEEN,	/* five folds of whole workloads, or else runs, or else stretches of time */
	SPLIT_SEEN,	/* five folds of short blocks */
	SPLIT_PIGA,	/* half of the windows, at random, and then the other half */
	SPLIT_CHAOS,	/* five folds of runs; each trains on a tenth as much as it is tested on */
	NR_SPLITS
};

extern const char *const split_names[NR_SPLITS];

[[nodiscard]]
GArray *cross_validate(const struct dataset *dataset, const struct fit_options *options,
		       enum split split, GError **error);
const char *split_unit(const struct dataset *dataset, enum split split);

#endif /* KWATT_CROSS_VALIDATE_H */
