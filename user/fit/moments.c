// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Means and correlations in one pass. The columns are first shifted to about
 * their middle, so that squaring them cancels few digits.
 */

#include <cblas.h>
#include <math.h>

#include "fit/moments.h"

#define BLOCK_ROWS	256
#define SHIFT_SAMPLES	64
/* A column that varies by less than this share of its level is a constant. */
#define CONSTANT	1e-11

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

static const double *variable(const struct samples *s, guint v)
{
	return v < s->nr_features ? s->x[v] : s->y;
}

/* Adds to @sums the products of every pair of columns. The last column is the constant 1. */
static VECTORISED void add_products(const struct samples *s, const double *shift, size_t start,
				    size_t end, double *sums)
{
	guint size = s->nr_features + 2;
	g_autofree double *block = g_new(double, size * BLOCK_ROWS);
	double *root = block + (size - 1) * BLOCK_ROWS;

	for (; start < end; start += BLOCK_ROWS) {
		size_t rows = MIN(end - start, BLOCK_ROWS);

		for (size_t i = 0; i < rows; i++)
			root[i] = s->weight ? sqrt(s->weight[start + i]) : 1;
		for (guint v = 0; v + 1 < size; v++) {
			const double *values = variable(s, v) + start;

#pragma omp simd
			for (size_t i = 0; i < rows; i++)
				block[v * BLOCK_ROWS + i] = (values[i] - shift[v]) * root[i];
		}
		cblas_dsyrk(CblasRowMajor, CblasUpper, CblasNoTrans, size, rows, 1, block, BLOCK_ROWS,
			    1, sums, size);
	}
}

static double *sum_products(const struct samples *s, const double *shift)
{
	size_t cells = (size_t)(s->nr_features + 2) * (s->nr_features + 2);
	double *sums = g_new0(double, cells);

	if (s->count < NR_PARTS * BLOCK_ROWS) {
		add_products(s, shift, 0, s->count, sums);
		return sums;
	}
#pragma omp parallel for ordered schedule(static, 1)
	for (int part = 0; part < NR_PARTS; part++) {
		g_autofree double *own = g_new0(double, cells);

		add_products(s, shift, part_start(s->count, part), part_start(s->count, part + 1), own);
#pragma omp ordered
		for (size_t i = 0; i < cells; i++)
			sums[i] += own[i];
	}
	return sums;
}

/* There is at least one sample, and the weights are positive. */
struct moments *moments_of(const struct samples *s)
{
	struct moments *m = moments_new(s->nr_features, s->count);
	guint size = s->nr_features + 1, stride = size + 1;
	g_autofree double *shift = g_new0(double, size);
	g_autofree double *sums = NULL;

	for (guint v = 0; v < size; v++) {
		for (size_t i = 0; i < SHIFT_SAMPLES; i++)
			shift[v] += variable(s, v)[i * s->count / SHIFT_SAMPLES] / SHIFT_SAMPLES;
	}
	sums = sum_products(s, shift);
	m->weight = sums[size * stride + size];

	for (guint a = size; a--;) {
		double offset = sums[a * stride + size] / m->weight;
		double variance = sums[a * stride + a] / m->weight - offset * offset;

		m->mean[a] = shift[a] + offset;
		if (!(variance > pow(CONSTANT * m->mean[a], 2)) || !isfinite(variance))
			continue;
		m->deviation[a] = sqrt(variance);
		for (guint b = a; b < size; b++) {
			double covariance = (sums[a * stride + b] - offset * sums[b * stride + size]) /
					    m->weight;

			if (m->deviation[b])
				m->correlation[a * size + b] = covariance / m->deviation[a] / m->deviation[b];
			m->correlation[b * size + a] = m->correlation[a * size + b];
		}
	}
	return m;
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
