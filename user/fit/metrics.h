/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_METRICS_H
#define KWATT_METRICS_H

#include "fit/dataset.h"
#include "model/model.h"

/* A window's estimate beside its reading. */
struct outcome {
	guint32 window;
	guint32 fold;	/* that held it out, in a cross-validation */
	double estimate;
	double measured;
};

struct metrics {
	size_t count;
	double mape_pct;
	double median_pct;
	double p90_pct;
	double rmse_watts;
	double dre_pct;		/* NaN if power never changed */
	double energy_pct;	/* signed: positive if the estimate is too high */
};

/* What DRE divides by. */
struct dynamic_range {
	double idle_watts;
	double max_watts;
	const char *idle_source;
};

/* The metrics of one P-state, workload or machine. */
struct slice {
	char *name;
	struct metrics metrics;
};

enum slicing { BY_PSTATE, BY_WORKLOAD, BY_MACHINE, NR_SLICINGS };

GArray *outcomes_new(void);
[[nodiscard]]
bool outcomes_add(GArray *outcomes, const struct model *model, const struct trace *trace,
		  struct window_set set, GError **error);
double outcomes_mape_pct(const GArray *outcomes);
void outcomes_fold_spread_pct(const GArray *outcomes, double spread[2]);
double *outcomes_sorted_errors_pct(const GArray *outcomes);
struct dynamic_range dynamic_range_of(const struct trace *trace, double idle_watts);
struct metrics metrics_of(const GArray *outcomes, const struct trace *trace, struct dynamic_range range);
GArray *slices_of(const GArray *outcomes, const struct trace *trace, struct dynamic_range range,
		  enum slicing slicing);

#endif /* KWATT_METRICS_H */
