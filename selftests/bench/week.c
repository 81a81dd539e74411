// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * week [DAYS]: what the learner costs over a simulated week on a machine with two core types, three
 * P-states to a window, and eight counters. Batches reach it as text, as they do in the service.
 */

#include <omp.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "learn/learner.h"
#include "trace/copy.h"

constexpr int DAY_S = 86400;
constexpr int ROWS = 3;

static double cpu_s(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}

/* The load changes every few seconds, power drifts with the time of day, and the meter has 2% of noise. */
static void add_window(GString *text, GRand *random, int second)
{
	static double util, ipc, miss_rate;
	double khz[2 * ROWS], watts = 3;

	if (!g_rand_int_range(random, 0, 8) || !second) {
		util = pow(g_rand_double(random), 2);
		ipc = g_rand_double_range(random, 0.4, 2.5);
		miss_rate = g_rand_double_range(random, 0, 0.01);
	}
	for (int row = 0; row < 2 * ROWS; row++) {
		khz[row] = 4e5 * (1 + 3 * (row % ROWS) + g_rand_int_range(random, 0, 3));
		watts += (row < ROWS ? 1 : 0.3) * (util * khz[row] / 1e6 * (pow(0.8 + khz[row] / 4e6, 2) * sqrt(ipc) + 100 * miss_rate) + sqrt(util)) / ROWS;
	}
	watts *= (1 + 0.04 * sin(2 * G_PI * second / DAY_S)) * g_rand_double_range(random, 0.98, 1.02);
	for (int row = 0; row < 2 * ROWS; row++) {
		double cycles = 4000 * util * khz[row];

		g_string_append_printf(text, "%d,%d,%s,%.6f,%.0f,%.6f,%.0f,%.0f,%.0f,%.0f,%.1f,%.1f,%.1f,%.4f\n", second, second, row < ROWS ? "big" : "little",
				       1.0 / ROWS, khz[row], watts, cycles * ipc, cycles, cycles * miss_rate, 10 * cycles * miss_rate * g_rand_double(random),
				       1000 * g_rand_double(random), 5000 * util * g_rand_double(random), 50 * g_rand_double(random), 100 * util);
	}
}

int main(int argc, char **argv)
{
	int seconds = DAY_S * (argc > 1 ? atof(argv[1]) : 7);
	GRand *random = g_rand_new_with_seed(1);
	double spent_s = 0, error = 0, judged = 0;
	guint32 windows[LEARNER_BATCH];
	int file = memfd_create("batch", 0);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
	struct learner learner = {};
	struct rusage usage;

	omp_set_num_threads(1);
	for (size_t i = 0; i < LEARNER_BATCH; i++)
		windows[i] = i;
	for (int second = 0; second < seconds;) {
		g_autoptr(GString) text = g_string_new(
			"time_s,window,component,share,freq_khz,watts,instructions,cycles,llc_misses,llc_references,page_faults,context_switches,cpu_migrations,cpu_util_pct\n");

		for (size_t i = 0; i < LEARNER_BATCH; i++)
			add_window(text, random, second++);
		g_assert_true(!ftruncate(file, 0) && pwrite(file, text->str, text->len, 0) > 0);
		double start_s = cpu_s();
		g_autoptr(Trace) batch = trace_read(&path, 1, nullptr, nullptr);
		spent_s += cpu_s() - start_s;
		/* The kernel makes these. */
		g_autofree struct prediction *estimates = learner.model ? predict(learner.model, batch, nullptr, LEARNER_BATCH, nullptr) : nullptr;
		for (size_t i = 0; estimates && i < LEARNER_BATCH; i++, judged++)
			error += fabs(estimates[i].watts / batch->watts[batch->window_start[i]] - 1);
		start_s = cpu_s();
		learner_feed(&learner, batch, (struct window_set){ windows, LEARNER_BATCH }, estimates);
		spent_s += cpu_s() - start_s;
	}
	getrusage(RUSAGE_SELF, &usage);
	g_autofree char *store = trace_to_csv(learner.store), *model = model_to_json(learner.model);
	printf("%g simulated days: %.3f%% of a CPU, %ld MB of memory, %.1f MB of disk; %zu refits, and a mean error of %.2f%%\n", (double)seconds / DAY_S,
	       100 * spent_s / seconds, usage.ru_maxrss / 1024, (strlen(store) + strlen(model)) / 1e6, learner.refits, 100 * error / judged);
}
