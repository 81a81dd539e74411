// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Choosing the hardware events for a PMU with few slots, and the software
 * counters that are worth having: the set with which a line for each P-state has
 * the least squared relative error. They are added one by one, and hardware
 * events are then exchanged while that helps.
 */

#include "fit/counters.h"
#include "fit/pstates.h"
#include "fit/regression.h"
#include "kernel/events.h"

/* A software counter must take this share off the error, beyond what any column would by chance. */
constexpr double WORTHWHILE = 0.2;
constexpr double CLEARLY_BETTER = 0.4;
constexpr int MOST_USEFUL = 4;

struct chooser {
	guint nr_states;
	struct moments *moments[KWATT_MAX_PSTATES];
	guint *features;	/* those that stay in any case, and then the chosen ones */
	guint nr_free;
	guint count;
	const GArray *events;
	double margin;		/* by which a newcomer must lower the error */
};

static void measure_states(struct chooser *c, const struct dataset *offered, struct window_set set)
{
	const struct trace *trace = offered->trace;
	g_autoptr(Samples) samples = window_samples(offered, set);
	g_autofree double *weights = g_new(double, set.count);
	g_autofree guint32 *states_of = g_new(guint32, set.count);
	struct pstate_rows states;

	for (size_t i = 0; i < set.count; i++) {
		weights[i] = 1 / (samples->y[i] * samples->y[i]);
		states_of[i] = window_main_row(trace, set.windows[i]);
	}
	samples->weight = weights;
	pstate_rows_find(&states, trace, states_of, set.count, true);
	for (size_t i = 0; i < set.count; i++)
		states_of[i] = pstate_nearest(&states, trace_khz(trace, states_of[i]));
	g_autofree guint32 *order = sort_by_group(nullptr, states_of, set.count, states.count, states.starts);

	for (guint s = 0; s < states.count; s++) {
		g_autoptr(Samples) own = samples_pick(samples, order + states.starts[s],
						      states.starts[s + 1] - states.starts[s], nullptr,
						      offered->features->len);

		if (own->count)
			c->moments[c->nr_states++] = moments_of(own);
	}
	g_free(states.rows);
}

static double squared_error(const struct chooser *c)
{
	double sum = 0;

	for (guint s = 0; s < c->nr_states; s++) {
		g_autoptr(Moments) m = moments_pick(c->moments[s], c->features, c->count);
		g_autoptr(Regression) r = regression_fit(m, c->count);

		sum += m->weight * pow(m->deviation[c->count], 2) * regression_unexplained(r, c->count);
	}
	return sum;
}

static bool is_chosen(const struct chooser *c, guint feature)
{
	for (guint i = 0; i < c->count; i++) {
		if (c->features[i] == feature)
			return true;
	}
	return false;
}

/* Puts the best event in @place, and says whether that was another. */
static bool improve(struct chooser *c, guint place)
{
	guint before = c->features[place], best = before;
	double least = squared_error(c);

	for (guint i = 0; i < c->events->len; i++) {
		guint event = g_array_index(c->events, guint, i);
		double error;

		if (is_chosen(c, event))
			continue;
		c->features[place] = event;
		error = squared_error(c);
		if (error < least * (1 - c->margin)) {
			least = error;
			best = event;
		}
	}
	c->features[place] = best;
	return best != before;
}

static void add_best(struct chooser *c)
{
	guint i = 0;

	while (is_chosen(c, g_array_index(c->events, guint, i)))
		i++;
	c->features[c->count++] = g_array_index(c->events, guint, i);
	improve(c, c->count - 1);
}

static void keep_chosen(struct chooser *c, GPtrArray *features)
{
	for (guint f = features->len; f--;) {
		if (!is_chosen(c, f))
			g_ptr_array_remove_index(features, f);
	}
	for (guint s = 0; s < c->nr_states; s++)
		moments_free(c->moments[s]);
}

static void choose(struct chooser *c, guint most)
{
	bool changed = true;

	while (c->count < c->nr_free + most)
		add_best(c);
	for (int round = 0; changed && round < 3; round++) {
		changed = false;
		for (guint place = c->nr_free; place < c->count; place++)
			changed |= improve(c, place);
	}
}

/*
 * Leaves at most @most hardware events in @features, unless that is negative. A few
 * synthetic loads make many sets look alike, so one may @prefer_first events, the usual ones.
 */
void limit_counters(const struct dataset *dataset, struct window_set set, int most, bool prefer_first,
		    GPtrArray *features)
{
	const struct dataset offered = { .trace = dataset->trace, .features = features };
	g_autoptr(GArray) events = g_array_new(false, false, sizeof(guint));
	g_autofree guint *chosen = g_new(guint, features->len + 1);
	struct chooser c = { .features = chosen, .events = events };

	for (guint f = 0; f < features->len; f++) {
		if (event_name_takes_pmu_slot(((struct column *)features->pdata[f])->name))
			g_array_append_val(events, f);
		else
			chosen[c.count++] = f;
	}
	if (most < 0 || events->len <= (guint)most)
		return;
	c.nr_free = c.count;
	measure_states(&c, &offered, set);
	for (int i = 0; prefer_first && i < most; i++)
		chosen[c.count++] = g_array_index(events, guint, i);
	c.margin = prefer_first ? CLEARLY_BETTER : 1e-9;
	choose(&c, most);
	keep_chosen(&c, features);
}

/* Power bends in utilisation. Without this, any counter that bends alike would seem useful. */
static struct column *root_of(const struct trace *trace, const struct column *of)
{
	struct column root = { g_strdup("root"), g_new(double, trace->nr_rows) };

	for (size_t row = 0; row < trace->nr_rows; row++)
		root.values[row] = sqrt(fmax(of->values[row], 0));
	return g_memdup2(&root, sizeof(root));
}

/*
 * Leaves in @features the hardware events, utilisation, and the few others that explain more.
 * Memory levels drift with time, as heat does, and would be taken for its cause.
 */
void keep_useful_counters(const struct dataset *dataset, struct window_set set, GPtrArray *features)
{
	const struct dataset offered = { .trace = dataset->trace, .features = features };
	const struct column *util = trace_column(dataset->trace, "cpu_util_pct");
	g_autoptr(Column) root = util ? root_of(dataset->trace, util) : nullptr;
	g_autoptr(GArray) events = g_array_new(false, false, sizeof(guint));
	g_autofree guint *chosen = g_new(guint, features->len + 2);
	struct chooser c = { .features = chosen, .events = events };

	if (root)
		g_ptr_array_add(features, root);
	for (guint f = 0; f < features->len; f++) {
		const struct column *column = features->pdata[f];

		if (column == util || column == root || event_name_takes_pmu_slot(column->name))
			chosen[c.count++] = f;
		else if (!trace_is_level(column->name))
			g_array_append_val(events, f);
	}
	measure_states(&c, &offered, set);
	for (guint added = 0; added < MIN(events->len, MOST_USEFUL); added++) {
		double spare_rows = fmax((double)set.count / c.nr_states - c.count - 1, 1);
		double wanted = squared_error(&c) * (1 - WORTHWHILE) * (1 - 3 / spare_rows);

		add_best(&c);
		if (c.count > 1 && !(squared_error(&c) < wanted)) {
			c.count--;
			break;
		}
	}
	keep_chosen(&c, features);
	g_ptr_array_remove(features, root);
}
