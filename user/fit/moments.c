// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Means and correlations in one pass. The columns are first shifted to about
 * their middle, so that squaring them cancels few digits.
 */

#include <cblas.h>
#include <math.h>

#include "fit/moments.h"

constexpr int BLOCK_ROWS = 256;
/* A part has at least this many rows, and all parts' sums at most this many cells. */
constexpr int PART_ROWS = 2048;
constexpr int PARTS_CELLS = 1 << 22;
constexpr int SHIFT_SAMPLES = 64;
/* A column that varies by less than this share of its level is a constant. */
constexpr double CONSTANT = 1e-11;

static struct moments *moments_new(guint nr_features, size_t count)
{
	struct moments *m = g_new0(struct moments, 1);
	size_t size = nr_features + 1;

	m->nr_features = nr_features;
	m->count = count;
	m->mean = g_new0(double, size * (size + 2));
	m->deviation = m->mean + size;
	m->correlation = m->deviation + size;
	return m;
}

void moments_free(struct moments *moments)
{
	g_free(moments->mean);
	g_free(moments);
}

/* The samples' features, or else terms of them; and then the target. */
struct variables {
	const struct samples *samples;
	const struct term *terms;
	guint count;
};

/* @rows values of variable @v, which may be worked out in @room. */
static inline const double *values_of(const struct variables *vars, guint v, size_t start, size_t rows,
				      double *room)
{
	if (v == vars->count)
		return vars->samples->y + start;
	if (!vars->terms)
		return vars->samples->x[v] + start;
	term_values(&vars->terms[v], vars->samples, start, rows, room);
	return room;
}

/* Adds to @sums the products of every pair of columns. The last column is the constant 1. */
static VECTORISED void add_products(const struct variables *vars, const double *shift, size_t start,
				    size_t end, double *sums)
{
	const struct samples *s = vars->samples;
	guint size = vars->count + 2;
	g_autofree double *block = g_new(double, size * BLOCK_ROWS);
	double *root = block + (size - 1) * BLOCK_ROWS;

	for (; start < end; start += BLOCK_ROWS) {
		size_t rows = MIN(end - start, BLOCK_ROWS);

		for (size_t i = 0; i < rows; i++)
			root[i] = s->weight ? sqrt(s->weight[start + i]) : 1;
		for (guint v = 0; v + 1 < size; v++) {
			const double *values = values_of(vars, v, start, rows, block + v * BLOCK_ROWS);

#pragma omp simd
			for (size_t i = 0; i < rows; i++)
				block[v * BLOCK_ROWS + i] = (values[i] - shift[v]) * root[i];
		}
		/* Only half of it is needed, but BLIS has a fast way for so few columns in this call alone. */
		cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, size, size, rows, 1, block, BLOCK_ROWS, block,
			    BLOCK_ROWS, 1, sums, size);
	}
}

static double *sum_products(const struct variables *vars, const double *shift)
{
	const struct samples *s = vars->samples;
	size_t cells = (size_t)(vars->count + 2) * (vars->count + 2);
	int nr_parts = CLAMP(MIN(s->count / PART_ROWS, PARTS_CELLS / cells), 1, NR_PARTS);
	double *sums = g_new0(double, nr_parts * cells);

#pragma omp parallel for schedule(dynamic) if (nr_parts > 1)
	for (int part = 0; part < nr_parts; part++)
		add_products(vars, shift, s->count * part / nr_parts, s->count * (part + 1) / nr_parts,
			     sums + part * cells);
	add_up_parts(sums, cells, nr_parts);
	return sums;
}

static double deviation_of(double variance, double mean)
{
	return variance > pow(CONSTANT * mean, 2) && isfinite(variance) ? sqrt(variance) : 0;
}

/* With @count terms for the features, which saves storing their values. */
struct moments *moments_of_terms(const struct samples *s, const struct term *terms, guint count)
{
	const struct variables vars = { s, terms, count };
	struct moments *m = moments_new(count, s->count);
	guint size = count + 1, stride = size + 1;
	g_autofree double *shift = g_new0(double, size);

	for (guint v = 0; v < size; v++) {
		for (size_t i = 0; i < SHIFT_SAMPLES; i++)
			shift[v] += *values_of(&vars, v, i * s->count / SHIFT_SAMPLES, 1, &(double){ 0 }) /
				    SHIFT_SAMPLES;
	}
	g_autofree double *sums = sum_products(&vars, shift);
	m->weight = sums[size * stride + size];

	for (guint a = size; a--;) {
		double offset = sums[a * stride + size] / m->weight;
		double variance = sums[a * stride + a] / m->weight - offset * offset;

		m->mean[a] = shift[a] + offset;
		m->deviation[a] = deviation_of(variance, m->mean[a]);
		for (guint b = a; m->deviation[a] && b < size; b++) {
			double covariance = (sums[a * stride + b] - offset * sums[b * stride + size]) /
					    m->weight;

			if (m->deviation[b])
				m->correlation[a * size + b] = covariance / m->deviation[a] / m->deviation[b];
			m->correlation[b * size + a] = m->correlation[a * size + b];
		}
	}
	return m;
}

/* There is at least one sample, and the weights are positive. */
struct moments *moments_of(const struct samples *s)
{
	return moments_of_terms(s, nullptr, s->nr_features);
}

/* The same target with only some of the features. */
struct moments *moments_pick(const struct moments *from, const guint *features, guint count)
{
	struct moments *m = moments_new(count, from->count);

	m->weight = from->weight;
	for (guint a = 0; a <= count; a++) {
		guint old = a < count ? features[a] : from->nr_features;

		m->mean[a] = from->mean[old];
		m->deviation[a] = from->deviation[old];
		for (guint b = 0; b <= count; b++)
			m->correlation[a * (count + 1) + b] =
				correlation(from, old, b < count ? features[b] : from->nr_features);
	}
	return m;
}

/* The moments of all @parts together, but for number @except. A part may be NULL, though not all. */
struct moments *moments_pool(struct moments *const *parts, guint count, int except)
{
	struct moments *m = nullptr;
	guint size = 0;

	for (guint p = 0; p < count; p++) {
		if (!parts[p] || (int)p == except)
			continue;
		m = m ?: moments_new(parts[p]->nr_features, 0);
		size = m->nr_features + 1;
		m->count += parts[p]->count;
		m->weight += parts[p]->weight;
		for (guint a = 0; a < size; a++)
			m->mean[a] += (parts[p]->mean[a] - m->mean[a]) * parts[p]->weight / m->weight;
	}
	for (guint p = 0; p < count; p++) {
		const struct moments *part = (int)p == except ? nullptr : parts[p];

		for (guint a = 0; part && a < size; a++) {
			for (guint b = 0; b < size; b++)
				m->correlation[a * size + b] += part->weight / m->weight *
					(correlation(part, a, b) * part->deviation[a] * part->deviation[b] +
					 (part->mean[a] - m->mean[a]) * (part->mean[b] - m->mean[b]));
		}
	}
	for (guint a = 0; a < size; a++)
		m->deviation[a] = deviation_of(m->correlation[a * size + a], m->mean[a]);
	for (guint a = 0; a < size; a++) {
		for (guint b = 0; b < size; b++)
			m->correlation[a * size + b] = m->deviation[a] && m->deviation[b] ?
				m->correlation[a * size + b] / m->deviation[a] / m->deviation[b] : 0;
	}
	return m;
}
