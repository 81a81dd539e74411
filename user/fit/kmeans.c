// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * k-means: min sum w |x - nearest centroid|^2 (equation 2 of Piga et al.), on
 * features scaled to unit variance. Finding the right basin takes many starts
 * but few points, so the starts run on a subsample and only the winner sees all.
 */

#include <math.h>

#include "fit/kmeans.h"

constexpr int LANES = 8;
constexpr int SUBSAMPLE = 2048;
constexpr int STARTS = 10;
constexpr int ELBOW_STARTS = 2;
constexpr int MAX_ROUNDS = 100;
/* A round that gains less than this share of the inertia is the last. */
constexpr double START_TOLERANCE = 1e-3;
constexpr double FINAL_TOLERANCE = 2e-4;

typedef float floats __attribute__((vector_size(LANES * sizeof(float)), aligned(4)));
typedef gint32 ints __attribute__((vector_size(LANES * sizeof(gint32)), aligned(4)));

/* In blocks of LANES: each dimension, then the weights. The padding weighs nothing. */
struct points {
	size_t count;
	size_t nr_blocks;
	guint dims;
	floats *blocks;
};

struct solution {
	guint k;
	float *centres;
	double inertia;
};

static floats *block_of(const struct points *p, size_t block)
{
	return &p->blocks[block * (p->dims + 1)];
}

/* At most @most of the samples. */
static struct points standardise(const struct samples *all, const struct moments *m, size_t most,
				 guint32 seed)
{
	g_autoptr(Samples) s = samples_thin(all, most, seed);
	size_t count = s->count;
	struct points p = { count, (count + LANES - 1) / LANES, s->nr_features, nullptr };

	p.blocks = g_new0(floats, p.nr_blocks * (p.dims + 1));
#pragma omp parallel for if (count > SUBSAMPLE)
	for (size_t b = 0; b < p.nr_blocks; b++) {
		for (size_t i = b * LANES; i < MIN(count, (b + 1) * LANES); i++) {
			for (guint d = 0; d < p.dims; d++)
				block_of(&p, b)[d][i % LANES] = (s->x[d][i] - m->mean[d]) / m->deviation[d];
			block_of(&p, b)[p.dims][i % LANES] = sample_weight(s, i);
		}
	}
	return p;
}

/* A macro, because a function cannot pass wide vectors between differently built callers. */
#define squared_distance(block, centre, dims) ({				\
	floats sum_ = {};							\
	for (guint d_ = 0; d_ < (dims); d_++)					\
		sum_ += ((block)[d_] - (centre)[d_]) * ((block)[d_] - (centre)[d_]);	\
	sum_;									\
})

/* Adds each point to its cluster's sums, which end in the weight, and returns the inertia. */
static VECTORISED double assign(const struct points *p, size_t first, size_t end,
				const struct solution *s, double *sums, guint32 *labels)
{
	guint dims = p->dims;
	double inertia = 0;

	for (size_t b = first; b < end; b++) {
		const floats *block = block_of(p, b);
		floats least = squared_distance(block, s->centres, dims);
		ints nearest = {};

		for (guint c = 1; c < s->k; c++) {
			floats distance = squared_distance(block, s->centres + c * dims, dims);
			ints closer = distance < least;

			least = (floats)(((ints)distance & closer) | ((ints)least & ~closer));
			nearest = ((gint32)c & closer) | (nearest & ~closer);
		}
		least *= block[dims];
		for (int lane = 0; lane < LANES; lane++) {
			double *sum = sums + nearest[lane] * (dims + 1);
			float weight = block[dims][lane];

			for (guint d = 0; d < dims; d++)
				sum[d] += weight * block[d][lane];
			sum[dims] += weight;
			inertia += least[lane];
		}
		if (labels)
			memcpy(labels + b * LANES, &nearest, sizeof(nearest));
	}
	return inertia;
}

/* Returns the sums, for the caller to free. */
static double *assign_all(const struct points *p, struct solution *s, guint32 *labels)
{
	int nr_parts = CLAMP(p->count / (2 * SUBSAMPLE), 1, NR_PARTS);
	/* The inertia is last, and then a gap that keeps the parts off each other's cache lines. */
	size_t inertia = s->k * (p->dims + 1), cells = inertia + 16;
	double *sums = g_new0(double, nr_parts * cells);

#pragma omp parallel for schedule(dynamic) if (nr_parts > 1)
	for (int part = 0; part < nr_parts; part++)
		sums[part * cells + inertia] = assign(p, p->nr_blocks * part / nr_parts,
						      p->nr_blocks * (part + 1) / nr_parts, s,
						      sums + part * cells, labels);
	add_up_parts(sums, cells, nr_parts);
	s->inertia = sums[inertia];
	return sums;
}

/* Lloyd's rounds. They end on an assignment, so the labels and the inertia are the centres'. */
static void refine(const struct points *p, struct solution *s, double tolerance, guint32 *labels)
{
	double before = INFINITY;

	for (int round = 0;; round++) {
		g_autofree double *sums = assign_all(p, s, labels);

		if (before - s->inertia <= tolerance * s->inertia || round == MAX_ROUNDS)
			return;
		before = s->inertia;
		for (guint c = 0; c < s->k; c++) {
			const double *sum = sums + c * (p->dims + 1);

			for (guint d = 0; sum[p->dims] > 0 && d < p->dims; d++)
				s->centres[c * p->dims + d] = sum[d] / sum[p->dims];
		}
	}
}

/* Lowers each point's weighted @cost to that of @centre, into @lowered, and returns their sum. */
static VECTORISED double lower_costs(const struct points *p, const float *centre,
				     const floats *cost, floats *lowered)
{
	floats total = {};
	double sum = 0;

	for (size_t b = 0; b < p->nr_blocks; b++) {
		const floats *block = block_of(p, b);
		floats own = squared_distance(block, centre, p->dims) * block[p->dims];
		ints less = own < cost[b];

		lowered[b] = (floats)(((ints)own & less) | ((ints)cost[b] & ~less));
		total += lowered[b];
	}
	for (int lane = 0; lane < LANES; lane++)
		sum += total[lane];
	return sum;
}

static void copy_point(const struct points *p, size_t i, float *centre)
{
	for (guint d = 0; d < p->dims; d++)
		centre[d] = block_of(p, i / LANES)[d][i % LANES];
}

static size_t draw(const struct points *p, const floats *cost, double total, GRand *rand)
{
	double left = g_rand_double(rand) * total;
	size_t i = 0;

	while (i + 1 < p->count && (left -= cost[i / LANES][i % LANES]) > 0)
		i++;
	return i;
}

/* Greedy k-means++: each centre is the best of a few points drawn by their cost. */
static void seed_centres(const struct points *p, struct solution *s, GRand *rand)
{
	g_autofree floats *cost = g_new(floats, p->nr_blocks);
	g_autofree floats *trial = g_new(floats, p->nr_blocks);
	double total = 0;

	for (size_t b = 0; b < p->nr_blocks; b++)
		cost[b] = (floats){ 0 } + INFINITY;
	for (guint c = 0; c < s->k; c++) {
		size_t best = g_rand_int_range(rand, 0, p->count);
		float *centre = s->centres + c * p->dims;
		double least = INFINITY;

		for (int try = 0; c && try < 2 + log(s->k); try++) {
			size_t point = draw(p, cost, total, rand);
			double sum;

			copy_point(p, point, centre);
			sum = lower_costs(p, centre, cost, trial);
			if (sum < least) {
				least = sum;
				best = point;
			}
		}
		copy_point(p, best, centre);
		total = lower_costs(p, centre, cost, cost);
	}
}

static struct solution best_of_starts(const struct points *p, guint k, int starts, guint32 seed)
{
	struct solution all[STARTS];
	int best = 0;

#pragma omp parallel for schedule(dynamic) if (p->count == SUBSAMPLE)
	for (int start = 0; start < starts; start++) {
		g_autoptr(GRand) rand = g_rand_new_with_seed(seed * STARTS + start);

		all[start] = (struct solution){ k, g_new(float, k * p->dims + 1), 0 };
		seed_centres(p, &all[start], rand);
		refine(p, &all[start], START_TOLERANCE, nullptr);
	}
	for (int start = 1; start < starts; start++) {
		bool better = all[start].inertia < all[best].inertia;

		g_free(all[better ? best : start].centres);
		best = better ? start : best;
	}
	return all[best];
}

/* Keeps the clusters that have members, back in the samples' units. */
static void keep_occupied(struct clusters *clusters, const struct solution *s,
			  const struct moments *m)
{
	g_autofree guint32 *renumbered = g_new0(guint32, s->k);
	guint dims = m->nr_features;

	for (size_t i = 0; i < m->count; i++)
		renumbered[clusters->of_sample[i]] = true;
	clusters->centroids = g_new(double, s->k * dims + 1);
	for (guint c = 0; c < s->k; c++) {
		if (!renumbered[c])
			continue;
		for (guint d = 0; d < dims; d++)
			clusters->centroids[clusters->count * dims + d] =
				m->mean[d] + s->centres[c * dims + d] * m->deviation[d];
		renumbered[c] = clusters->count++;
	}
	for (size_t i = 0; clusters->count < s->k && i < m->count; i++)
		clusters->of_sample[i] = renumbered[clusters->of_sample[i]];
}

struct clusters *kmeans(const struct samples *samples, const struct moments *moments, guint k,
			guint32 seed)
{
	struct points few = standardise(samples, moments, SUBSAMPLE, seed);
	struct points all = standardise(samples, moments, samples->count, seed);
	struct solution s = best_of_starts(&few, k, STARTS, seed);
	struct clusters *clusters = g_new0(struct clusters, 1);

	clusters->of_sample = g_new(guint32, all.nr_blocks * LANES);
	refine(&all, &s, FINAL_TOLERANCE, clusters->of_sample);
	clusters->inertia = s.inertia;
	keep_occupied(clusters, &s, moments);
	g_free(s.centres);
	g_free(few.blocks);
	g_free(all.blocks);
	return clusters;
}

/*
 * Fills @inertia for 1 to @most clusters, as shares of the first, and returns
 * the k at the elbow: the point furthest under the chord from first to last.
 */
guint kmeans_elbow(const struct samples *samples, const struct moments *moments, guint most,
		   guint32 seed, double *inertia)
{
	struct points few = standardise(samples, moments, SUBSAMPLE, seed);
	double deepest = 0, whole = 0;
	guint elbow = 1;

	for (guint k = 1; k <= most; k++) {
		struct solution s = best_of_starts(&few, k, ELBOW_STARTS, seed);

		whole = k == 1 ? s.inertia : whole;
		inertia[k - 1] = whole > 0 ? s.inertia / whole : 1;
		g_free(s.centres);
	}
	for (guint k = 2; k < most; k++) {
		double depth = 1 + (inertia[most - 1] - 1) * (k - 1) / (most - 1) - inertia[k - 1];

		if (depth > deepest) {
			deepest = depth;
			elbow = k;
		}
	}
	g_free(few.blocks);
	return elbow;
}

void clusters_free(struct clusters *clusters)
{
	g_free(clusters->centroids);
	g_free(clusters->of_sample);
	g_free(clusters);
}
