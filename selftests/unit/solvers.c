// SPDX-License-Identifier: GPL-2.0-or-later
/* The solvers against other people's answers. selftests/reference/regenerate made those. */

#include "fit/cfs.h"
#include "fit/kmeans.h"
#include "fit/lasso.h"
#include "fit/method.h"
#include "fit/regression.h"
#include "tap.h"
#include "trace/trace.h"

#define REFERENCE	"selftests/reference/"
constexpr int NR_SEEDS = 5;
constexpr int NR_ROWS = 4000;
constexpr int NR_FEATURES = 10;

static char *expected_text;
static struct samples *all_rows[NR_SEEDS + 1], *first_half[NR_SEEDS + 1];

#define for_each_seed(seed) for (int seed = 1; seed <= NR_SEEDS; seed++)

/* Fills @values, and returns how many there are. */
static int expected(const char *name, int number, int seed, double *values)
{
	g_autofree char *start = number ? g_strdup_printf("\n%s%d %d ", name, number, seed) :
					  g_strdup_printf("\n%s %d ", name, seed);
	char *text = strstr(expected_text, start);
	int count = 0;

	g_assert_nonnull(text);
	for (text += strlen(start); *text != '\n'; count++)
		values[count] = g_ascii_strtod(text, &text);
	return count;
}

static struct samples *read_samples(char *path, const char *target)
{
	struct trace *trace = trace_read(&path, 1, nullptr, nullptr);
	const double *columns[NR_FEATURES];
	struct samples all = { .count = trace->nr_rows, .x = columns, .y = trace_column(trace, target)->values };

	for (guint i = 0; i < trace->columns->len; i++) {
		const double *values = ((struct column *)trace->columns->pdata[i])->values;

		if (values != all.y)
			columns[all.nr_features++] = values;
	}
	return samples_pick(&all, nullptr, all.count, nullptr, all.nr_features);
}

/* The certified values of NIST's Statistical Reference Datasets. */
static void least_squares_has_longleys_certified_values(void)
{
	static const double certified[] = {
		15.0618722713733, -0.358191792925910e-1, -2.02022980381683, -1.03322686717359,
		-0.511041056535807e-1, 1829.15146461355
	};
	g_autoptr(Moments) moments = moments_of(read_samples(REFERENCE "longley.csv", "y"));
	g_autoptr(Regression) r = regression_fit(moments, NR_FEATURES);

	expect_near(regression_intercept(r), -3482258.63459582, 1e-3);
	for (guint f = 0; f < G_N_ELEMENTS(certified); f++)
		expect_near(regression_coefficient(r, f), certified[f], fabs(certified[f]) * 1e-9);
}

static void wald_statistics_are_those_of_lm(void)
{
	for_each_seed(seed) {
		g_autoptr(Moments) moments = moments_of(first_half[seed]);
		g_autoptr(Regression) r = regression_fit(moments, NR_FEATURES);
		double wald[NR_FEATURES];

		expected("wald", 0, seed, wald);
		for (guint f = 0; f < NR_FEATURES; f++)
			expect_near(regression_wald(r, f), wald[f], wald[f] * 1e-7);
	}
}

static void the_l1_path_is_glmnets(void)
{
	static const int steps[] = { 2, 10, 20, 30, 45 };

	for_each_seed(seed) {
		g_autoptr(Moments) m = moments_of(first_half[seed]);
		g_autoptr(LassoPath) path = lasso_path(m);
		double wanted[1 + NR_FEATURES], watts = m->deviation[NR_FEATURES];

		for (const int *step = steps; step < steps + G_N_ELEMENTS(steps); step++) {
			const double *slopes = path->slopes + (*step - 1) * NR_FEATURES;

			expected("lasso", *step, seed, wanted);
			expect_near(path->lambda[*step - 1] * watts, wanted[0], wanted[0] * 1e-7);
			for (guint f = 0; f < NR_FEATURES; f++)
				expect_near(slopes[f], wanted[1 + f] * m->deviation[f] / watts, 3e-4);
		}
	}
}

static double held_out_rmse(const struct samples *all, const struct region *region)
{
	double squares = 0, values[NR_FEATURES];

	for (size_t row = NR_ROWS / 2; row < NR_ROWS; row++) {
		double error = region->intercept - all->y[row];

		for (guint f = 0; f < NR_FEATURES; f++)
			values[f] = all->x[f][row];
		for_each_item(term, term, region->terms)
			error += term->coefficient * term_basis(term, values);
		squares += error * error;
	}
	return sqrt(squares / (NR_ROWS / 2));
}

static void mars_is_within_5_percent_of_earth(void)
{
	const struct fit_options options = { .seed = 1 };

	for_each_seed(seed) {
		for (int degree = 1; degree <= 2; degree++) {
			g_autoptr(Model) model = model_new("", "");
			struct pstate *pstate = component_add_pstate(model_add_component(model, "", 0), 0);
			double earth, ours;

			(degree == 1 ? fit_piecewise : fit_quadratic)(first_half[seed], &options, pstate);
			ours = held_out_rmse(all_rows[seed], item(pstate->regions, region, 0));
			expected("mars", degree, seed, &earth);
			printf("# seed %d, degree %d: %.3f of earth's RMSE\n", seed, degree, ours / earth);
			expect(ours < 1.05 * earth, "too far");
		}
	}
}

static void k_means_is_within_1_percent_of_scikit_learn(void)
{
	static const int sizes[] = { 3, 6, 16 };
	double worst = 0;

	for_each_seed(seed) {
		g_autoptr(Moments) moments = moments_of(all_rows[seed]);

		for (const int *k = sizes; k < sizes + G_N_ELEMENTS(sizes); k++) {
			g_autoptr(Clusters) clusters = kmeans(all_rows[seed], moments, *k, 1);
			double inertia;

			expected("kmeans", *k, seed, &inertia);
			worst = fmax(worst, clusters->inertia / inertia);
			expect_near(clusters->inertia, inertia, inertia / 100);
		}
	}
	printf("# at worst %.4f of its inertia\n", worst);
}

/* Weka counts from 1, and watts is its first column. */
static void cfs_chooses_what_weka_does(void)
{
	for_each_seed(seed) {
		g_autoptr(Moments) moments = moments_of(first_half[seed]);
		double weka[NR_FEATURES];
		guint chosen[NR_FEATURES];
		int count = cfs_select(moments, chosen);

		expect_near(count, expected("cfs", 0, seed, weka), 0);
		for (int i = 0; i < count; i++)
			expect_near(chosen[i] + 2.0, weka[i], 0);
	}
}

int main(void)
{
	g_assert_true(g_file_get_contents(REFERENCE "expected.txt", &expected_text, nullptr, nullptr));
	for_each_seed(seed) {
		g_autofree char *command = g_strdup_printf(REFERENCE "make-data %d %d", NR_ROWS, seed);
		FILE *pipe = popen(command, "r");
		g_autofree char *path = g_strdup_printf("/dev/fd/%d", fileno(pipe));

		all_rows[seed] = read_samples(path, "watts");
		first_half[seed] = samples_pick(all_rows[seed], nullptr, NR_ROWS / 2, nullptr, NR_FEATURES);
		pclose(pipe);
	}
	run_test(least_squares_has_longleys_certified_values);
	run_test(wald_statistics_are_those_of_lm);
	run_test(the_l1_path_is_glmnets);
	run_test(mars_is_within_5_percent_of_earth);
	run_test(k_means_is_within_1_percent_of_scikit_learn);
	run_test(cfs_chooses_what_weka_does);
	return tap_finish();
}
