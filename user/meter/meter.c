// SPDX-License-Identifier: GPL-2.0-or-later
/* What all kinds of meter have in common. */

#include <math.h>
#include <uapi/kwatt_image.h>

#include "meter/source.h"

/* Nothing is assumed about a gap between two readings of power that is this many usual ones. */
constexpr int MOST_GAPS = 4;
/* A meter is too coarse with fewer steps than this from idle to full load. */
constexpr int FEWEST_STEPS = 20;
/* A meter that averages over longer than this would flatten a step of a few windows. */
constexpr double MOST_FAST_AVERAGE_S = 1.5;
/* Of a slow meter's period: when a changed reading is a new one, and when even an unchanged one is. */
constexpr double EARLIEST = 0.9;
constexpr double LATEST = 2.5;
/* Its readings leave a little of the time between them unknown, so that no window lies in two. */
constexpr double MOST_COVERED = 0.95;

struct meter *meter_new(const char *name, const char *scope)
{
	struct meter *meter = g_new(struct meter, 1);

	*meter = (struct meter){
		.name = g_strdup(name),
		.scope = scope,
		.poll_ms = METER_POLL_MS,
		.series = series_new(),
		.last_watts = NAN,
		.range_watts = { INFINITY, 0 },
	};
	return meter;
}

void meter_free(void *data)
{
	struct meter *meter = data;

	meter->free_source(meter->source);
	g_array_unref(meter->series);
	g_free(meter->name);
	g_free(meter);
}

static guint64 common_divisor(guint64 a, guint64 b)
{
	return b ? common_divisor(b, a % b) : a;
}

/* A BMC that has none gives 0 W, or 4,294,967 W. */
bool meter_is_reading(double watts)
{
	return watts > 0 && watts <= KWATT_MAX_UW / 2e6;
}

/* Readings so far are forgotten, since each was taken for the moment at which it came. */
void meter_make_slow(struct meter *meter, double period_s)
{
	meter->period_s = fmax(period_s, meter->average_s);
	g_array_set_size(meter->series, 0);
	series_add(meter->series, monotonic_s(), NAN);
}

/* @average_s is what the meter says of itself, or NaN. */
void meter_set_average(struct meter *meter, double average_s)
{
	if (average_s > MOST_FAST_AVERAGE_S) {
		meter->average_s = average_s;
		meter_make_slow(meter, average_s);
	}
}

static void add_slow_reading(struct meter *meter, double now_s, double watts)
{
	double since_s = now_s - series_end_s(meter->series);

	if (since_s < meter->period_s * (watts != meter->last_watts ? EARLIEST : meter->awaits_number ? LATEST : INFINITY))
		return;
	series_add(meter->series, now_s - fmin(meter->average_s ?: METER_SLOWEST_S, MOST_COVERED * since_s), NAN);
	series_add(meter->series, now_s, watts);
	meter->awaits_number = false;
}

/*
 * Power runs in a straight line from one reading to the next, but a typed one has held all along.
 * What is no reading fails a meter at the start, and later is dropped.
 */
bool meter_note_power(struct meter *meter, double now_s, double watts, GError **error)
{
	double gap_s = meter->heard_s ? now_s - meter->heard_s : 0;
	double mean = gap_s && gap_s < MOST_GAPS * (meter->usual_gap_s ?: gap_s) ? (watts + meter->last_watts) / 2 : NAN;

	if (!meter_is_reading(watts)) {
		meter->dropped++;
		return meter->heard_s || fail(error, "%s: it shows %.7g W, which is no reading", meter->name, watts);
	}
	if (meter->period_s)
		add_slow_reading(meter, now_s, watts);
	else
		series_add(meter->series, now_s, meter->is_manual ? watts : mean);
	meter->heard_s = now_s;
	meter->usual_gap_s = fmax(meter->usual_gap_s + (gap_s - meter->usual_gap_s) / (meter->usual_gap_s ? 8 : 1),
				  gap_s ? METER_POLL_MS / 1e3 : 0);
	if (watts != meter->last_watts)
		meter->changed_s = now_s;
	meter->last_watts = watts;
	meter->range_watts[0] = fmin(meter->range_watts[0], watts);
	meter->range_watts[1] = fmax(meter->range_watts[1], watts);
	meter->step_uw = common_divisor(meter->step_uw, llrint(watts * 1e6));
	return true;
}

/* It takes a load that has varied to tell. */
bool meter_is_coarse(const struct meter *meter)
{
	double range_watts = meter->range_watts[1] - meter->range_watts[0];

	return range_watts > 0 && range_watts < FEWEST_STEPS * meter->step_uw / 1e6;
}

bool meter_poll(struct meter *meter, GError **error)
{
	double now_s = monotonic_s();

	if (!meter->poll(meter, now_s, error))
		return false;
	double patience_s = meter->usual_gap_s ? fmax(METER_PATIENCE_S, LATEST * meter->usual_gap_s) : METER_SLOWEST_S;
	return meter->is_manual || !meter->heard_s || now_s - meter->heard_s < patience_s ||
	       fail(error, "%s: the meter has given no new reading for %.0f s", meter->name, patience_s);
}
