/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs the evaluator to the ends of its inputs. Build with UBSan, which is what sees an overflow. */
#ifndef KWATT_EXTREMES_H
#define KWATT_EXTREMES_H

#include <glib.h>
#include <kwatt/evaluate.h>

constexpr int EXTREME_WINDOWS = 8;

static inline void add_extreme_row(const struct kwatt_tables *m, u32 domain, GRand *rand, struct kwatt_history *history,
				   struct kwatt_estimate *estimate)
{
	static const s64 ends[] = { G_MININT64, G_MAXINT64, 0, 1, -1 };
	struct kwatt_row row = {
		.domain = domain,
		.khz = g_rand_int_range(rand, 0, KWATT_MAX_KHZ + 1) >> g_rand_int_range(rand, 0, 8),
		.idle_khz = g_rand_int_range(rand, 0, KWATT_MAX_KHZ + 1),
		.share_ppm = g_rand_boolean(rand) ? KWATT_PPM : 1,
		.busy_share_ppm = g_rand_int_range(rand, 0, 3) * KWATT_PPM / 2,
		.isolated_util_ppm = g_rand_boolean(rand) * KWATT_PPM,
	};
	struct kwatt_tangent tangent = {};
	struct kwatt_mean_row mean = {};

	for (u32 f = 0; f < kwatt_count(m, KWATT_FEATURES); f++)
		kwatt_set_input(m, &row, f, ends[g_rand_int_range(rand, 0, G_N_ELEMENTS(ends))]);
	kwatt_recall(m, history, KWATT_PPM, history, &row);
	kwatt_find_tangent(m, &row, &tangent);
	kwatt_add_row(m, &row, &mean, estimate);
	kwatt_close_rows(m, &mean, nullptr, estimate);
	kwatt_remember(m, history);
}

/* Returns whether the validator took the image, which is 8-byte aligned. It aborts if power leaves the bounds. */
static inline bool run_at_extremes(const void *image, size_t bytes)
{
	struct kwatt_history history = {};
	struct kwatt_tables m;

	if (kwatt_open_image(&m, image, bytes))
		return false;
	kwatt_find_idle_power(&m, &(struct kwatt_mean_row){});
	g_autoptr(GRand) rand = g_rand_new_with_seed(bytes);
	for (int window = 0; window < EXTREME_WINDOWS; window++) {
		struct kwatt_estimate estimate = {};

		for (u32 domain = 0; domain < kwatt_count(&m, KWATT_DOMAINS); domain++)
			add_extreme_row(&m, domain, rand, &history, &estimate);
		kwatt_finish_estimate(&m, &estimate);
		for (u32 c = 0; c < kwatt_count(&m, KWATT_COMPONENTS); c++)
			g_assert(estimate.parts[c].uw >= (s64)m.components[c].min_uw &&
				 estimate.parts[c].uw <= (s64)m.components[c].max_uw);
	}
	return true;
}

#endif /* KWATT_EXTREMES_H */
