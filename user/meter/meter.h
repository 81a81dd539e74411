/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_METER_H
#define KWATT_METER_H

#include "meter/series.h"

/* A meter that says nothing new for this long, when it should, is stuck or gone. */
constexpr int METER_PATIENCE_S = 20;
constexpr int METER_MOST_LAG_S = 10;

/* A real power meter. Times are on CLOCK_MONOTONIC. */
typedef struct meter {
	char *name;
	const char *scope;	/* "wall" or "package" */
	int poll_ms;
	bool reads_stdin;
	bool is_manual;
	bool awaits_number;	/* a manual one reads only while this is set, and then clears it */

	GArray *series;		/* of watts */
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
struct meter *meter_open(const char *which, GError **error);
GPtrArray *meters_found(void);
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
