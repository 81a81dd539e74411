/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_SELECT_H
#define KWATT_SELECT_H

#include "fit/dataset.h"

struct verdict {
	const struct column *column;
	int step;	/* of Algorithm 1, at which it went; 0 if it stayed */
	double weight;	/* in the histogram */
	char *why;
};

typedef struct selection {
	guint nr_groups;	/* pairs of a machine and a workload */
	double first_threshold;
	double threshold;
	guint count;
	struct verdict verdicts[];	/* one for each of the dataset's features */
} Selection;

struct selection *selection_new(const struct dataset *dataset, struct window_set set);
void selection_free(struct selection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_free)

GPtrArray *select_features(const struct dataset *dataset, struct window_set set);
GPtrArray *select_general(struct dataset *const *clusters, struct selection *const *selections,
			  guint count);

#endif /* KWATT_SELECT_H */
