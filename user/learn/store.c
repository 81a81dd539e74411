// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Keeping the learner's windows bounded and varied. What goes first is what a later block of windows is most
 * like. So a week of idling displaces only earlier idling, and a load that ran once stays until it runs again.
 */

#include "learn/store.h"
#include "trace/copy.h"

/* Windows stay or go in blocks, so that most keep their history. */
constexpr size_t MOST_BLOCK_WINDOWS = 10;
constexpr size_t FEWEST_BLOCKS = 200;
/* The latest windows are those that a new model is tried on. */
constexpr double PROTECTED_SHARE = 0.1;
/* Thinning compares every block with every other, so it makes room for a while. */
constexpr double THINNED_SHARE = 0.9;

struct block {
	size_t first, end;	/* in the dataset's windows */
	size_t rows;
	float distance;		/* to the nearest later block */
};

/* Each block's mean inputs, as roots of their shares of the largest: a small load differs from idling as much as two large ones do. */
static float *locate(const struct samples *samples, const struct block *blocks, size_t count)
{
	float *places = g_new0(float, count * samples->nr_features + 1);

	for (guint f = 0; f < samples->nr_features; f++) {
		double largest = DBL_MIN;

		for (size_t i = 0; i < samples->count; i++)
			largest = MAX(largest, fabs(samples->x[f][i]));
		for (size_t b = 0; b < count; b++) {
			for (size_t i = blocks[b].first; i < blocks[b].end; i++)
				places[b * samples->nr_features + f] += sqrt(fabs(samples->x[f][i]) / largest) / (blocks[b].end - blocks[b].first);
		}
	}
	return places;
}

static void measure_distances(const struct dataset *dataset, struct block *blocks, size_t count)
{
	g_autoptr(Samples) samples = window_samples(dataset, dataset->all);
	g_autofree float *places = locate(samples, blocks, count);
	guint size = samples->nr_features;

	for (size_t a = 0; a < count * (1 - PROTECTED_SHARE); a++) {
		for (size_t b = a + 1; b < count; b++) {
			float sum = 0;

			for (guint f = 0; f < size; f++)
				sum += (places[a * size + f] - places[b * size + f]) * (places[a * size + f] - places[b * size + f]);
			blocks[a].distance = MIN(blocks[a].distance, sum);
		}
	}
}

static int by_falling_distance(const void *a, const void *b)
{
	const struct block *x = a, *y = b;

	return (x->distance < y->distance) - (x->distance > y->distance) ?: (x->first < y->first) - (x->first > y->first);
}

/* The dataset's windows, or as many of them as there is room for. */
struct trace *store_thin(const struct dataset *dataset)
{
	const struct window_set all = dataset->all;
	size_t length = CLAMP(all.count / FEWEST_BLOCKS, 1, MOST_BLOCK_WINDOWS), count = (all.count + length - 1) / length;
	size_t windows = 0, rows = 0;

	if (all.count <= STORE_MOST_WINDOWS && dataset->trace->nr_rows <= STORE_MOST_ROWS)
		return trace_subset(dataset->trace, all);
	g_autofree struct block *blocks = g_new(struct block, count);
	g_autofree bool *stays = g_new0(bool, all.count);
	g_autofree guint32 *kept = g_new(guint32, all.count);

	for (size_t b = 0; b < count; b++) {
		blocks[b] = (struct block){ b * length, MIN((b + 1) * length, all.count), 0, INFINITY };
		for (size_t i = blocks[b].first; i < blocks[b].end; i++)
			blocks[b].rows += dataset->trace->window_start[all.windows[i] + 1] - dataset->trace->window_start[all.windows[i]];
	}
	measure_distances(dataset, blocks, count);
	qsort(blocks, count, sizeof(*blocks), by_falling_distance);
	for (struct block *b = blocks; b < blocks + count && windows < THINNED_SHARE * STORE_MOST_WINDOWS && rows < THINNED_SHARE * STORE_MOST_ROWS; b++) {
		memset(stays + b->first, true, b->end - b->first);
		windows += b->end - b->first;
		rows += b->rows;
	}
	windows = 0;
	for (size_t i = 0; i < all.count; i++) {
		kept[windows] = all.windows[i];
		windows += stays[i];
	}
	return trace_subset(dataset->trace, (struct window_set){ kept, windows });
}
