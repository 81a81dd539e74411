// SPDX-License-Identifier: GPL-2.0-or-later
/* One P-state of the models in sections 5.1 to 5.4 of Piga et al. */

#include "fit/cfs.h"
#include "fit/kmeans.h"
#include "fit/method.h"
#include "fit/regression.h"

constexpr int MOST_ELBOW_CLUSTERS = 10;
/* A cluster should have this many samples for each coefficient, on average. */
constexpr int SAMPLES_PER_COEFFICIENT = 5;

static guint count_clusters(const struct samples *samples, const struct moments *moments,
			    const struct fit_options *options, struct pstate *pstate)
{
	size_t affordable = samples->count / (SAMPLES_PER_COEFFICIENT * (samples->nr_features + 1));
	guint most = MIN(samples->count, MOST_ELBOW_CLUSTERS), elbow;

	if (!samples->nr_features)
		return 1;
	if (options->clusters)
		return MIN((size_t)options->clusters, samples->count);
	if (affordable < 2)
		return 1;
	g_array_set_size(pstate->inertia, most);
	elbow = kmeans_elbow(samples, moments, most, options->seed, (double *)pstate->inertia->data);
	return MIN(elbow, affordable);
}

static void fit_clusters(const struct samples *samples, const guint *features,
			 const struct clusters *clusters, struct pstate *pstate)
{
	size_t starts[KWATT_MAX_REGIONS + 1];
	g_autofree guint32 *members = sort_by_group(nullptr, clusters->of_sample, samples->count,
						    clusters->count, starts);
	guint dims = samples->nr_features;

	for (guint c = 0; c < clusters->count; c++) {
		g_autoptr(Samples) own = samples_pick(samples, members + starts[c],
						      starts[c + 1] - starts[c], nullptr, dims);

		memcpy(fit_linear_region(own, features, pstate)->centroid,
		       clusters->centroids + c * dims, dims * sizeof(double));
	}
}

void fit_line(const struct samples *samples, const struct fit_options *, struct pstate *pstate)
{
	fit_linear_region(samples, nullptr, pstate);
}

void fit_pruned(const struct samples *samples, const struct fit_options *options, struct pstate *pstate)
{
	struct fit_options one_cluster = *options;

	one_cluster.clusters = 1;
	fit_clustered(samples, &one_cluster, pstate);
}

void fit_clustered(const struct samples *all, const struct fit_options *options,
		   struct pstate *pstate)
{
	g_autoptr(Moments) all_moments = moments_of(all);
	g_autofree guint *features = g_new(guint, all->nr_features + 1);
	guint nr_chosen = cfs_select(all_moments, features);
	g_autoptr(Samples) samples = samples_pick(all, nullptr, all->count, features, nr_chosen);
	g_autoptr(Moments) moments = moments_pick(all_moments, features, nr_chosen);
	guint k = count_clusters(samples, moments, options, pstate);

	if (k == 1) {
		fit_linear_region(samples, features, pstate);
		return;
	}
	for (guint f = 0; f < nr_chosen; f++) {
		struct axis axis = { features[f], moments->deviation[f] };

		g_array_append_val(pstate->axes, axis);
	}
	g_autoptr(Clusters) clusters = kmeans(samples, moments, k, options->seed);
	fit_clusters(samples, features, clusters, pstate);
}
