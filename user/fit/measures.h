/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_MEASURES_H
#define KWATT_MEASURES_H

#include "fit/layered.h"

constexpr int NR_BINS = 32;

/* Something to cut on: (x[feature] - minus * x[other]) / (per * x[other] + offset). */
struct measure {
	guint feature;
	guint other;
	double minus, per, offset;
	double edges[NR_BINS - 1];	/* between the bins */
	guint nr_edges;
	guint8 *bins;			/* of each sample */
};

GArray *measures_of(const struct layered_problem *problem);

/* A number under @limit. GLib's generator costs more than the work on the sample that it picks. */
static inline guint32 draw(guint64 *state, guint32 limit)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (*state >> 32) * limit >> 32;
}

#endif /* KWATT_MEASURES_H */
