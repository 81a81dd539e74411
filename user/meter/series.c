// SPDX-License-Identifier: GPL-2.0-or-later
/* Readings over time: their mean over any stretch, and how far they are behind the load. */

#include <math.h>

#include "meter/series.h"

/* Activities are merged up to this long, and compared with those about CHANGE_S earlier. */
constexpr double MERGED_S = 0.45;
constexpr int CHANGE_S = 3;
constexpr int FEWEST_CHANGES = 10;
constexpr int MOST_CHANGES = 400;
constexpr int STEPS_IN_ONE = 20;
/* An offset is believed if it leaves under this share of the changes unexplained. */
constexpr double MOST_MISFIT = 0.6;
/* And it is preferred to one nearer the expected only if it leaves this much less. */
constexpr double BETTER = 0.75;
constexpr double SAME_MISFIT = 0.002;

struct point {
	double time_s;
	double integral;
	double known_s;
};

GArray *series_new(void)
{
	return g_array_new(false, false, sizeof(struct point));
}

static const struct point *point_at(const GArray *series, guint index)
{
	return &g_array_index(series, struct point, index);
}

double series_end_s(const GArray *series)
{
	return series->len ? point_at(series, series->len - 1)->time_s : -INFINITY;
}

/* @mean holds since the series' end, and is NaN if it is not known. */
void series_add(GArray *series, double until_s, double mean)
{
	struct point next = { .time_s = until_s };

	if (until_s <= series_end_s(series))
		return;
	if (series->len) {
		next = *point_at(series, series->len - 1);
		next.integral += isnan(mean) ? 0 : mean * (until_s - next.time_s);
		next.known_s += isnan(mean) ? 0 : until_s - next.time_s;
		next.time_s = until_s;
	}
	g_array_append_val(series, next);
}

/* The last point up to @time_s, or the first; never the series' last. */
static guint find(const GArray *series, double time_s)
{
	double first_s = point_at(series, 0)->time_s, part = (time_s - first_s) / (series_end_s(series) - first_s);
	guint last = series->len - 1, low = fmin(fmax(part * last, 0), last - 1), high = low + 1;

	/* Readings come about evenly, so that guess is close. */
	for (guint reach = 1; low && point_at(series, low)->time_s > time_s; reach *= 2)
		low -= MIN(reach, low);
	for (guint reach = 1; high < last && point_at(series, high)->time_s <= time_s; reach *= 2)
		high += MIN(reach, last - high);
	while (low + 1 < high) {
		guint middle = (low + high) / 2;

		*(point_at(series, middle)->time_s <= time_s ? &low : &high) = middle;
	}
	return low;
}

static struct point interpolate(const GArray *series, double time_s)
{
	const struct point *p = point_at(series, find(series, time_s));
	double part = CLAMP((time_s - p[0].time_s) / (p[1].time_s - p[0].time_s), 0, 1);

	return (struct point){ time_s, p[0].integral + part * (p[1].integral - p[0].integral),
			       p[0].known_s + part * (p[1].known_s - p[0].known_s) };
}

double series_mean(const GArray *series, double from_s, double to_s)
{
	struct point from, to;

	if (series->len < 2)
		return NAN;
	from = interpolate(series, from_s);
	to = interpolate(series, to_s);
	if (!(to.known_s - from.known_s > SERIES_LEAST_KNOWN * (to_s - from_s)))
		return NAN;
	return (to.integral - from.integral) / (to.known_s - from.known_s);
}

void series_forget(GArray *series, double before_s)
{
	if (series->len > 1 && find(series, before_s) > series->len / 2)
		g_array_remove_range(series, 0, find(series, before_s));
}

static GArray *merge(const GArray *activities)
{
	GArray *merged = g_array_new(false, false, sizeof(struct activity));
	double sum = 0, seconds = 0;

	for (guint i = 0; i < activities->len; i++) {
		struct activity activity = g_array_index(activities, struct activity, i);

		sum += activity.level * (activity.to_s - activity.from_s);
		seconds += activity.to_s - activity.from_s;
		if (seconds < MERGED_S)
			continue;
		activity = (struct activity){ activity.to_s - seconds, activity.to_s, sum / seconds };
		g_array_append_val(merged, activity);
		sum = 0;
		seconds = 0;
	}
	return merged;
}

struct change {
	const struct activity *before, *after;
};

static int by_falling_size(const void *a, const void *b)
{
	const struct change *x = a, *y = b;
	double excess = fabs(y->after->level - y->before->level) - fabs(x->after->level - x->before->level);

	return (excess > 0) - (excess < 0);
}

/* They say the most, and bound the time for a long log. */
static GArray *largest_changes(const GArray *merged, guint apart)
{
	GArray *changes = g_array_new(false, false, sizeof(struct change));

	for (guint i = apart; i < merged->len; i++) {
		struct change change = { &g_array_index(merged, struct activity, i - apart),
					 &g_array_index(merged, struct activity, i) };

		g_array_append_val(changes, change);
	}
	g_array_sort(changes, by_falling_size);
	return g_array_set_size(changes, MIN(changes->len, MOST_CHANGES));
}

/*
 * 1 - r^2 between changes in activity and changes in the series @offset_s later.
 * Levels would not do: two loads that are equally busy draw different power.
 */
static double misfit(const GArray *series, const GArray *changes, double offset_s)
{
	double xx = 0, xy = 0, yy = 0;
	guint count = 0;

	for (guint i = 0; i < changes->len; i++) {
		const struct change *c = &g_array_index(changes, struct change, i);
		double x = c->after->level - c->before->level;
		double y = series_mean(series, c->after->from_s + offset_s, c->after->to_s + offset_s) -
			   series_mean(series, c->before->from_s + offset_s, c->before->to_s + offset_s);

		if (isnan(y))
			continue;
		xx += x * x;
		xy += x * y;
		yy += y * y;
		count++;
	}
	/* Few pairs fit by chance. */
	return count >= MAX(FEWEST_CHANGES, changes->len / 4) && xy > 0 ? fmin(1 - xy * xy / (xx * yy) + 16.0 / (count * count), 1) : 1;
}

/*
 * How much later the series shows what @activities did, from @least_s to @most_s,
 * or NaN if the two have too little in common. A periodic load fits at several
 * offsets, so the search goes outward from @expected_s.
 */
double series_find_offset_s(const GArray *series, const GArray *activities, double expected_s, double least_s,
			    double most_s)
{
	g_autoptr(GArray) merged = merge(activities);
	const struct activity *first = (struct activity *)merged->data;
	double length_s, step_s, best_s = expected_s, best;

	if (merged->len <= FEWEST_CHANGES)
		return NAN;
	length_s = first[merged->len / 2].to_s - first[merged->len / 2].from_s;
	step_s = length_s / STEPS_IN_ONE;
	g_autoptr(GArray) changes = largest_changes(merged, MAX(lrint(CHANGE_S / length_s), 1));
	best = misfit(series, changes, best_s);

	for (int i = 1; abs(i) * step_s <= fmax(most_s - expected_s, expected_s - least_s); i = i > 0 ? -i : 1 - i) {
		double offset_s = expected_s + i * step_s;
		double tried = offset_s < least_s || offset_s > most_s ? 1 : misfit(series, changes, offset_s);
		/* Once it has left the expected offset, it follows a slope to its foot. */
		bool same_slope = best_s != expected_s && fabs(offset_s - best_s) < length_s;

		if (tried < (same_slope ? best : BETTER * best - SAME_MISFIT)) {
			best = tried;
			best_s = offset_s;
		}
	}
	return best < MOST_MISFIT ? best_s : NAN;
}
