// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What the layers may cut on. Besides each input there are ratios, such as
 * misses per cycle, which tell the kind of work whatever its amount and
 * frequency; and each input's change from its past, which tells of lag.
 */

#include "fit/measures.h"
#include "fit/moments.h"
#include "trace/history.h"

constexpr int EDGE_SAMPLES = 512;
constexpr int BLOCK_ROWS = 256;
constexpr int NR_DIVISORS = 8;
constexpr int MOST_MEASURES = 256;
/* A ratio's divisor starts at this share of its range, so that idle rows have one too. */
constexpr double DIVISOR_OFFSET = 0.005;
/* Beyond this many times the ratio of the ranges, a cut would not fit in fixed point. */
constexpr int STEEPEST_RATIO = 20;

static inline double value_of(const struct measure *m, double x, double other)
{
	return (x - m->minus * other) / (m->per * other + m->offset);
}

/* In floats, for twice the lanes; they are brought near 1 first, as doubles. */
static VECTORISED void fill_bins(struct measure *m, const struct samples *s, double width)
{
	const double *x = s->x[m->feature], *other = s->x[m->other];
	const struct measure own = *m;

	m->bins = g_new(guint8, s->count);
	for (size_t start = 0; start < s->count; start += BLOCK_ROWS) {
		size_t rows = MIN(s->count - start, BLOCK_ROWS);
		gint32 bins[BLOCK_ROWS] = {};
		float values[BLOCK_ROWS];

#pragma omp simd
		for (size_t i = 0; i < rows; i++)
			values[i] = (value_of(&own, x[start + i], other[start + i]) - own.edges[0]) * (1 / width);
		for (guint e = 0; e < own.nr_edges; e++) {
			float edge = (own.edges[e] - own.edges[0]) / width;

#pragma omp simd
			for (size_t i = 0; i < rows; i++)
				bins[i] += values[i] > edge;
		}
		for (size_t i = 0; i < rows; i++)
			m->bins[start + i] = bins[i];
	}
}

/* Near the middle, with few digits, which keeps the model's file small. */
static double roundest_between(double low, double high)
{
	double step = exp10(floor(log10((high - low) / 2)));

	return rint((low + high) / 2 / step) * step;
}

/* Edges lie at quantiles, well between two values, so that rounding moves no sample across. */
static void add_measure(GArray *measures, const struct layered_problem *p, struct measure m)
{
	const struct samples *s = p->samples;
	double limit = m.per ? STEEPEST_RATIO * s->reach[m.feature] / s->reach[m.other] : INFINITY;
	size_t picked = MIN(s->count, EDGE_SAMPLES);
	guint64 random = p->seed + measures->len;
	double sorted[EDGE_SAMPLES];

	for (size_t i = 0; i < picked; i++) {
		size_t row = picked < s->count ? draw(&random, s->count) : i;

		sorted[i] = value_of(&m, s->x[m.feature][row], s->x[m.other][row]);
	}
	qsort(sorted, picked, sizeof(double), compare_doubles);
	double least_gap = ldexp(sorted[picked - 1] - sorted[0], -KWATT_INPUT_BITS);
	for (size_t bin = 1, i = 0; bin < NR_BINS; bin++) {
		for (i = MAX(i + 1, bin * picked / NR_BINS); i < picked && sorted[i] - sorted[i - 1] <= least_gap;)
			i++;
		if (i < picked && fabs(sorted[i]) < limit && fabs(sorted[i - 1]) < limit)
			m.edges[m.nr_edges++] = roundest_between(sorted[i - 1], sorted[i]);
	}
	if (!m.nr_edges)
		return;
	fill_bins(&m, s, sorted[picked - 1] - sorted[0]);
	g_array_append_val(measures, m);
}

static void add_ratio(GArray *measures, const struct layered_problem *p, guint feature, guint divisor)
{
	const double *range = item(p->model->features, feature, divisor)->range;

	if (range[0] >= 0 && range[1] > 0 && measures->len < MOST_MEASURES)
		add_measure(measures, p, (struct measure){ .feature = feature, .other = divisor, .per = 1, .offset = exp10(rint(log10(DIVISOR_OFFSET * range[1]))) });
}

/* The present features, by how closely they follow power. */
static guint rank_features(const struct layered_problem *p, guint *ranked)
{
	double relevance[KWATT_MAX_FEATURES];
	guint count = 0;

	for (guint f = 0; f < p->samples->nr_features; f++) {
		g_autoptr(Samples) one = samples_pick(p->samples, nullptr, p->samples->count, &f, 1);
		g_autoptr(Moments) moments = nullptr;
		guint place = count;

		if ((int)f == p->frequency || history_memory(item(p->model->features, feature, f)->name))
			continue;
		moments = moments_of(one);
		relevance[f] = correlation(moments, 0, 1);
		for (count++; place && relevance[ranked[place - 1]] < relevance[f]; place--)
			ranked[place] = ranked[place - 1];
		ranked[place] = f;
	}
	return count;
}

static void clear_measure(void *measure)
{
	g_free(((struct measure *)measure)->bins);
}

GArray *measures_of(const struct layered_problem *p)
{
	GArray *measures = g_array_new(false, false, sizeof(struct measure));
	guint ranked[KWATT_MAX_FEATURES], nr_ranked = rank_features(p, ranked);

	g_array_set_clear_func(measures, clear_measure);
	for (int f = 0; f < (int)p->samples->nr_features; f++) {
		int present = model_present_feature(p->model, f);

		if (present != f)
			add_measure(measures, p, (struct measure){ .feature = present, .other = f, .minus = 1, .offset = 1 });
		else if (p->frequency >= 0 && f != p->frequency)
			add_ratio(measures, p, f, p->frequency);
		else
			add_measure(measures, p, (struct measure){ .feature = f, .other = f, .offset = 1 });
	}
	for (guint divisor = 0; divisor < MIN(nr_ranked, NR_DIVISORS); divisor++) {
		for (guint i = divisor + 1; i < nr_ranked; i++)
			add_ratio(measures, p, ranked[i], ranked[divisor]);
	}
	return measures;
}
