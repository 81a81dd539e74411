// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The layered model's base: in each P-state, a line in the inputs and their
 * square roots, since each further event costs less than the last.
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
#include "fit/layered.h"
#include "fit/moments.h"
#include "trace/history.h"

constexpr int REWEIGHTINGS = 6;
constexpr int MAX_ROUNDS = 20;
/* Penalties on standardised slopes. An input and its history are much alike, so the past gets more. */
constexpr double HISTORY_RIDGE = 0.02;
constexpr double FEW_ROWS_RIDGE = 0.1;
constexpr double FORBIDDEN = 1e4;
/* Errors under this share of the mean one count as squares, and none for more than MOST_ERROR. */
constexpr double SMALL_ERROR = 0.3;
constexpr double MOST_ERROR = 0.5;
/* A root starts this share of the range below the least value, so that its slope is finite. */
constexpr double ROOT_OFFSET = 0.001;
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

struct basis {
	struct term terms[KWATT_MAX_TERMS];	/* the plain ones, then the roots */
	double reach[KWATT_MAX_TERMS];
	double ridge[KWATT_MAX_TERMS];
	guint nr_plain;
	guint count;
};

/* One P-state's samples in the basis, in order of their groups. */
struct state {
	struct samples samples;
	guint32 *order;
	double *values;
	const double *prior_weight;
	size_t starts[MOST_GROUPS + 1];
	struct moments *parts[MOST_GROUPS];
	double *weight;
	double fits[NR_RECIPES][KWATT_MAX_TERMS + 1];	/* each ends in its intercept */
	double errors[NR_RECIPES];
};

static void choose_basis(const struct layered_problem *p, struct basis *basis)
{
	basis->count = 0;
	for (int roots = 0; roots < 2; roots++) {
		basis->nr_plain = basis->count;
		for (int f = 0; f < (int)p->samples->nr_features; f++) {
			const struct feature *feature = item(p->model->features, feature, f);
			double knot = feature->clip[0] - ROOT_OFFSET * (feature->clip[1] - feature->clip[0]);
			struct factor factor = { f, roots ? KWATT_ROOT : KWATT_PLAIN, roots ? knot : 0 };

			if (f == p->frequency || (roots && history_memory(feature->name)))
				continue;
			basis->reach[basis->count] = roots ? sqrt(feature->clip[1] - knot) : p->samples->reach[f];
			basis->ridge[basis->count] = history_memory(feature->name) ? HISTORY_RIDGE : 0;
			basis->terms[basis->count++] = (struct term){ 1, { factor } };
		}
	}
}

/*
 * The penalty depends on the signs, so solve, look at them, and solve again
 * until they stay. @negative holds the last signs, which are a good first guess.
 */
static void solve(const struct moments *m, const struct basis *basis, const struct recipe *recipe,
		  bool *negative, double *fit)
{
	int size = recipe->roots ? basis->count : basis->nr_plain;
	g_autofree double *normal = g_new(double, size * size + 1);
	double ridge = recipe->ridge + FEW_ROWS_RIDGE * pow((double)size / m->count, 2);
	bool changed = size, singular = false, usable[KWATT_MAX_TERMS];

	memset(fit, 0, (basis->count + 1) * sizeof(*fit));
	for (int a = 0; a < size; a++)
		usable[a] = m->deviation[a] > LEAST_SPREAD * basis->reach[a];
	for (int round = 0; changed && !singular && round < MAX_ROUNDS; round++) {
		for (int a = 0; a < size; a++) {
			for (int b = a; b < size; b++)
				normal[a * size + b] = usable[a] && usable[b] ? correlation(m, a, b) : 0;
			normal[a * size + a] = 1 + ridge + basis->ridge[a] + negative[a] * recipe->negative_penalty;
			fit[a] = usable[a] ? correlation(m, a, m->nr_features) : 0;
		}
		singular = !cholesky_solve(normal, size, fit);
		changed = false;
		for (int a = 0; a < size; a++) {
			changed |= negative[a] != (fit[a] < 0);
			negative[a] = fit[a] < 0;
		}
	}

	fit[basis->count] = m->mean[basis->count];
	for (int a = 0; a < size; a++) {
		bool forbidden = negative[a] && recipe->negative_penalty == FORBIDDEN;

		fit[a] = usable[a] && !singular && !forbidden ? fit[a] * m->deviation[basis->count] / m->deviation[a] : 0;
		fit[basis->count] -= fit[a] * m->mean[a];
	}
}

static void apply(const struct state *s, const double *fit, size_t start, size_t end, double *estimates)
{
	guint count = s->samples.nr_features;

	for (size_t i = start; i < end; i++)
		estimates[i] = fit[count];
	if (count)
		cblas_dgemv(CblasColMajor, CblasNoTrans, end - start, count, 1, s->values + start,
			    s->samples.count, fit, 1, 1, estimates + start, 1);
}

static void gather(const struct layered_problem *p, const struct basis *basis, guint state, struct state *s)
{
	size_t first = p->states->starts[state], count = p->states->starts[state + 1] - first;

	s->order = sort_by_group(nullptr, p->groups + first, count, MOST_GROUPS, s->starts);
	for (size_t i = 0; i < count; i++)
		s->order[i] += first;
	g_autoptr(Samples) own = samples_pick(p->samples, s->order, count, nullptr, p->samples->nr_features);

	s->values = g_new(double, (basis->count + 3) * count);
	s->samples = (struct samples){ .count = count, .nr_features = basis->count, .x = g_new(const double *, basis->count + 1) };
	double *column = s->values;
	for (guint t = 0; t < basis->count; t++, column += count) {
		term_values(&basis->terms[t], own, 0, count, column);
		s->samples.x[t] = column;
	}
	s->samples.y = memcpy(column, own->y, count * sizeof(double));
	s->prior_weight = memcpy(column + count, own->weight, count * sizeof(double));
	s->weight = column + 2 * count;
	s->samples.weight = s->weight;
}

/* Weights under which squared error is absolute relative error, given the present @estimates. */
static void reweigh(struct state *s, const double *estimates)
{
	size_t count = s->samples.count;
	double floor = 1e-6;

	for (size_t i = 0; estimates && i < count; i++)
		floor += fabs(estimates[i] / s->samples.y[i] - 1) / count * SMALL_ERROR;
	for (size_t i = 0; i < count; i++) {
		double watts = s->samples.y[i];

		s->weight[i] = s->prior_weight[i] / (watts * watts) /
			       (estimates ? fmax(fabs(estimates[i] / watts - 1), floor) : 1);
	}
	for (guint g = 0; g < MOST_GROUPS; g++) {
		g_autoptr(Samples) part = samples_slice(&s->samples, s->starts[g], s->starts[g + 1]);

		g_clear_pointer(&s->parts[g], moments_free);
		s->parts[g] = part->count ? moments_of(part) : nullptr;
	}
}

/* Fits every recipe without the group @held_out, and adds up their errors on it. */
static void try_recipes(struct state *s, const struct basis *basis, int held_out, bool (*signs)[KWATT_MAX_TERMS],
			double *estimates)
{
	g_autoptr(Moments) moments = moments_pool(s->parts, MOST_GROUPS, held_out);

	for (size_t r = 0; r < NR_RECIPES; r++) {
		solve(moments, basis, &recipes[r], signs[r], s->fits[r]);
		if (held_out < 0)
			continue;
		apply(s, s->fits[r], s->starts[held_out], s->starts[held_out + 1], estimates);
		for (size_t i = s->starts[held_out]; i < s->starts[held_out + 1]; i++)
			s->errors[r] += s->prior_weight[i] * fmin(fabs(estimates[i] / s->samples.y[i] - 1), MOST_ERROR);
	}
}

static void fit_state(struct state *s, const struct basis *basis)
{
	g_autofree double *estimates = g_new(double, s->samples.count);
	bool signs[NR_RECIPES][KWATT_MAX_TERMS] = {};

	reweigh(s, nullptr);
	for (int round = 0; round < REWEIGHTINGS; round++) {
		g_autoptr(Moments) moments = moments_pool(s->parts, MOST_GROUPS, -1);

		solve(moments, basis, &recipes[0], signs[0], s->fits[0]);
		apply(s, s->fits[0], 0, s->samples.count, estimates);
		reweigh(s, estimates);
	}
	for (int g = 0; g < MOST_GROUPS; g++) {
		if (s->parts[g] && s->parts[g]->count < s->samples.count)
			try_recipes(s, basis, g, signs, estimates);
	}
	try_recipes(s, basis, -1, signs, estimates);
}

static void weigh_recipes(const struct state *states, guint nr_states, double *shares)
{
	double errors[NR_RECIPES] = { 0 }, least = INFINITY, sum = 0;

	for (size_t r = 0; r < NR_RECIPES; r++) {
		for (guint s = 0; s < nr_states; s++)
			errors[r] += states[s].errors[r];
		least = fmin(least, errors[r]);
	}
	for (size_t r = 0; r < NR_RECIPES; r++) {
		shares[r] = errors[r] > least ? pow(least / errors[r], SHARPNESS) : 1;
		sum += shares[r];
	}
	for (size_t r = 0; r < NR_RECIPES; r++)
		shares[r] /= sum;
}

static void finish_state(struct state *s, const struct basis *basis, const double *shares, struct pstate *pstate,
			 double *estimates)
{
	g_autofree double *own = g_new(double, s->samples.count);
	double fit[KWATT_MAX_TERMS + 1] = {};

	for (size_t r = 0; r < NR_RECIPES; r++)
		cblas_daxpy(basis->count + 1, shares[r], s->fits[r], 1, fit, 1);
	struct region *region = pstate_add_region(pstate, fit[basis->count]);
	for (guint t = 0; t < basis->count; t++) {
		struct term term = { fit[t], { basis->terms[t].factor[0] } };

		if (fit[t])
			g_array_append_val(region->terms, term);
	}
	apply(s, fit, 0, s->samples.count, own);
	for (size_t i = 0; i < s->samples.count; i++)
		estimates[s->order[i]] = own[i];

	for (guint g = 0; g < MOST_GROUPS; g++)
		g_clear_pointer(&s->parts[g], moments_free);
	g_free(s->samples.x);
	g_free(s->values);
	g_free(s->order);
}

void fit_curves(const struct layered_problem *p, struct component *component, double *estimates)
{
	g_autofree struct state *states = g_new0(struct state, p->states->count);
	g_autofree struct basis *basis = g_new(struct basis, 1);
	double shares[NR_RECIPES];

	choose_basis(p, basis);
	for (guint s = 0; s < p->states->count; s++) {
		gather(p, basis, s, &states[s]);
		fit_state(&states[s], basis);
	}
	weigh_recipes(states, p->states->count, shares);
	for (guint s = 0; s < p->states->count; s++)
		finish_state(&states[s], basis, shares, component_add_pstate(component, p->states->khz[s]), estimates);
}
