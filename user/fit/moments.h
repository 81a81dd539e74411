/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_MOMENTS_H
#define KWATT_MOMENTS_H

#include "fit/samples.h"

/* All that a linear fit needs of its samples. The target is variable @nr_features. */
typedef struct moments {
	guint nr_features;
	size_t count;
	double weight;
	double *mean;
	double *deviation;	/* 0 for a constant */
	double *correlation;	/* square; 0 beside a constant, and on its diagonal */
} Moments;

struct moments *moments_of(const struct samples *samples);
struct moments *moments_of_terms(const struct samples *samples, const struct term *terms, guint count);
struct moments *moments_pick(const struct moments *from, const guint *features, guint count);
struct moments *moments_pool(struct moments *const *parts, guint count, int except);
void moments_free(struct moments *moments);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Moments, moments_free)

static inline double correlation(const struct moments *m, guint a, guint b)
{
	return m->correlation[a * (m->nr_features + 1) + b];
}

#endif /* KWATT_MOMENTS_H */
