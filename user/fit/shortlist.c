// SPDX-License-Identifier: GPL-2.0-or-later
/* Cutting a list of features down, by forward selection of a line. */

#include "fit/regression.h"
#include "fit/shortlist.h"

/* Selection takes time in the square of the features, so a wide list goes through it in heats. */
constexpr guint HEAT_FEATURES = 192;
constexpr guint MOST_WINNERS = 40;
constexpr size_t MOST_WINDOWS = 4000;

/* Up to @most of @features. Those whose Wald statistic is under @least_wald do not count. */
static void choose(const struct trace *trace, struct window_set set, guint most, double least_wald, GPtrArray *features)
{
	struct dataset offered = { .trace = trace, .features = features };
	g_autoptr(Samples) samples = window_samples(&offered, set);
	g_autoptr(Moments) moments = moments_of(samples);
	g_autoptr(Regression) r = regression_fit(moments, most);

	while (least_wald && r->nr_used > 2 && regression_wald(r, regression_weakest(r)) < least_wald)
		regression_toggle(r, regression_weakest(r));
	for (guint f = features->len; f--;) {
		if (!r->uses[f])
			g_ptr_array_remove_index(features, f);
	}
}

void shortlist_most_useful(const struct dataset *dataset, struct window_set set, guint most, GPtrArray *features)
{
	if (features->len > most)
		choose(dataset->trace, set, most, 0, features);
}

/* With more features than a model can have, it keeps those that do better than the luckiest of so many useless ones would. */
void shortlist_if_wide(const struct dataset *dataset, struct window_set set, GPtrArray *features)
{
	struct window_set some = spread_windows(set, MOST_WINDOWS);
	double least_wald = 2 * log(features->len + 1);

	for (bool last = features->len <= KWATT_MAX_FEATURES; !last;) {
		guint count = features->len, nr_heats = (count + HEAT_FEATURES - 1) / HEAT_FEATURES;
		g_autofree void **entrants = g_ptr_array_steal(features, nullptr);

		for (guint heat = 0; heat < nr_heats; heat++) {
			GPtrArray *own = g_ptr_array_new();

			for (guint f = heat * count / nr_heats; f < (heat + 1) * count / nr_heats; f++)
				g_ptr_array_add(own, entrants[f]);
			choose(dataset->trace, some, MOST_WINNERS, least_wald, own);
			g_ptr_array_extend_and_steal(features, own);
		}
		last = nr_heats <= 1;
	}
	g_free(some.windows);
}
