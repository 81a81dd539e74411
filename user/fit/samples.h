/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_SAMPLES_H
#define KWATT_SAMPLES_H

#include <glib.h>
#include <stdbool.h>

/*
 * Threads split a sum into this many parts whatever their number, and the parts
 * add up in order. That is why a model does not depend on the thread count.
 */
#define NR_PARTS 16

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
void samples_free(struct samples *samples);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Samples, samples_free)

guint32 *sort_by_group(const guint32 *items, const guint32 *group_of, size_t count, guint nr_groups,
		       size_t *starts);

static inline double sample_weight(const struct samples *samples, size_t i)
{
	return samples->weight ? samples->weight[i] : 1;
}

static inline size_t part_start(size_t count, int part)
{
	return count * part / NR_PARTS;
}

#endif /* KWATT_SAMPLES_H */
