// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The layered model's corrections. Each layer cuts the inputs into regions where
 * the error left so far differs, and gives each a small part of the factor that
 * would remove it: gradient boosting, on the absolute relative error.
 *
 * The layers serve all P-states at once. Each cut is the best of a few random
 * ones, so that the layers differ and their sum is smooth. They are also fitted
 * to decoys: samples moved far from where they were, with nothing to correct. So
 * the corrections fade away from the training data, where the curves know better.
 */

#include "fit/measures.h"

constexpr int TRIES = 10;
constexpr int FEWEST_SAMPLES = 3;
/* A region's factor is held back as if it had this many more samples with no error. */
constexpr int RESTRAINT = 1;
constexpr int SAMPLED_PER_MILLE = 800;
/* Errors under this share of the mean one count as squares. */
constexpr double SOFTNESS = 0.15;
/* Half of the tries are of measures that won one of a layer's first so many cuts. */
constexpr int LEADING_CUTS = 10;
constexpr double DECOY_SHARE = 0.5;
constexpr double DECOY_WEIGHT = 0.2;
/* A decoy's inputs are each up to e^this times larger or smaller. */
constexpr double DECOY_SPREAD = 3.4;

static const struct effort {
	guint layers;
	double rate;
	size_t samples;		/* in one layer */
} full = { KWATT_MAX_LAYERS, 0.1, 12000 }, draft = { 32, 0.4, 4000 };

/* The sums of a Newton step. */
struct pull {
	float gradient;
	float curvature;
};

struct cell {
	size_t start, end;	/* in the booster's order */
	struct pull pull;
	const struct measure *measure;
	guint edge;
	double gain;
	struct cell *below, *above;
};

struct booster {
	struct effort effort;
	size_t count;
	const GArray *measures;
	guint64 random;
	float *residual;	/* the factor that is still missing, less 1 */
	float *weight;
	float softness;
	guint32 *order;		/* this layer's samples, by cell */
	struct pull *pulls;	/* theirs, in that order */
	guint32 *spare_order;
	struct pull *spare_pulls;
	struct cell cells[KWATT_MAX_NODES];
	guint nr_cells;
	const struct measure *winners[KWATT_MAX_LAYERS * LEADING_CUTS];
	guint nr_winners;
};

static double worth(struct pull pull)
{
	return pull.gradient * pull.gradient / (pull.curvature + RESTRAINT);
}

static void try_measure(const struct booster *b, struct cell *cell, const struct measure *m)
{
	struct pull sums[NR_BINS] = { 0 }, below = {};
	guint counts[NR_BINS] = { 0 }, nr_below = 0;
	double whole = worth(cell->pull);

	for (size_t i = cell->start; i < cell->end; i++) {
		guint bin = m->bins[b->order[i]];

		sums[bin].gradient += b->pulls[i].gradient;
		sums[bin].curvature += b->pulls[i].curvature;
		counts[bin]++;
	}
	for (guint edge = 0; edge < m->nr_edges; edge++) {
		struct pull above;
		double gain;

		below.gradient += sums[edge].gradient;
		below.curvature += sums[edge].curvature;
		nr_below += counts[edge];
		above = (struct pull){ cell->pull.gradient - below.gradient, cell->pull.curvature - below.curvature };
		if (MIN(nr_below, cell->end - cell->start - nr_below) < FEWEST_SAMPLES)
			continue;
		gain = worth(below) + worth(above) - whole;
		if (gain > cell->gain) {
			cell->gain = gain;
			cell->measure = m;
			cell->edge = edge;
		}
	}
}

static struct cell *new_cell(struct booster *b, size_t start, size_t end)
{
	struct cell *cell = &b->cells[b->nr_cells++];

	*cell = (struct cell){ .start = start, .end = end };
	for (size_t i = start; i < end; i++) {
		cell->pull.gradient += b->pulls[i].gradient;
		cell->pull.curvature += b->pulls[i].curvature;
	}
	for (int try = 0; end - start >= 2 * FEWEST_SAMPLES && try < TRIES; try++)
		try_measure(b, cell, try % 2 && b->nr_winners ? b->winners[draw(&b->random, b->nr_winners)] :
			    item(b->measures, measure, draw(&b->random, b->measures->len)));
	return cell;
}

static void cut(struct booster *b, struct cell *cell)
{
	size_t middle = cell->start, nr_above = 0;

	for (size_t i = cell->start; i < cell->end; i++) {
		guint32 sample = b->order[i];
		struct pull pull = b->pulls[i];
		bool above = cell->measure->bins[sample] > cell->edge;

		b->order[middle] = sample;
		b->pulls[middle] = pull;
		b->spare_order[nr_above] = sample;
		b->spare_pulls[nr_above] = pull;
		middle += !above;
		nr_above += above;
	}
	memcpy(b->order + middle, b->spare_order, nr_above * sizeof(*b->order));
	memcpy(b->pulls + middle, b->spare_pulls, nr_above * sizeof(*b->pulls));
	cell->below = new_cell(b, cell->start, middle);
	cell->above = new_cell(b, middle, cell->end);
}

/* Writes the tree under @cell out, and takes its regions' factors off the residuals of @samples. */
static void emit(struct booster *b, const struct cell *cell, guint32 *samples, size_t count, GArray *nodes)
{
	const struct measure *m = cell->measure;
	guint index = nodes->len;
	size_t middle = 0;
	struct node node = { .value = rint(1e6 * b->effort.rate * cell->pull.gradient / (cell->pull.curvature + RESTRAINT)) / 1e6 };

	g_array_append_val(nodes, node);
	if (!cell->below) {
		for (size_t i = 0; i < count; i++)
			b->residual[samples[i]] -= node.value;
		return;
	}
	for (size_t i = 0; i < count; i++) {
		guint32 sample = samples[i];

		samples[i] = samples[middle];
		samples[middle] = sample;
		middle += m->bins[sample] <= cell->edge;
	}
	emit(b, cell->below, samples, middle, nodes);
	node = (struct node){ m->edges[cell->edge] * m->offset, m->minus + m->edges[cell->edge] * m->per,
			      m->feature, m->other, nodes->len - index };
	*item(nodes, node, index) = node;
	emit(b, cell->above, samples + middle, count - middle, nodes);
}

/* The loss is sqrt(residual^2 + softness^2), with the curvature of the parabola that bounds it. */
static size_t draw_samples(struct booster *b)
{
	size_t drawn = 0;
	guint32 per_mille = MIN(SAMPLED_PER_MILLE, 1000 * b->effort.samples / b->count);

	for (size_t i = 0; i < b->count; i++) {
		float curvature = b->weight[i] * b->softness /
				  sqrtf(b->residual[i] * b->residual[i] + b->softness * b->softness);

		b->order[drawn] = i;
		b->pulls[drawn] = (struct pull){ b->residual[i] * curvature, curvature };
		drawn += draw(&b->random, 1000) < per_mille;
	}
	return drawn;
}

static void add_layer(struct booster *b, GArray *nodes)
{
	b->nr_cells = 0;
	new_cell(b, 0, draw_samples(b));
	while (b->nr_cells + 2 <= KWATT_MAX_NODES) {
		struct cell *best = nullptr;

		for (struct cell *cell = b->cells; cell < b->cells + b->nr_cells; cell++) {
			if (!cell->below && cell->gain > (best ? best->gain : 0))
				best = cell;
		}
		if (!best)
			break;
		if (b->nr_cells < 2 * LEADING_CUTS)
			b->winners[b->nr_winners++] = best->measure;
		cut(b, best);
	}
	for (size_t i = 0; i < b->count; i++)
		b->order[i] = i;
	emit(b, b->cells, b->order, b->count, nodes);
}

/* The problem's samples and then the decoys, whose watts and weights mean nothing. */
static struct samples *add_decoys(struct booster *b, const struct layered_problem *p)
{
	const struct samples *real = p->samples;
	g_autofree guint32 *rows = g_new(guint32, b->count);
	int present[KWATT_MAX_FEATURES];

	for (size_t i = 0; i < b->count; i++)
		rows[i] = i < real->count ? i : draw(&b->random, real->count);
	struct samples *all = samples_pick(real, rows, b->count, nullptr, real->nr_features);
	for (guint f = 0; f < real->nr_features; f++)
		present[f] = model_present_feature(p->model, f);

	for (size_t i = real->count; i < b->count; i++) {
		double factors[KWATT_MAX_FEATURES];

		for (int f = 0; f < (int)real->nr_features; f++) {
			const double *clip = item(p->model->features, feature, f)->clip;
			double *value = &all->storage[f * b->count + i];

			/* An input's history comes after it, and moves with it. */
			factors[f] = present[f] != f ? factors[present[f]] : f == p->frequency ? 1 :
				     expf(DECOY_SPREAD * (draw(&b->random, 2001) / 1000.0 - 1));
			*value = CLAMP(*value * factors[f], clip[0], clip[1]);
		}
		b->residual[i] = 0;
		b->weight[i] = DECOY_WEIGHT;
	}
	return all;
}

/* Returns the mean size of the residuals. */
static double start_residuals(struct booster *b, const struct samples *real, const double *estimates)
{
	double sum = 0;

	for (size_t i = 0; i < real->count; i++) {
		double ratio = CLAMP(estimates[i] / real->y[i], 0.25, 4);

		b->residual[i] = 1 / ratio - 1;
		b->weight[i] = ratio * real->weight[i];
		sum += fabs(b->residual[i]);
	}
	return sum / real->count;
}

void fit_layers(const struct layered_problem *p, const double *estimates, struct component *component)
{
	size_t count = p->samples->count * (1 + DECOY_SHARE);
	g_autofree struct booster *b = g_new(struct booster, 1);
	g_autofree float *residuals = g_new(float, 2 * count);
	g_autofree guint32 *orders = g_new(guint32, 2 * count);
	g_autofree struct pull *pulls = g_new(struct pull, 2 * count);
	struct layered_problem with_decoys = *p;

	*b = (struct booster){
		.effort = p->draft ? draft : full,
		.count = count,
		.random = p->seed,
		.residual = residuals,
		.weight = residuals + count,
		.order = orders,
		.spare_order = orders + count,
		.pulls = pulls,
		.spare_pulls = pulls + count,
	};
	double error = start_residuals(b, p->samples, estimates);
	if (error < 1e-4)
		return;
	b->softness = SOFTNESS * error;
	g_autoptr(Samples) samples = add_decoys(b, p);
	with_decoys.samples = samples;
	g_autoptr(GArray) measures = measures_of(&with_decoys);
	b->measures = measures;
	while (measures->len && component->layers->len < b->effort.layers)
		add_layer(b, component_add_layer(component));
}
