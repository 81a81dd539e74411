// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Feature selection across machines and workloads: Algorithm 1 of Davis et al.
 * The frequency is never tested: every model has it.
 */

#include <math.h>

#include "fit/lasso.h"
#include "fit/regression.h"
#include "fit/select.h"
#include "progress.h"

constexpr double MOST_CORRELATION = 0.95;
constexpr double CODEPENDENT = 1e-6;
constexpr int MOST_ADDENDS = 8;
constexpr double SIGNIFICANCE = 0.05;
constexpr double INSIGNIFICANT_WEIGHT = 0.1;
/* The paper starts at 5, for 5 machines and 4 workloads. */
constexpr double FIRST_THRESHOLD_SHARE = 0.25;
constexpr int FEWEST_GROUP_WINDOWS = 20;

struct selector {
	const struct dataset *dataset;
	struct selection *result;
	struct samples *samples;
	struct moments *pooled;
	double least_wald;
};

/* The Wald statistic that chance exceeds, in any of @tests tries, with probability SIGNIFICANCE. */
static double critical_wald(guint tests)
{
	double z = 0;

	while (erfc(z / M_SQRT2) > SIGNIFICANCE / MAX(tests, 1))
		z += 0.001;
	return z * z;
}

static const char *name_of(const struct selector *s, guint feature)
{
	return s->result->verdicts[feature].column->name;
}

static void rule(struct selector *s, guint feature, int step, char *why)
{
	struct verdict *verdict = &s->result->verdicts[feature];

	g_free(verdict->why);
	verdict->step = step;
	verdict->why = why;
}

/* Fills @features with those still in, whose weight is at least @threshold, and then the frequency. */
static guint list_remaining(const struct selector *s, double threshold, guint *features)
{
	guint count = 0;

	for (guint f = 0; f < s->samples->nr_features; f++) {
		if (f == s->result->count ||
		    (!s->result->verdicts[f].step && s->result->verdicts[f].weight >= threshold - 1e-9))
			features[count++] = f;
	}
	return count;
}

static int by_relevance(const void *a, const void *b, void *moments)
{
	const struct moments *m = moments;
	double difference = fabs(correlation(m, *(guint *)b, m->nr_features)) -
			    fabs(correlation(m, *(guint *)a, m->nr_features));

	return (difference > 1e-12) - (difference < -1e-12);
}

/* Step 1. Of two near copies, the one that says more about power stays. */
static void drop_correlated(struct selector *s)
{
	guint count = s->result->count;
	g_autofree guint *order = g_new(guint, count + 1);

	for (guint f = 0; f < count; f++)
		order[f] = f;
	g_qsort_with_data(order, count, sizeof(*order), by_relevance, s->pooled);
	for (guint i = 0; i < count; i++) {
		if (!s->pooled->deviation[order[i]])
			rule(s, order[i], 1, g_strdup("it is constant"));
		for (guint j = 0; j < i && !s->result->verdicts[order[i]].step; j++) {
			double r = correlation(s->pooled, order[i], order[j]);

			if (!s->result->verdicts[order[j]].step && fabs(r) > MOST_CORRELATION)
				rule(s, order[i], 1, g_strdup_printf("it correlates %.3f with %s", r,
								     name_of(s, order[j])));
		}
	}
}

/*
 * @feature is a combination of those in @r. Returns the member of that relation
 * that is the sum of the others, or else @feature; or -1 if it takes so many
 * that it is an accident of too few samples.
 */
static int find_sum(const struct selector *s, const struct regression *r, guint feature, GString *others)
{
	guint members[MOST_ADDENDS + 1] = { feature }, count = 1, positive = 0, sum = feature;

	for (guint f = 0; f < s->result->count; f++) {
		double slope = regression_slope(r, feature, f);

		if (fabs(slope) < 0.01)
			continue;
		if (count > MOST_ADDENDS)
			return -1;
		members[count++] = f;
		if (slope > 0 && !positive++)
			sum = f;
	}
	if (positive != 1 || count < 3)
		sum = feature;
	for (guint i = 0; i < count; i++) {
		if (members[i] != sum)
			g_string_append_printf(others, "%s%s", others->len ? ", " : "", name_of(s, members[i]));
	}
	return sum;
}

/*
 * Step 2, found in the data where the paper reads the counters' definitions. Of
 * a = b + c only the sum goes: the paper drops b too, which loses information.
 */
static void drop_codependent(struct selector *s)
{
	/* With no more windows than features, any feature follows from the others by accident. */
	if (s->pooled->count <= s->result->count)
		return;
	g_autoptr(Regression) r = regression_new(s->pooled);
	bool swapped = true;

	for (int pass = 0; swapped && pass < MOST_ADDENDS; pass++) {
		swapped = false;
		for (guint f = 0; f < s->result->count; f++) {
			g_autoptr(GString) others = g_string_new(nullptr);
			int sum;

			if (r->uses[f] || s->result->verdicts[f].step == 1)
				continue;
			if (regression_unexplained(r, f) > CODEPENDENT) {
				regression_toggle(r, f);
				rule(s, f, 0, nullptr);
				continue;
			}
			sum = find_sum(s, r, f, others);
			if (sum < 0)
				continue;
			if (sum != (int)f) {
				regression_toggle(r, sum);
				regression_toggle(r, f);
				rule(s, f, 0, nullptr);
				swapped = true;
			}
			rule(s, sum, 2, g_strdup_printf("it follows from %s", others->str));
		}
	}
}

/*
 * Steps 4 and 6: removes the least significant feature until all pass the Wald
 * test. Fills @wald with each one's last statistic, and returns how many went.
 */
static guint eliminate(const struct selector *s, const struct moments *all, const guint *features,
		       guint count, double *wald)
{
	g_autoptr(Moments) moments = moments_pick(all, features, count);
	g_autoptr(Regression) r = regression_fit(moments, count);
	guint tested = count - (count && features[count - 1] == s->result->count), gone = 0;

	memset(wald, 0, count * sizeof(*wald));
	for (;;) {
		int weakest = -1;

		for (guint i = 0; i < tested; i++) {
			wald[i] = r->uses[i] ? regression_wald(r, i) : wald[i];
			if (r->uses[i] && (weakest < 0 || wald[i] < wald[weakest]))
				weakest = i;
		}
		if (weakest < 0 || wald[weakest] >= s->least_wald)
			break;
		regression_toggle(r, weakest);
	}
	for (guint i = 0; i < tested; i++)
		gone += wald[i] < s->least_wald;
	return gone;
}

/* Steps 3 to 5, for one machine and workload. */
static void weigh_in_group(struct selector *s, const guint32 *members, size_t count)
{
	g_autofree guint *features = g_new(guint, s->samples->nr_features + 1);
	guint nr_features = list_remaining(s, 0, features);
	g_autoptr(Samples) own = samples_pick(s->samples, members, count, nullptr, s->samples->nr_features);
	g_autoptr(Moments) all = moments_of(own);
	g_autoptr(Moments) remaining = moments_pick(all, features, nr_features);
	g_autofree guint *chosen = g_new(guint, nr_features + 1);
	g_autofree double *wald = g_new(double, nr_features + 1);
	guint nr_chosen = lasso_select(remaining, chosen);

	for (guint i = 0; i < nr_chosen; i++)
		chosen[i] = features[chosen[i]];
	eliminate(s, all, chosen, nr_chosen, wald);
	for (guint i = 0; i < nr_chosen && chosen[i] < s->result->count; i++)
		s->result->verdicts[chosen[i]].weight += wald[i] >= s->least_wald ? 1 : INSIGNIFICANT_WEIGHT;
	s->result->nr_groups++;
}

/* A pair with too few windows for a fit of its own shares group 0 with others like it. */
static guint32 *assign_groups(const struct trace *trace, struct window_set set, guint *nr_groups)
{
	g_autoptr(GHashTable) sizes = g_hash_table_new(nullptr, nullptr);
	g_autoptr(GHashTable) numbers = g_hash_table_new(nullptr, nullptr);
	guint32 *groups = g_new0(guint32, set.count);

	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = 0; i < set.count; i++) {
			void *pair = GSIZE_TO_POINTER((size_t)window_label(trace, LABEL_MACHINE, set.windows[i]) << 32 |
						      window_label(trace, LABEL_WORKLOAD, set.windows[i]));
			guint size = GPOINTER_TO_UINT(g_hash_table_lookup(sizes, pair));

			if (!pass)
				g_hash_table_insert(sizes, pair, GUINT_TO_POINTER(size + 1));
			else if (size >= FEWEST_GROUP_WINDOWS && !g_hash_table_contains(numbers, pair))
				g_hash_table_insert(numbers, pair, GUINT_TO_POINTER(g_hash_table_size(numbers) + 1));
			groups[i] = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, pair));
		}
	}
	*nr_groups = g_hash_table_size(numbers) + 1;
	return groups;
}

static void fill_histogram(struct selector *s, struct window_set set)
{
	guint nr_groups;
	g_autofree guint32 *groups = assign_groups(s->dataset->trace, set, &nr_groups);
	g_autofree size_t *starts = g_new(size_t, nr_groups + 1);
	g_autofree guint32 *members = sort_by_group(nullptr, groups, set.count, nr_groups, starts);

	for (guint g = 0; g < nr_groups; g++) {
		progress("selecting features", g, nr_groups);
		if (starts[g + 1] - starts[g] >= MIN(set.count, FEWEST_GROUP_WINDOWS))
			weigh_in_group(s, members + starts[g], starts[g + 1] - starts[g]);
	}
}

/* The greatest weight under @threshold of a feature that was significant somewhere, or 0. */
static double next_lower(const struct selection *result, double threshold)
{
	double lower = 0;

	for (const struct verdict *v = result->verdicts; v < result->verdicts + result->count; v++) {
		if (v->weight >= 1 && v->weight < threshold - 1e-9)
			lower = fmax(lower, v->weight);
	}
	return lower;
}

/*
 * Step 6. The threshold falls until the pooled fit finds a feature insignificant,
 * and then rises to the lightest that is left.
 */
static void settle_threshold(struct selector *s)
{
	struct selection *result = s->result;
	g_autofree guint *features = g_new(guint, s->samples->nr_features + 1);
	g_autofree double *wald = g_new(double, s->samples->nr_features + 1);
	double threshold = fmax(FIRST_THRESHOLD_SHARE * result->nr_groups, 1);
	guint count = list_remaining(s, threshold, features);

	result->first_threshold = threshold;
	while (!eliminate(s, s->pooled, features, count, wald) && next_lower(result, threshold)) {
		threshold = next_lower(result, threshold);
		count = list_remaining(s, threshold, features);
	}

	result->threshold = result->nr_groups;
	for (guint i = 0; i < count && features[i] < result->count; i++) {
		bool stays = wald[i] >= s->least_wald;

		rule(s, features[i], stays ? 0 : 6,
		     g_strdup_printf("its pooled Wald statistic is %.1f, %s %.1f", wald[i],
				     stays ? "over" : "under", s->least_wald));
		if (stays)
			result->threshold = fmin(result->threshold, result->verdicts[features[i]].weight);
	}
	for (guint f = 0; f < result->count; f++) {
		double weight = result->verdicts[f].weight;

		if (result->verdicts[f].why)
			continue;
		if (!weight)
			rule(s, f, 3, g_strdup("the L1 path never picked it"));
		else if (weight < 1)
			rule(s, f, 4, g_strdup("it was picked, but never significant"));
		else
			rule(s, f, 5, g_strdup_printf("its weight is under the threshold of %.1f", threshold));
	}
}

static void start(struct selector *s, const struct dataset *dataset, struct window_set set)
{
	guint count = dataset->features->len;

	s->dataset = dataset;
	s->result = g_malloc0(sizeof(*s->result) + count * sizeof(struct verdict));
	s->result->count = count;
	for (guint f = 0; f < count; f++)
		s->result->verdicts[f].column = dataset->features->pdata[f];
	s->samples = window_samples(dataset, set);
	s->pooled = moments_of(s->samples);
	s->least_wald = critical_wald(count);
}

static struct selection *finish(struct selector *s)
{
	samples_free(s->samples);
	moments_free(s->pooled);
	return s->result;
}

struct selection *selection_new(const struct dataset *dataset, struct window_set set)
{
	struct selector s;

	start(&s, dataset, set);
	drop_correlated(&s);
	drop_codependent(&s);
	fill_histogram(&s, set);
	settle_threshold(&s);
	return finish(&s);
}

void selection_free(struct selection *selection)
{
	for (guint f = 0; f < selection->count; f++)
		g_free(selection->verdicts[f].why);
	g_free(selection);
}

/* Just the columns that stay. */
GPtrArray *select_features(const struct dataset *dataset, struct window_set set)
{
	g_autoptr(Selection) selection = selection_new(dataset, set);
	GPtrArray *columns = g_ptr_array_new();

	for (guint f = 0; f < selection->count; f++) {
		if (!selection->verdicts[f].step)
			g_ptr_array_add(columns, dataset->features->pdata[f]);
	}
	return columns;
}

/* -1 if the cluster has no such feature. */
static int find_verdict(const struct selection *selection, const char *name)
{
	for (guint f = 0; f < selection->count; f++) {
		if (!strcmp(selection->verdicts[f].column->name, name))
			return f;
	}
	return -1;
}

/* Marks in @needed those of @names that are significant beside the others on this cluster. */
static void mark_needed(const struct dataset *cluster, const GPtrArray *names, bool *needed)
{
	g_autofree guint *features = g_new(guint, names->len + 1);
	g_autofree double *wald = g_new(double, names->len + 1);
	struct selector s;

	start(&s, cluster, cluster->all);
	for (guint i = 0; i < names->len; i++)
		features[i] = find_verdict(s.result, names->pdata[i]);
	features[names->len] = s.result->count;
	eliminate(&s, s.pooled, features, names->len + !!cluster->trace->khz, wald);
	for (guint i = 0; i < names->len; i++)
		needed[i] |= wald[i] >= s.least_wald;
	selection_free(finish(&s));
}

/*
 * Steps 5 and 6 again, over clusters (section V-C): the names that every cluster
 * has, that at least half of them chose, and that one still needs beside the rest.
 */
GPtrArray *select_general(struct dataset *const *clusters, struct selection *const *selections,
			  guint count)
{
	GPtrArray *names = g_ptr_array_new();
	g_autofree bool *needed = g_new0(bool, selections[0]->count + 1);

	for (guint f = 0; f < selections[0]->count; f++) {
		char *name = selections[0]->verdicts[f].column->name;
		guint offered = 0, chosen = 0;

		for (guint c = 0; c < count; c++) {
			int index = find_verdict(selections[c], name);

			offered += index >= 0;
			chosen += index >= 0 && !selections[c]->verdicts[index].step;
		}
		if (offered == count && 2 * chosen >= count)
			g_ptr_array_add(names, name);
	}
	for (guint c = 0; c < count; c++)
		mark_needed(clusters[c], names, needed);
	for (guint i = names->len; i--;) {
		if (!needed[i])
			g_ptr_array_remove_index(names, i);
	}
	return names;
}
