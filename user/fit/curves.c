// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The layered model's base: a line in the inputs and their square roots, since each further
 * event costs less than the last. It is one fit for all P-states, in the form of design.c:
 *
 *	min sum w |estimate / watts - 1| + sum penalty(b) b^2
 *
 * by reweighted least squares. Activity does not lower power, so a negative
 * slope mostly fits the training workloads and fails on others, and has a
 * penalty of its own. How large, and whether roots help, differs between
 * machines: several recipes are fitted, and averaged with weights that fall
 * steeply with their error on workloads held out.
 */

#include <cblas.h>

#include "fit/cholesky.h"
#include "fit/design.h"
#include "fit/layered.h"
#include "fit/moments.h"
#include "trace/history.h"

constexpr int REWEIGHTINGS = 6;
constexpr int MAX_ROUNDS = 20;
/* Penalties on standardised slopes. An input and its history are much alike, so the past gets more. */
constexpr double HISTORY_RIDGE = 0.05;
constexpr double FEW_ROWS_RIDGE = 0.1;
/* Each power of the frequency adds this many ridges, so that a rare P-state follows the common ones. */
constexpr int POWER_RIDGE = 4;
constexpr double FORBIDDEN = 1e4;
/* Errors under this share of the mean one count as squares, and none for more than MOST_ERROR. */
constexpr double SMALL_ERROR = 0.6;
constexpr double MOST_ERROR = 0.5;
constexpr int POWERS = 4;
constexpr int MOST_GROUPS = 8;
constexpr int STRETCHES = 5;
constexpr int SHARPNESS = 30;
/* A term that varies by less than this share of its reach cannot be followed that far. */
constexpr double LEAST_SPREAD = 1e-4;

static const struct recipe {
	bool roots;
	double negative_penalty;
	double ridge;
} recipes[] = {
	{ true, 0.1, 1e-4 }, { true, 0.01, 1e-4 }, { true, FORBIDDEN, 1e-4 }, { true, 0.1, 0.1 },
	{ false, 0.1, 1e-4 }, { false, 0.01, 1e-4 }, { false, FORBIDDEN, 1e-4 }, { false, FORBIDDEN, 0.05 },
};

#define NR_RECIPES G_N_ELEMENTS(recipes)

/* The windows in the design's terms, in order of their groups. */
struct curves {
	struct design design;
	guint nr_plain;		/* of the unknowns; those of the roots come after */
	guint size;
	double *reach, *ridge;	/* of each unknown */

	struct samples samples;
	double *values;
	double *prior_weight, *weight, *estimates;
	size_t starts[MOST_GROUPS + 1];
	struct moments *parts[MOST_GROUPS];
	double *fits[NR_RECIPES];	/* each ends in its intercept */
	bool *negative[NR_RECIPES];
	double errors[NR_RECIPES];
};

/* The frequency is in the coefficients. A constant's first unknown is left to the intercept. */
static void choose_terms(struct curves *c, const struct mixed_problem *p)
{
	const GArray *features = p->model->features;
	struct design *d = &c->design;

	design_start(d, p, POWERS);
	for (int roots = 0; roots < 2; roots++) {
		c->nr_plain = design_size(d);
		for (guint f = 0; f < features->len; f++) {
			const char *name = item(features, feature, f)->name;

			if (strcmp(name, "freq_khz") && !(roots && history_memory(name)))
				design_add_term(d, f, roots ? KWATT_ROOT : KWATT_PLAIN);
		}
	}
	c->size = design_size(d);
	c->reach = g_new(double, 2 * c->size);
	c->ridge = c->reach + c->size;
	for (guint a = 0; a < c->size; a++) {
		const struct factor *term = &d->terms[a / design_term_size(d)];
		const struct feature *f = term->shape ? item(features, feature, term->feature) : nullptr;

		c->reach[a] = f ? factor_value(term, fmax(-f->clip[0], f->clip[1])) : a % d->nr_powers ? 1 : INFINITY;
		c->ridge[a] = f && history_memory(f->name) ? HISTORY_RIDGE : 0;
	}
}

/*
 * The penalty depends on the signs, so solve, look at them, and solve again
 * until they stay. The last signs are a good first guess.
 */
static void solve(struct curves *c, const struct moments *m, size_t r)
{
	const struct recipe *recipe = &recipes[r];
	guint size = recipe->roots ? c->size : c->nr_plain, count = 0;
	g_autofree guint *usable = g_new(guint, size);
	g_autofree double *normal = g_new(double, size * (size + 1));
	double *slopes = normal + size * size, *fit = c->fits[r];
	/* For few rows, the powers share one ridge between them. */
	double ridge = recipe->ridge + FEW_ROWS_RIDGE * pow((double)size / c->design.nr_powers / m->count, 2) /
				       (1 + POWER_RIDGE * (c->design.nr_powers - 1) / 2.0);
	bool changed = true, singular = false, *negative = c->negative[r];

	for (guint a = 0; a < size; a++) {
		if (m->deviation[a] > LEAST_SPREAD * c->reach[a])
			usable[count++] = a;
	}
	for (int round = 0; changed && !singular && round < MAX_ROUNDS; round++) {
		for (guint a = 0; a < count; a++) {
			for (guint b = a; b < count; b++)
				normal[a * count + b] = correlation(m, usable[a], usable[b]);
			normal[a * count + a] = 1 + ridge * (1 + POWER_RIDGE * (usable[a] % c->design.nr_powers)) + c->ridge[usable[a]] +
						negative[usable[a]] * recipe->negative_penalty;
			slopes[a] = correlation(m, usable[a], c->size);
		}
		singular = !cholesky_solve(normal, count, slopes);
		changed = false;
		for (guint a = 0; a < count; a++) {
			changed |= negative[usable[a]] != (slopes[a] < 0);
			negative[usable[a]] = slopes[a] < 0;
		}
	}

	memset(fit, 0, c->size * sizeof(*fit));
	fit[c->size] = m->mean[c->size];
	for (guint a = 0; !singular && a < count; a++) {
		if (slopes[a] >= 0 || recipe->negative_penalty != FORBIDDEN)
			fit[usable[a]] = slopes[a] * m->deviation[c->size] / m->deviation[usable[a]];
		fit[c->size] -= fit[usable[a]] * m->mean[usable[a]];
	}
}

static void apply(struct curves *c, const double *fit, size_t start, size_t end)
{
	for (size_t i = start; i < end; i++)
		c->estimates[i] = fit[c->size];
	cblas_dgemv(CblasColMajor, CblasNoTrans, end - start, c->size, 1, c->values + start, c->samples.count, fit, 1, 1,
		    c->estimates + start, 1);
}

/* Groups are workloads, or stretches of time if there is only one. A workload weighs the root of its size in all. */
static guint32 *group_and_weigh(struct curves *c, const struct trace *trace, struct window_set set)
{
	guint nr_labels = trace->labels[LABEL_WORKLOAD].names->len, nr_workloads = 0;
	g_autofree double *sizes = g_new0(double, nr_labels);
	g_autofree guint32 *numbers = g_new(guint32, nr_labels), *groups = g_new(guint32, set.count);

	for (size_t i = 0; i < set.count; i++)
		sizes[window_label(trace, LABEL_WORKLOAD, set.windows[i])]++;
	for (guint label = 0; label < nr_labels; label++) {
		numbers[label] = nr_workloads % MOST_GROUPS;
		nr_workloads += sizes[label] > 0;
	}
	for (size_t i = 0; i < set.count; i++)
		groups[i] = nr_workloads > 1 ? numbers[window_label(trace, LABEL_WORKLOAD, set.windows[i])] : i * STRETCHES / set.count;
	guint32 *windows = sort_by_group(set.windows, groups, set.count, MOST_GROUPS, c->starts);
	for (size_t i = 0; i < set.count; i++)
		c->prior_weight[i] = 1 / sqrt(sizes[window_label(trace, LABEL_WORKLOAD, windows[i])]);
	return windows;
}

static void gather(struct curves *c, const struct mixed_problem *p)
{
	size_t count = p->set.count;

	c->values = g_new(double, (c->size + 4) * count);
	double *watts = c->values + c->size * count;
	c->prior_weight = watts + count;
	c->weight = watts + 2 * count;
	c->estimates = watts + 3 * count;
	c->samples = (struct samples){ .count = count, .nr_features = c->size, .x = g_new(const double *, c->size),
				       .y = watts, .weight = c->weight };
	for (guint a = 0; a < c->size; a++)
		c->samples.x[a] = c->values + a * count;

	g_autofree guint32 *windows = group_and_weigh(c, p->dataset->trace, p->set);
	design_fill(&c->design, windows, count, c->values);
	for (size_t i = 0; i < count; i++)
		watts[i] = fmax(p->watts[p->dataset->trace->window_start[windows[i]]], window_watts(p->dataset->trace, windows[i]) / 10);
}

/* Weights under which squared error is absolute relative error, given the estimates if there are any yet. */
static void reweigh(struct curves *c, bool estimated)
{
	size_t count = c->samples.count;
	double floor = 1e-6;

	for (size_t i = 0; estimated && i < count; i++)
		floor += fmin(fabs(c->estimates[i] / c->samples.y[i] - 1), 1) / count * SMALL_ERROR;
	for (size_t i = 0; i < count; i++) {
		/* A reading far under its estimate is more likely a fault than a large relative error. */
		double watts = estimated ? fmax(c->samples.y[i], c->estimates[i] / 2) : c->samples.y[i];

		c->weight[i] = c->prior_weight[i] / (watts * watts) /
			       (estimated ? fmax(fabs(c->estimates[i] - c->samples.y[i]) / watts, floor) : 1);
	}
#pragma omp parallel for schedule(dynamic) if (count > 1000)
	for (guint g = 0; g < MOST_GROUPS; g++) {
		g_autoptr(Samples) part = samples_slice(&c->samples, c->starts[g], c->starts[g + 1]);

		g_clear_pointer(&c->parts[g], moments_free);
		c->parts[g] = part->count ? moments_of(part) : nullptr;
	}
}

/* Fits every recipe without the group @held_out, and adds up their errors on it. */
static void try_recipes(struct curves *c, int held_out)
{
	g_autoptr(Moments) moments = moments_pool(c->parts, MOST_GROUPS, held_out);

#pragma omp parallel for schedule(dynamic) if (c->size > 64)
	for (size_t r = 0; r < NR_RECIPES; r++)
		solve(c, moments, r);
	for (size_t r = 0; held_out >= 0 && r < NR_RECIPES; r++) {
		apply(c, c->fits[r], c->starts[held_out], c->starts[held_out + 1]);
		for (size_t i = c->starts[held_out]; i < c->starts[held_out + 1]; i++)
			c->errors[r] += c->prior_weight[i] * fmin(fabs(c->estimates[i] / c->samples.y[i] - 1), MOST_ERROR);
	}
}

static void fit_recipes(struct curves *c)
{
	reweigh(c, false);
	for (int round = 0; round < REWEIGHTINGS; round++) {
		g_autoptr(Moments) moments = moments_pool(c->parts, MOST_GROUPS, -1);

		solve(c, moments, 0);
		apply(c, c->fits[0], 0, c->samples.count);
		reweigh(c, true);
	}
	for (int g = 0; g < MOST_GROUPS; g++) {
		if (c->parts[g] && c->parts[g]->count < c->samples.count)
			try_recipes(c, g);
	}
	try_recipes(c, -1);
	/* With few rows the held-out errors are noisy, and the simpler recipes get the benefit of the doubt. */
	for (size_t r = 0; r < NR_RECIPES; r++)
		c->errors[r] *= 1 + 2.0 * (recipes[r].roots ? c->size : c->nr_plain) / c->design.nr_powers / c->samples.count;
}

/* The intercept is divided evenly among the core types, since no window can tell whose it is. */
static void write_mean_fit(const struct curves *c)
{
	g_autofree double *fit = g_new0(double, c->size + 1);
	guint nr_domains = c->design.problem->model->domains->len;
	double least = INFINITY, sum = 0;

	for (size_t r = 0; r < NR_RECIPES; r++)
		least = fmin(least, c->errors[r]);
	for (size_t r = 0; r < NR_RECIPES; r++) {
		double share = c->errors[r] > least ? pow(least / c->errors[r], SHARPNESS) : 1;

		cblas_daxpy(c->size + 1, share, c->fits[r], 1, fit, 1);
		sum += share;
	}
	cblas_dscal(c->size + 1, 1 / sum, fit, 1);
	for (guint domain = 0; domain < nr_domains; domain++)
		fit[domain * c->design.nr_powers] = fit[c->size] / nr_domains;
	design_write(&c->design, fit);
}

/* The problem's components have their P-states, and those no regions yet. */
void fit_curves(const struct mixed_problem *problem)
{
	struct curves c = {};

	choose_terms(&c, problem);
	g_autofree double *fits = g_new(double, NR_RECIPES * (c.size + 1));
	g_autofree bool *signs = g_new0(bool, NR_RECIPES * c.size);
	for (size_t r = 0; r < NR_RECIPES; r++) {
		c.fits[r] = fits + r * (c.size + 1);
		c.negative[r] = signs + r * c.size;
	}
	gather(&c, problem);
	fit_recipes(&c);
	write_mean_fit(&c);

	for (guint g = 0; g < MOST_GROUPS; g++)
		g_clear_pointer(&c.parts[g], moments_free);
	g_free(c.samples.x);
	g_free(c.values);
	g_free(c.reach);
}
