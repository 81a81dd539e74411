/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_LAYERED_H
#define KWATT_LAYERED_H

#include "fit/dataset.h"
#include "fit/method.h"
#include "fit/pstates.h"

constexpr int MOST_GROUPS = 8;

/* One domain's rows, by P-state. The samples' features are the model's. */
struct layered_problem {
	const struct samples *samples;
	const struct pstate_rows *states;
	const struct model *model;
	const guint32 *groups;	/* the workloads, dealt into MOST_GROUPS */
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

/* curves.c fills @estimates for each sample, and layers.c corrects them. */
void fit_curves(const struct layered_problem *problem, struct component *component, double *estimates);
void fit_layers(const struct layered_problem *problem, const double *estimates, struct component *component);

#endif /* KWATT_LAYERED_H */
