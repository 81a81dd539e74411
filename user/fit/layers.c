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
 *
 * Each layer is fitted without a fifth of the rows, in blocks, and is judged on those.
 * The model keeps the layers until that verdict, summed, falls well under its best.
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
/* Neighbours in time are near copies, so they are held out together. */
constexpr int MOST_BLOCK_ROWS = 16;
constexpr int FEWEST_BLOCKS = 100;
constexpr int PATIENCE_LAYERS = 12;
/* Those rows did shape the earlier layers, which makes the verdict on a later one too harsh. */
constexpr double KEPT_GAIN = 0.7;
constexpr double DECOY_SHARE = 0.5;
constexpr double DECOY_WEIGHT = 0.3;
/* A decoy's inputs are each up to e^this times larger or smaller. */
constexpr double DECOY_SPREAD = 3.4;

static const struct effort {
	guint layers;
	double rate;
	size_t samples;		/* in one layer */
} full = { 100, 0.2, 12000 }, draft = { 32, 0.4, 4000 };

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
	size_t nr_real;		/* the rest are decoys */
	bool *held_out;		/* from this layer */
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

static float loss(const struct booster *b, size_t i)
{
	return sqrtf(b->residual[i] * b->residual[i] + b->softness * b->softness);
}

/* A sample's curvature is that of the parabola that bounds its loss. */
static size_t draw_samples(struct booster *b)
{
	size_t drawn = 0, block = CLAMP(b->nr_real / FEWEST_BLOCKS, 1, MOST_BLOCK_ROWS);
	guint32 per_mille = MIN(1000, 1000000 / SAMPLED_PER_MILLE * b->effort.samples / b->count);

	for (size_t start = 0; start < b->count; start += block)
		memset(b->held_out + start, draw(&b->random, 1000) >= SAMPLED_PER_MILLE, MIN(block, b->count - start));
	for (size_t i = 0; i < b->count; i++) {
		float curvature = b->weight[i] * b->softness / loss(b, i);

		b->order[drawn] = i;
		b->pulls[drawn] = (struct pull){ b->residual[i] * curvature, curvature };
		drawn += !b->held_out[i] & (draw(&b->random, 1000) < per_mille);
	}
	return drawn;
}

static double held_out_loss(const struct booster *b)
{
	float sum = 0;

	_Pragma("omp simd reduction(+ : sum)")
	for (size_t i = 0; i < b->nr_real; i++)
		sum += b->held_out[i] * b->weight[i] * loss(b, i);
	return sum;
}

/* Returns by how much it lowers the loss of the rows that it was not fitted to. */
static double add_layer(struct booster *b, GArray *nodes)
{
	b->nr_cells = 0;
	new_cell(b, 0, draw_samples(b));
	double loss_before = held_out_loss(b);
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
	return loss_before - held_out_loss(b);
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
	g_autofree bool *held_out = g_new(bool, count);
	struct layered_problem with_decoys = *p;

	*b = (struct booster){
		.effort = p->draft ? draft : full,
		.count = count,
		.nr_real = p->samples->count,
		.held_out = held_out,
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

	double gain = 0, best_gain = 0;
	guint rewarded = 0;
	while (measures->len && component->layers->len < MIN(b->effort.layers, rewarded + PATIENCE_LAYERS)) {
		gain += add_layer(b, component_add_layer(component));
		best_gain = fmax(best_gain, gain);
		if (gain > KEPT_GAIN * best_gain)
			rewarded = component->layers->len;
	}
	g_ptr_array_set_size(component->layers, rewarded);
}
