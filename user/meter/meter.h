/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_METER_H
#define KWATT_METER_H

#include "meter/series.h"

/* A meter that says nothing for this long is gone, unless it is always that slow. */
constexpr int METER_PATIENCE_S = 20;
/* Some BMCs update once a minute. One that shows no change for this long, when it should, is stuck. */
constexpr int METER_SLOWEST_S = 150;
constexpr int METER_MOST_LAG_S = 10;
#define METER_UNKNOWN "unknown"

/* A real power meter. Times are on CLOCK_MONOTONIC. */
typedef struct meter {
	char *name;
	const char *scope;	/* "wall", "package" or METER_UNKNOWN */
	int poll_ms;
	bool reads_stdin;
	bool is_manual;
	bool awaits_number;	/* a manual one reads only while this is set, and a slow one need not change. Both then clear it */

	/* A slow meter is one that averages or seldom updates. Each of its readings stands for many windows at once. */
	double period_s;	/* the least time between two, or 0 if it is not slow */
	double average_s;	/* how far back each reaches, or 0 for as far as the one before */

	GArray *series;		/* of watts */
	double heard_s;		/* when it last gave a reading, or 0 */
	double changed_s;	/* when the reading last differed from the one before */
	size_t dropped;		/* samples that made no sense */
	double last_watts;
	double usual_gap_s;
	double range_watts[2];
	guint64 step_uw;	/* every reading so far is a multiple of this */

	bool (*poll)(struct meter *meter, double now_s, GError **error);
	void *source;
	GDestroyNotify free_source;
} Meter;

[[nodiscard]]
GPtrArray *meter_candidates(const char *which, const char *field, const char *wanted_scope, GError **error);
[[nodiscard]]
struct meter *meter_start_next(GPtrArray *candidates, GError **error);
GPtrArray *meters_found(const char *wanted_scope);
void meter_make_slow(struct meter *meter, double period_s);
[[nodiscard]]
bool meter_poll(struct meter *meter, GError **error);
bool meter_is_coarse(const struct meter *meter);
void meter_free(void *meter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Meter, meter_free)

static inline double monotonic_s(void)
{
	return g_get_monotonic_time() / 1e6;
}

#endif /* KWATT_METER_H */
