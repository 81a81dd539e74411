/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_SAMPLES_H
#define KWATT_SAMPLES_H

#include "model/model.h"

/*
 * A sum is split into up to this many parts, however many threads there are,
 * and the parts add up in order. That is why a model does not depend on the thread count.
 */
constexpr int NR_PARTS = 16;

/* Inner loops are built twice on x86-64, where the baseline has no wide vectors. */
#if defined(__x86_64__) && !defined(__clang__)
#define VECTORISED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define VECTORISED
#endif

/* What a solver sees: columns of equal length. */
typedef struct samples {
	size_t count;
	guint nr_features;
	const double **x;
	const double *y;
	const double *weight;	/* NULL if all are 1 */
	double *reach;		/* the largest magnitude that each feature may be evaluated at */
	double *storage;	/* NULL if the columns are borrowed */
} Samples;

struct samples *samples_pick(const struct samples *from, const guint32 *rows, size_t count,
			     const guint *features, guint nr_features);
struct samples *samples_slice(const struct samples *from, size_t start, size_t end);
struct samples *samples_thin(const struct samples *from, size_t most, guint32 seed);
void term_values(const struct term *term, const struct samples *samples, size_t start, size_t count,
		 double *values);
void samples_free(struct samples *samples);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Samples, samples_free)

guint32 *sort_by_group(const guint32 *items, const guint32 *group_of, size_t count, guint nr_groups,
		       size_t *starts);

static inline double sample_weight(const struct samples *samples, size_t i)
{
	return samples->weight ? samples->weight[i] : 1;
}

/* Adds each later part's @cells to the first's. */
static inline void add_up_parts(double *sums, size_t cells, int nr_parts)
{
	for (int part = 1; part < nr_parts; part++) {
		for (size_t i = 0; i < cells; i++)
			sums[i] += sums[part * cells + i];
	}
}

#endif /* KWATT_SAMPLES_H */
