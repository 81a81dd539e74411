// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Correlation-based feature selection (Hall's, as Piga et al. use it): the set
 * of k features that maximises
 *
 *	merit = sum |r(feature, power)| / sqrt(k + 2 sum |r(feature, feature')|)
 *
 * The search is best-first from the empty set, with Weka's default settings.
 */

#include <math.h>

#include "fit/cfs.h"

/* The search ends after this many expansions that gain less than LEAST_GAIN. */
constexpr int PATIENCE = 5;
constexpr double LEAST_GAIN = 1e-5;

struct subset {
	double merit;
	double relevance;
	double redundancy;
	char members[];		/* '1' or '0' for each feature, as a string to hash */
};

struct search {
	const struct moments *moments;
	GHashTable *seen;	/* owns the subsets */
	GPtrArray *open;
	struct subset *best;
};

static struct subset *with_feature(const struct moments *m, const struct subset *from, guint added)
{
	struct subset *set = g_memdup2(from, sizeof(*from) + m->nr_features + 1);

	set->relevance += fabs(correlation(m, added, m->nr_features));
	set->redundancy += 1;
	for (guint f = 0; f < m->nr_features; f++)
		set->redundancy += from->members[f] == '1' ? 2 * fabs(correlation(m, added, f)) : 0;
	set->merit = set->relevance / sqrt(set->redundancy);
	set->members[added] = '1';
	return set;
}

static struct subset *take_most_promising(GPtrArray *open)
{
	guint best = 0;

	for (guint i = 1; i < open->len; i++) {
		if (((struct subset *)open->pdata[i])->merit > ((struct subset *)open->pdata[best])->merit)
			best = i;
	}
	return g_ptr_array_remove_index(open, best);
}

/* Returns whether the best set improved. */
static bool expand(struct search *s, const struct subset *from)
{
	bool improved = false;

	for (guint f = 0; f < s->moments->nr_features; f++) {
		struct subset *set;

		if (from->members[f] == '1' || !s->moments->deviation[f])
			continue;
		set = with_feature(s->moments, from, f);
		if (g_hash_table_contains(s->seen, set->members)) {
			g_free(set);
			continue;
		}
		g_hash_table_insert(s->seen, set->members, set);
		g_ptr_array_add(s->open, set);
		if (set->merit > s->best->merit + LEAST_GAIN) {
			s->best = set;
			improved = true;
		}
	}
	return improved;
}

/* Last, a feature joins if it correlates more with power than with any member. */
static void add_locally_predictive(const struct moments *m, char *members)
{
	for (;;) {
		double most = LEAST_GAIN;
		int best = -1;

		for (guint f = 0; f < m->nr_features; f++) {
			if (members[f] == '0' && fabs(correlation(m, f, m->nr_features)) > most) {
				most = fabs(correlation(m, f, m->nr_features));
				best = f;
			}
		}
		if (best < 0)
			return;
		for (guint f = 0; f < m->nr_features; f++) {
			if (members[f] == '1' && fabs(correlation(m, f, best)) > most)
				members[best] = 'x';
		}
		if (members[best] == '0')
			members[best] = '1';
	}
}

/* Fills @chosen, which has room for every feature, and returns how many there are. */
guint cfs_select(const struct moments *moments, guint *chosen)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, g_free);
	g_autoptr(GPtrArray) open = g_ptr_array_new();
	g_autofree struct subset *empty = g_malloc0(sizeof(*empty) + moments->nr_features + 1);
	struct search search = { moments, seen, open, empty };
	guint count = 0;

	memset(empty->members, '0', moments->nr_features);
	g_ptr_array_add(open, empty);
	for (int stale = 0; stale < PATIENCE && open->len;)
		stale = expand(&search, take_most_promising(open)) ? 0 : stale + 1;

	add_locally_predictive(moments, search.best->members);
	for (guint f = 0; f < moments->nr_features; f++) {
		if (search.best->members[f] == '1')
			chosen[count++] = f;
	}
	return count;
}
