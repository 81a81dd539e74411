/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_LAYERED_H
#define KWATT_LAYERED_H

#include "fit/method.h"
#include "fit/mixed.h"
#include "fit/pstates.h"

/* One domain's rows. The samples' features are the model's. */
struct layered_problem {
	const struct samples *samples;
	const struct model *model;
	int frequency;		/* that feature's number, or -1 */
	guint32 seed;
	bool draft;
};

guint32 *layered_thin(struct window_set *set);
void layered_features(const struct dataset *dataset, struct window_set set, GPtrArray *features,
		      GPtrArray *derived);
void fit_layered(const struct samples *rows, const double *by_curves, const struct pstate_rows *states,
		 const struct trace *trace, const struct fit_options *options, const struct model *model,
		 struct component *component);

void fit_curves(const struct mixed_problem *problem);
void fit_layers(const struct layered_problem *problem, const double *estimates, struct component *component);

#endif /* KWATT_LAYERED_H */
