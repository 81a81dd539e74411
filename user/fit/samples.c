// SPDX-License-Identifier: GPL-2.0-or-later
/* Taking some rows and columns of a set of samples. */

#include "fit/samples.h"

static bool is_run(const guint32 *rows, size_t count)
{
	for (size_t i = 1; rows && i < count; i++) {
		if (rows[i] != rows[0] + i)
			return false;
	}
	return true;
}

/* NULL for @rows or @features means the first so many. Adjacent rows are borrowed, not copied. */
struct samples *samples_pick(const struct samples *from, const guint32 *rows, size_t count,
			     const guint *features, guint nr_features)
{
	struct samples *picked = g_new0(struct samples, 1);
	const double **columns = g_new(const double *, nr_features + 2);
	guint nr_columns = nr_features + 1 + !!from->weight;

	picked->reach = g_new0(double, nr_features + 1);
	for (guint f = 0; f < nr_features; f++) {
		columns[f] = from->x[features ? features[f] : f];
		picked->reach[f] = from->reach ? from->reach[features ? features[f] : f] : 0;
	}
	columns[nr_features] = from->y;
	columns[nr_features + 1] = from->weight;

	if (!is_run(rows, count))
		picked->storage = g_new(double, count * nr_columns);
#pragma omp parallel for if (picked->storage && count > 10000)
	for (guint c = 0; c < nr_columns; c++) {
		double *copy = picked->storage ? picked->storage + c * count : nullptr;

		for (size_t i = 0; copy && i < count; i++)
			copy[i] = columns[c][rows[i]];
		columns[c] = copy ?: columns[c] + (rows && count ? rows[0] : 0);
	}
	picked->count = count;
	picked->nr_features = nr_features;
	picked->x = columns;
	picked->y = columns[nr_features];
	picked->weight = columns[nr_features + 1];
	return picked;
}

/* At most @most samples: one from each stretch, at random, so that a periodic load cannot hide. */
struct samples *samples_thin(const struct samples *from, size_t most, guint32 seed)
{
	size_t count = MIN(from->count, most);
	g_autofree guint32 *rows = count < from->count ? g_new(guint32, count) : nullptr;
	g_autoptr(GRand) rand = rows ? g_rand_new_with_seed(seed) : nullptr;

	for (size_t i = 0; rows && i < count; i++)
		rows[i] = (i + g_rand_double(rand)) * from->count / count;
	return samples_pick(from, rows, count, nullptr, from->nr_features);
}

/* What the term's coefficient multiplies, in @count samples from @start. */
VECTORISED void term_values(const struct term *term, const struct samples *samples, size_t start,
			    size_t count, double *values)
{
	for (size_t i = 0; i < count; i++)
		values[i] = 1;
	for (const struct factor *f = term->factor; f < term->factor + 2 && f->shape; f++) {
		const double *x = samples->x[f->feature] + start;
		double sign = f->shape == KWATT_BELOW ? -1 : 1, knot = f->knot;
		double floor = f->shape == KWATT_PLAIN ? -G_MAXDOUBLE : 0;
		bool root = f->shape == KWATT_ROOT;

#pragma omp simd
		for (size_t i = 0; i < count; i++) {
			double excess = sign * (x[i] - knot);

			values[i] *= root ? sqrt(MAX(excess, 0)) : MAX(excess, floor);
		}
	}
}

void samples_free(struct samples *samples)
{
	g_free(samples->storage);
	g_free(samples->reach);
	g_free(samples->x);
	g_free(samples);
}

/*
 * @items, or 0, 1, ... if that is NULL, in a stable order by group. Group g
 * begins at @starts[g], and @starts has room for one more than the groups.
 */
guint32 *sort_by_group(const guint32 *items, const guint32 *group_of, size_t count, guint nr_groups,
		       size_t *starts)
{
	g_autofree size_t *next = g_new0(size_t, nr_groups + 1);
	guint32 *sorted = g_new(guint32, count + 1);

	for (size_t i = 0; i < count; i++)
		next[group_of[i] + 1]++;
	for (guint g = 0; g < nr_groups; g++)
		next[g + 1] += next[g];
	memcpy(starts, next, (nr_groups + 1) * sizeof(*starts));
	for (size_t i = 0; i < count; i++)
		sorted[next[group_of[i]]++] = items ? items[i] : i;
	return sorted;
}

/* Borrows the samples from @start to @end. */
struct samples *samples_slice(const struct samples *from, size_t start, size_t end)
{
	struct samples *slice = samples_pick(from, nullptr, end - start, nullptr, from->nr_features);

	for (guint f = 0; f < from->nr_features; f++)
		slice->x[f] += start;
	slice->y += start;
	slice->weight = from->weight ? from->weight + start : nullptr;
	return slice;
}
