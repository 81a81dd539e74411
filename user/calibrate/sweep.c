// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The steps of a calibration. Each P-state gets the same loads, but neighbouring
 * steps differ in both, so that warming up is not taken for either's effect. Core
 * types change their loads and frequencies apart, or one meter could not tell them apart.
 *
 * The loads also run once with no frequency pinned, as the machine will really run them.
 */

#include <math.h>

#include "calibrate/sweep.h"
#include "kernel/cpus.h"

constexpr int MOST_STATES = 8;
constexpr int FEWEST_STATES = 4;
/* Unpinned steps must not crowd out these first ones. */
constexpr int FEWEST_RECIPES = 4;

/* A short calibration gets only the first ones. A share of 0 is one CPU. */
static const struct recipe {
	enum load_kind kind;
	double share_of_cpus;
	guint busy_pct;
} recipes[] = {
	{ LOAD_INTEGER, 1, 100 }, { LOAD_IDLE, 0, 0 }, { LOAD_STREAM, 1, 0 }, { LOAD_FLOAT, 0, 100 },
	{ LOAD_CACHE, 0.5, 0 }, { LOAD_BURSTS, 1, 40 }, { LOAD_TCP, 0.5, 0 }, { LOAD_DISK_WRITE, 0, 0 },
	{ LOAD_FLOAT, 0.75, 100 }, { LOAD_STREAM, 0, 0 }, { LOAD_INTEGER, 0.5, 25 }, { LOAD_PAGES, 1, 0 },
	{ LOAD_MIXED, 1, 70 }, { LOAD_UDP, 1, 0 }, { LOAD_INTEGER, 0.5, 100 }, { LOAD_DISK_RANDOM, 0.5, 0 },
	{ LOAD_FLOAT, 1, 60 }, { LOAD_BURSTS, 0, 15 }, { LOAD_PAGES, 0.25, 0 }, { LOAD_MIXED, 0.5, 30 },
};

/* Evenly spread, with both ends. The model interpolates between them. */
static GArray *choose_states(const GArray *grid_khz, guint most)
{
	GArray *khz = g_array_new(false, false, sizeof(guint32));
	guint count = MIN(grid_khz->len, most);

	for (guint i = 0; i < count; i++)
		g_array_append_val(khz, g_array_index(grid_khz, guint32,
						      lrint((double)i * (grid_khz->len - 1) / MAX(count - 1, 1))));
	return khz;
}

struct sweep *sweep_new(const GArray *domains, guint most_steps)
{
	guint most_states = CLAMP(most_steps / G_N_ELEMENTS(recipes), FEWEST_STATES + 1, MOST_STATES + 1) - 1;
	struct sweep *sweep = g_new0(struct sweep, 1);
	g_autoptr(GArray) online = cpus_in("online");

	sweep->nr_states = 1;
	for (guint d = 0; d < domains->len; d++) {
		const char *list = g_array_index(domains, struct kwatt_domain, d).cpus;
		g_autoptr(GArray) cpus = list[0] ? cpus_parse(list) : g_array_copy(online);
		g_autoptr(GArray) grid_khz = nullptr;

		for (guint i = cpus->len; i--;) {
			if (!cpus_has(online, g_array_index(cpus, guint32, i)))
				g_array_remove_index(cpus, i);
		}
		if (!cpus->len)
			continue;
		cpus_spread_over_cores(cpus);
		grid_khz = cpus_grid_khz(g_array_index(cpus, guint32, 0));
		sweep->types[sweep->nr_types++] = (struct core_type){ g_steal_pointer(&cpus), choose_states(grid_khz, most_states) };
		sweep->nr_states = MAX(sweep->nr_states, MIN(grid_khz->len, most_states));
	}
	sweep->nr_pinned = sweep->nr_states;
	sweep->nr_states += sweep->nr_states > 1 && most_steps >= FEWEST_RECIPES * (sweep->nr_states + 1);
	sweep->nr_steps = most_steps - most_steps % sweep->nr_states;
	return sweep;
}

static void add_cpus(struct load *load, const struct core_type *type, double share)
{
	guint count = MAX(lrint(share * type->cpus->len), 1);

	for (guint i = 0; i < count; i++)
		CPU_SET(g_array_index(type->cpus, guint32, i), &load->cpus);
}

struct step sweep_step(const struct sweep *sweep, guint index)
{
	guint state = index % sweep->nr_states, rounds = sweep->nr_steps / sweep->nr_states;
	guint round = (index / sweep->nr_states + state * rounds / sweep->nr_states) % rounds;
	const struct recipe *recipe = &recipes[round % G_N_ELEMENTS(recipes)];
	/* Core types take turns to run alone, but at first all must reach their most. */
	guint alone = round < 3 ? sweep->nr_types : (round + state) % (sweep->nr_types + 1);
	struct step step = { .load = { .kind = recipe->kind, .busy_pct = recipe->busy_pct } };

	for (guint t = 0; t < sweep->nr_types; t++) {
		const struct core_type *type = &sweep->types[t];

		if (alone == t || alone == sweep->nr_types)
			add_cpus(&step.load, type, recipe->share_of_cpus);
		if (type->khz->len && state < sweep->nr_pinned)
			step.khz[t] = g_array_index(type->khz, guint32, (state + t * round) % type->khz->len);
	}
	return step;
}

/* The largest step in power that there is, for finding the meter's lag. */
struct step sweep_probe(const struct sweep *sweep, bool busy)
{
	struct step step = { .load = { .kind = busy ? LOAD_INTEGER : LOAD_IDLE, .busy_pct = 100 } };

	for (guint t = 0; t < sweep->nr_types; t++) {
		const GArray *khz = sweep->types[t].khz;

		add_cpus(&step.load, &sweep->types[t], 1);
		step.khz[t] = khz->len ? g_array_index(khz, guint32, khz->len - 1) : 0;
	}
	return step;
}

void sweep_free(struct sweep *sweep)
{
	for (guint t = 0; t < sweep->nr_types; t++) {
		g_array_unref(sweep->types[t].cpus);
		g_array_unref(sweep->types[t].khz);
	}
	g_free(sweep);
}
