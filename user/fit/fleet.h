/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_FLEET_H
#define KWATT_FLEET_H

#include "trace/trace.h"

/* The machines of a trace: its machine column, or else its files. */
typedef struct fleet {
	const struct trace *trace;
	GPtrArray *names;
	size_t *starts;		/* of each machine in @windows */
	guint32 *windows;
} Fleet;

/* The whole cluster at one time. */
struct moment {
	double time_s;
	guint machines;		/* that have an estimate then */
	double estimate;	/* NaN unless all have */
	double measured;	/* NaN unless all have a reading too */
};

struct fleet *fleet_new(const struct trace *trace);
void fleet_free(struct fleet *fleet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fleet, fleet_free)

GArray *fleet_sum(const struct fleet *fleet, const double *estimates);
guint machines_to_meter(double spread_pct, guint sampled, double bound_pct, guint fleet_size);

#endif /* KWATT_FLEET_H */
