// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Multivariate adaptive regression splines (Friedman's; equations 2 and 3 of
 * Davis et al.), with the default settings of R's earth.
 *
 * The forward pass adds the pair of hinges, times a term already there, that
 * lowers the squared error most. The backward pass removes terms one by one and
 * keeps the size with the least generalised cross-validation error.
 *
 * Knots lie on quantiles, so one histogram prices all the knots of a feature.
 * The terms so far are kept as an orthonormal basis, and each candidate keeps
 * what that basis explains of it, so a step only has to look at the new vectors.
 */

#include <cblas.h>
#include <math.h>

#include "fit/method.h"
#include "fit/regression.h"
#include "trace/trace.h"

constexpr int NR_KNOTS = 96;
/* Knots settle long before coefficients do, so only the backward pass sees every sample. */
constexpr int FORWARD_SAMPLES = 30000;
constexpr int KNOT_SAMPLES = 1000;
/* The forward pass ends when a step explains, or would leave, less of the variance than this. */
constexpr double LEAST_GAIN = 0.001;
constexpr double INDEPENDENT = 1e-8;

typedef double quad __attribute__((vector_size(4 * sizeof(double)), aligned(8)));

struct knots {
	guint count;
	double at[NR_KNOTS];	/* rising; the first is the least value */
	guint8 *bin;		/* of each sample: the last knot at or below it */
	double *above;		/* each sample's distance above that knot */
};

/* A term that can be multiplied, and the samples in which it is not zero. */
struct parent {
	struct factor factor;
	size_t count;
	guint32 *rows;
	double *values;
};

/*
 * A parent times one feature. For the hinge h at each knot, these are products
 * of the parts that the basis leaves unexplained. Knot 0 is the straight line l.
 */
struct candidate {
	const struct parent *parent;
	guint feature;
	guint vectors_seen;
	guint first_knot, last_knot;
	double hh[NR_KNOTS], hl[NR_KNOTS], hy[NR_KNOTS], whole[NR_KNOTS];
	double gain;
	guint best_knot;
};

struct forward {
	const struct samples *samples;
	guint degree;
	guint most_terms;
	struct knots *knots;
	double *root_weight;
	double *y;		/* times the root of the weight, like the vectors */
	double *vectors;
	double *vector_y;	/* each one's product with @y */
	guint nr_vectors;
	GPtrArray *parents;
	GPtrArray *candidates;
	GArray *terms;
};

static void place_knots(struct knots *k, const double *x, size_t count)
{
	size_t picked = MIN(count, KNOT_SAMPLES);
	double sorted[KNOT_SAMPLES], padded[128];

	for (size_t i = 0; i < picked; i++)
		sorted[i] = x[count > picked ? i * 1000003 % count : i];
	qsort(sorted, picked, sizeof(double), compare_doubles);
	k->at[k->count++] = x[0];
	for (size_t i = 0; i < count; i++)
		k->at[0] = MIN(k->at[0], x[i]);
	for (guint q = 1; q < NR_KNOTS; q++) {
		if (sorted[q * picked / NR_KNOTS] > k->at[k->count - 1])
			k->at[k->count++] = sorted[q * picked / NR_KNOTS];
	}

	for (guint i = 0; i < G_N_ELEMENTS(padded); i++)
		padded[i] = i < k->count ? k->at[i] : INFINITY;
	k->bin = g_new(guint8, count);
	k->above = g_new(double, count);
	for (size_t i = 0; i < count; i++) {
		guint bin = 0;

		for (guint step = G_N_ELEMENTS(padded) / 2; step; step /= 2)
			bin += step * (padded[bin + step] <= x[i]);
		k->bin[i] = bin;
		k->above[i] = x[i] - padded[bin];
	}
}

/* Each hinge's product with @a and with @b. From the top down, a lower knot adds its gap to all above. */
static VECTORISED void hinge_products(const struct parent *p, const struct knots *k, const double *a,
				      const double *b, double (*products)[2])
{
	quad sums[NR_KNOTS] = { 0 }, total = {};

	for (size_t i = 0; i < p->count; i++) {
		guint32 row = p->rows[i];
		double level = p->values[i], excess = level * k->above[row];

		sums[k->bin[row]] += (quad){ excess, excess, level, level } *
				     (quad){ a[row], b[row], a[row], b[row] };
	}
	for (guint knot = k->count; knot--;) {
		double gap = knot + 1 < k->count ? k->at[knot + 1] - k->at[knot] : 0;

		total += sums[knot] + gap * (quad){ total[2], total[3], 0, 0 };
		products[knot][0] = total[0];
		products[knot][1] = total[1];
	}
}

/* Friedman's end span: a hinge rests on at least this many samples, and a product on more. */
static double end_span(const struct forward *f, const struct parent *parent)
{
	return floor(3 - log2(0.05 / f->samples->nr_features)) * (parent->factor.shape ? 3 : 1);
}

static void start_candidate(const struct forward *f, struct candidate *c)
{
	const struct knots *k = &f->knots[c->feature];
	const struct parent *p = c->parent;
	double hy[NR_KNOTS][2], span = end_span(f, p);
	quad sums[NR_KNOTS] = { 0 }, total = {};

	for (size_t i = 0; i < p->count; i++) {
		double square = p->values[i] * p->values[i], above = k->above[p->rows[i]];

		sums[k->bin[p->rows[i]]] += (quad){ square * above * above, square * above, square, 1 };
	}
	hinge_products(p, k, f->y, f->y, hy);
	for (guint knot = k->count; knot--;) {
		double gap = knot + 1 < k->count ? k->at[knot + 1] - k->at[knot] : 0;

		if (total[3] >= span && !c->last_knot)
			c->last_knot = knot;
		total += sums[knot] + gap * (quad){ 2 * total[1] + gap * total[2], total[2], 0, 0 };
		if (p->count - total[3] >= span)
			c->first_knot = knot;
		c->whole[knot] = total[0];
		c->hh[knot] = total[0];
		c->hl[knot] = total[0] + (k->at[knot] - k->at[0]) * total[1];
		c->hy[knot] = hy[knot][0];
	}
}

static void project_out_new_vectors(const struct forward *f, struct candidate *c)
{
	const struct knots *k = &f->knots[c->feature];
	size_t count = f->samples->count;
	double products[NR_KNOTS][2];

	while (c->vectors_seen < f->nr_vectors) {
		guint first = c->vectors_seen, second = MIN(first + 1, f->nr_vectors - 1);

		hinge_products(c->parent, k, f->vectors + first * count, f->vectors + second * count,
			       products);
		for (; c->vectors_seen <= second; c->vectors_seen++) {
			guint v = c->vectors_seen - first;

			for (guint knot = 0; knot < k->count; knot++) {
				c->hh[knot] -= products[knot][v] * products[knot][v];
				c->hl[knot] -= products[knot][v] * products[0][v];
				c->hy[knot] -= products[knot][v] * f->vector_y[c->vectors_seen];
			}
		}
	}
}

/* A pair of hinges spans the same as the line and one hinge. */
static void price(const struct forward *f, struct candidate *c)
{
	double per_ll, line_gain;

	if (!c->vectors_seen)
		start_candidate(f, c);
	project_out_new_vectors(f, c);
	per_ll = c->hh[0] > INDEPENDENT * c->whole[0] ? 1 / c->hh[0] : 0;
	line_gain = c->hy[0] * c->hy[0] * per_ll;
	c->gain = line_gain;
	c->best_knot = 0;
	for (guint knot = c->first_knot; knot && knot <= c->last_knot; knot++) {
		double hh = c->hh[knot] - c->hl[knot] * c->hl[knot] * per_ll;
		double hy = c->hy[knot] - c->hl[knot] * c->hy[0] * per_ll;

		if (hh > INDEPENDENT * c->whole[knot] && line_gain + hy * hy / hh > c->gain) {
			c->gain = line_gain + hy * hy / hh;
			c->best_knot = knot;
		}
	}
}

static void add_parent(struct forward *f, struct factor own, const double *values)
{
	size_t count = f->samples->count;
	struct parent *p = g_malloc(sizeof(*p) + count * (sizeof(double) + sizeof(guint32)));

	*p = (struct parent){ own, 0, (guint32 *)((double *)(p + 1) + count), (double *)(p + 1) };
	for (size_t i = 0; i < count; i++) {
		p->rows[p->count] = i;
		p->values[p->count] = values[i];
		p->count += values[i] != 0;
	}
	g_ptr_array_add(f->parents, p);
	for (guint feature = 0; feature < f->samples->nr_features; feature++) {
		struct candidate c = { .parent = p, .feature = feature };

		if (!own.shape || feature != own.feature)
			g_ptr_array_add(f->candidates, g_memdup2(&c, sizeof(c)));
	}
}

/* Adds the term, unless the basis already spans it. One with no factor is the intercept. */
static void add_term(struct forward *f, struct term term)
{
	size_t count = f->samples->count;
	g_autofree double *values = g_new(double, count);
	double *vector = f->vectors + f->nr_vectors * count, whole, left;

	term_values(&term, f->samples, 0, count, values);
	for (size_t i = 0; i < count; i++)
		values[i] *= f->root_weight[i];
	memcpy(vector, values, count * sizeof(double));
	whole = cblas_ddot(count, vector, 1, vector, 1);
	for (double *other = f->vectors; other < vector; other += count)
		cblas_daxpy(count, -cblas_ddot(count, other, 1, vector, 1), other, 1, vector, 1);
	left = cblas_ddot(count, vector, 1, vector, 1);
	if (!(left > INDEPENDENT * whole / 100))
		return;
	cblas_dscal(count, 1 / sqrt(left), vector, 1);
	f->vector_y[f->nr_vectors++] = cblas_ddot(count, vector, 1, f->y, 1);

	if (term.factor[0].shape)
		g_array_append_val(f->terms, term);
	if (!term.factor[0].shape || (f->degree > 1 && !term.factor[1].shape))
		add_parent(f, term.factor[0], values);
}

static void add_candidate(struct forward *f, const struct candidate *c)
{
	double knot = f->knots[c->feature].at[c->best_knot];
	struct term term = { 1, { { c->feature, KWATT_PLAIN, 0 }, c->parent->factor } };

	if (c->best_knot) {
		term.factor[0] = (struct factor){ c->feature, KWATT_ABOVE, knot };
		add_term(f, term);
		term.factor[0].shape = KWATT_BELOW;
	}
	add_term(f, term);
}

static void grow(struct forward *f)
{
	size_t count = f->samples->count;
	double total, left;

	add_term(f, (struct term){ .coefficient = 1 });
	total = cblas_ddot(count, f->y, 1, f->y, 1) - f->vector_y[0] * f->vector_y[0];
	left = total;
	/* Like earth, count each step as two terms, whether or not both were needed. */
	for (guint terms = 1; terms + 2 <= f->most_terms && left > LEAST_GAIN * total; terms += 2) {
		struct candidate **candidates = (struct candidate **)f->candidates->pdata;
		const struct candidate *best = nullptr;

#pragma omp parallel for schedule(dynamic) if (count > 1000)
		for (guint i = 0; i < f->candidates->len; i++)
			price(f, candidates[i]);
		for (guint i = 0; i < f->candidates->len; i++)
			best = !best || candidates[i]->gain > best->gain ? candidates[i] : best;
		if (!best || !(best->gain > 0))
			return;
		add_candidate(f, best);
		left -= best->gain;
		if (best->gain < LEAST_GAIN * total)
			return;
	}
}

static GArray *forward_pass(const struct samples *samples, guint degree, guint most_terms)
{
	size_t count = samples->count;
	g_autofree struct knots *knots = g_new0(struct knots, samples->nr_features + 1);
	g_autofree double *room = g_new(double, count * (most_terms + 2) + most_terms);
	g_autoptr(GPtrArray) parents = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func(g_free);
	struct forward f = {
		.samples = samples,
		.degree = degree,
		.most_terms = most_terms,
		.knots = knots,
		.root_weight = room,
		.y = room + count,
		.vectors = room + 2 * count,
		.vector_y = room + (most_terms + 2) * count,
		.parents = parents,
		.candidates = candidates,
		.terms = g_array_new(false, false, sizeof(struct term)),
	};

#pragma omp parallel for if (count > 1000)
	for (guint feature = 0; feature < samples->nr_features; feature++)
		place_knots(&knots[feature], samples->x[feature], count);
	for (size_t i = 0; i < count; i++) {
		f.root_weight[i] = sqrt(sample_weight(samples, i));
		f.y[i] = (samples->y[i] - samples->y[0]) * f.root_weight[i];
	}
	grow(&f);
	for (guint feature = 0; feature < samples->nr_features; feature++) {
		g_free(knots[feature].bin);
		g_free(knots[feature].above);
	}
	return f.terms;
}

/* Each knot costs @penalty more degrees of freedom. */
static double generalised_error(const struct regression *r, double penalty)
{
	double spent = (r->nr_used + 1 + penalty * r->nr_used / 2) / r->moments->count;

	return spent < 1 ? regression_unexplained(r, r->moments->nr_features) / pow(1 - spent, 2) : INFINITY;
}

static void backward_pass(struct regression *r, double penalty)
{
	guint removed[KWATT_MAX_TERMS], nr_removed = 0, best_removed = 0;
	double least = generalised_error(r, penalty);

	while (r->nr_used) {
		removed[nr_removed] = regression_weakest(r);
		regression_toggle(r, removed[nr_removed++]);
		if (generalised_error(r, penalty) <= least) {
			least = generalised_error(r, penalty);
			best_removed = nr_removed;
		}
	}
	while (nr_removed > best_removed)
		regression_toggle(r, removed[--nr_removed]);
}

static void fit_mars(const struct samples *samples, const struct fit_options *options, guint degree,
		     struct pstate *pstate)
{
	guint most_terms = options->most_terms ?: (int)CLAMP(2 * samples->nr_features, 20, 200) + 1;
	g_autoptr(Samples) few = samples_thin(samples, FORWARD_SAMPLES, options->seed);
	g_autoptr(GArray) terms = forward_pass(few, degree, most_terms);
	g_autoptr(Moments) moments = moments_of_terms(samples, (struct term *)terms->data, terms->len);
	g_autoptr(Regression) r = regression_fit(moments, KWATT_MAX_TERMS);
	double reach[KWATT_MAX_TERMS];

	backward_pass(r, degree > 1 ? 3 : 2);
	for (guint t = 0; t < terms->len; t++) {
		const struct factor *factor = item(terms, term, t)->factor;

		reach[t] = samples->reach[factor[0].feature] *
			   (factor[1].shape ? samples->reach[factor[1].feature] : 1);
	}
	/* The regression's features are the terms, so each is put back for its number. */
	struct region *region = regression_to_region(r, reach, nullptr, pstate);
	for_each_item(term, term, region->terms)
		memcpy(term->factor, item(terms, term, term->factor[0].feature)->factor, sizeof(term->factor));
}

void fit_piecewise(const struct samples *samples, const struct fit_options *options, struct pstate *pstate)
{
	fit_mars(samples, options, 1, pstate);
}

void fit_quadratic(const struct samples *samples, const struct fit_options *options, struct pstate *pstate)
{
	fit_mars(samples, options, 2, pstate);
}
