// SPDX-License-Identifier: GPL-2.0-or-later
/* A meter made of files that count microjoules. It misses nothing between two reads. */

#include <math.h>
#include <unistd.h>

#include "meter/source.h"
#include "sysfs.h"

constexpr int COUNTER_POLL_MS = 200;
/* A counter moves in steps, so a short interval may hold this much more than its own energy. */
constexpr double STEP_S = 0.1;

struct counter {
	char *path;
	double range_uj;
	double most_watts;
	double last_uj;
};

/* NaN if the counter went back without a known range, was reset, or leapt. */
static double growth_joules(const struct counter *counter, double uj, double seconds)
{
	double joules = (uj - counter->last_uj + (uj < counter->last_uj ? counter->range_uj : 0)) / 1e6;

	return joules >= 0 && joules <= counter->most_watts * (seconds + STEP_S) ? joules : NAN;
}

static bool poll_counters(struct meter *meter, double now_s, GError **error)
{
	double seconds = now_s - meter->heard_s, joules = 0;
	GArray *counters = meter->source;

	for (guint i = 0; i < counters->len; i++) {
		struct counter *counter = &g_array_index(counters, struct counter, i);
		double uj = sysfs_number(counter->path, nullptr);

		if (isnan(uj))
			return fail(error, "%s: the meter gives no reading%s", counter->path,
				    g_file_test(counter->path, G_FILE_TEST_EXISTS) && geteuid() ? " (it may need root)" : "");
		joules += growth_joules(counter, uj, seconds);
		counter->last_uj = uj;
	}
	meter->dropped += meter->heard_s && isnan(joules);
	/* One that has not moved yet will owe its step to all of the time since the last. */
	if (!joules && meter->heard_s)
		return true;
	if (meter->period_s && joules > 0)
		return meter_note_power(meter, now_s, joules / seconds, error);
	series_add(meter->series, now_s, meter->heard_s ? joules / seconds : NAN);
	meter->usual_gap_s = meter->heard_s ? seconds : 0;
	meter->last_watts = meter->heard_s ? joules / seconds : NAN;
	meter->changed_s = now_s;
	meter->heard_s = now_s;
	return true;
}

static void clear_counter(void *counter)
{
	g_free(((struct counter *)counter)->path);
}

void meter_add_counter(struct meter *meter, const char *path, double range_uj, double most_watts)
{
	struct counter counter = { .path = g_strdup(path), .range_uj = range_uj, .most_watts = most_watts };

	if (!meter->source) {
		meter->source = g_array_new(false, false, sizeof(counter));
		g_array_set_clear_func(meter->source, clear_counter);
		meter->free_source = (GDestroyNotify)g_array_unref;
		meter->poll = poll_counters;
		meter->poll_ms = COUNTER_POLL_MS;
	}
	g_array_append_val(meter->source, counter);
}
