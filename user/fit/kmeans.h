/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_KMEANS_H
#define KWATT_KMEANS_H

#include "fit/moments.h"

/* Clusters of standardised samples. None is empty, so there may be fewer than were asked for. */
typedef struct clusters {
	guint count;
	double *centroids;	/* @count rows, in the samples' own units */
	guint32 *of_sample;
	double inertia;
} Clusters;

/* @moments are those of @samples, and no feature is a constant. */
struct clusters *kmeans(const struct samples *samples, const struct moments *moments, guint k,
			guint32 seed);
guint kmeans_elbow(const struct samples *samples, const struct moments *moments, guint most,
		   guint32 seed, double *inertia);
void clusters_free(struct clusters *clusters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Clusters, clusters_free)

#endif /* KWATT_KMEANS_H */
