// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * fit TRACE SOLVER FEATURES REPEATS: like the peers' scripts, prints the least
 * seconds from CSV to fit and for the fit alone, and the fit's quality where that
 * is not a model's error. SOLVER is kmeans, lasso or a method.
 */

#include <omp.h>
#include <stdio.h>

#include "fit/kmeans.h"
#include "fit/lasso.h"
#include "fit/train.h"

constexpr int NR_CLUSTERS = 8;

static double solve(const struct dataset *dataset, const char *solver)
{
	const double *columns[KWATT_MAX_FEATURES];
	struct samples samples = { .count = dataset->trace->nr_rows, .nr_features = dataset->features->len, .x = columns, .y = dataset->trace->watts };
	struct fit_options options = { .method = method_find(solver, nullptr), .seed = 1, .most_counters = -1 };

	for (guint f = 0; f < samples.nr_features; f++)
		columns[f] = ((struct column *)dataset->features->pdata[f])->values;
	if (!strcmp(solver, "kmeans"))
		return kmeans(&samples, moments_of(&samples), NR_CLUSTERS, 1)->inertia / samples.count;
	if (!strcmp(solver, "lasso")) {
		struct lasso_path *path = lasso_path(moments_of(&samples));

		return path->unexplained[path->count - 1];
	}
	train(dataset, dataset->all, &options);
	return 0;
}

static bool time_once(char *path, const char *solver, char **features, double *whole_s, double *alone_s,
		      double *quality)
{
	double start_s = omp_get_wtime(), read_s;
	g_autoptr(Trace) trace = trace_read(&path, 1, nullptr, nullptr);
	g_autoptr(Dataset) dataset = trace ? dataset_new(trace, features, nullptr, nullptr) : nullptr;

	if (!dataset)
		return false;
	read_s = omp_get_wtime();
	*quality = solve(dataset, solver);
	*alone_s = MIN(*alone_s, omp_get_wtime() - read_s);
	*whole_s = MIN(*whole_s, omp_get_wtime() - start_s);
	return true;
}

int main(int argc, char **argv)
{
	double whole_s = G_MAXDOUBLE, alone_s = G_MAXDOUBLE, quality = 0;

	if (argc != 5)
		return 2;
	for (int round = 0; round < atoi(argv[4]); round++) {
		if (!time_once(argv[1], argv[2], g_strsplit(argv[3], ",", -1), &whole_s, &alone_s, &quality))
			return 1;
	}
	printf("%.6f %.6f %.6f\n", whole_s, alone_s, quality);
	return 0;
}
