// SPDX-License-Identifier: GPL-2.0-or-later
/* Faults that show only in how a column behaves: running totals, clocks, glitches and a stuck meter. */

#include "fit/load.h"
#include "fit/moments.h"
#include "fit/screen.h"
#include "kernel/events.h"

/* Fewer values than this may rise by chance. */
constexpr int FEWEST_RISING = 5;
/* A load that was ramped up also only rises, but power follows it this closely. */
constexpr double RAMP_CORRELATION = 0.9;
constexpr double TOTAL_CORRELATION = 0.3;
/* Glitches are at most this share of the readings, and this many times beyond all the others. */
constexpr double GLITCH_SHARE = 0.02;
constexpr int FEW_GLITCHES = 3;
constexpr double GLITCH_RATIO = 2;
/* An input this far outside the others' range, as a share of that, explains an extreme reading. */
constexpr double UNUSUAL_INPUT = 0.1;
/* A meter is stuck if it repeats itself for so long, while the load should have moved it by this share. */
constexpr int STUCK_WINDOWS = 15;
constexpr int STUCK_RUN_RATIO = 5;
constexpr double STUCK_SWING = 0.05;

static double correlation_of(const double *x, const double *y, size_t count)
{
	g_autoptr(Moments) m = moments_of(&(struct samples){ .count = count, .nr_features = 1, .x = &x, .y = y });

	return correlation(m, 0, 1);
}

/* Or falls, if @sign is -1. A total starts again with each run, and now and then when it wraps. */
static bool only_rises(const struct dataset *dataset, const double *values, int sign)
{
	const struct trace *trace = dataset->trace;
	size_t rises = 0, falls = 0, count = dataset->all.count, restarts = count / 100;

	for (size_t i = 1; i < count && falls <= restarts; i++) {
		size_t row = trace->window_start[dataset->all.windows[i]], before = trace->window_start[dataset->all.windows[i - 1]];
		bool new_run = trace_label(trace, LABEL_RUN, row) != trace_label(trace, LABEL_RUN, before) ||
			       trace_label(trace, LABEL_WORKLOAD, row) != trace_label(trace, LABEL_WORKLOAD, before) ||
			       trace_file_of(trace, row) != trace_file_of(trace, before);

		rises += !new_run && sign * values[row] > sign * values[before];
		falls += !new_run && sign * values[row] < sign * values[before];
	}
	return falls <= restarts && rises + 1 >= FEWEST_RISING && rises > count / 2;
}

enum rise { RISE_WITH_POWER, RISE_WITH_TIME, RISE_BY_WORK };

/* A clock's steps are all alike. */
static bool rises_evenly(const double *steps, size_t count)
{
	size_t alike = 0;

	for (size_t i = 1; i < count; i++)
		alike += fabs(steps[i] / steps[i - 1] - 1) < 0.05;
	return alike > 0.8 * count;
}

static enum rise why_it_rises(const struct dataset *dataset, const struct column *column, int sign)
{
	const double *values = column->values;
	size_t count = dataset->all.count - 1;
	g_autofree double *levels = g_new(double, 3 * count);
	double *steps = levels + count, *watts = steps + count;

	for (size_t i = 0; i < count; i++) {
		levels[i] = sign * values[dataset->trace->window_start[dataset->all.windows[i + 1]]];
		steps[i] = levels[i] - sign * values[dataset->trace->window_start[dataset->all.windows[i]]];
		steps[i] = steps[i] < 0 && i ? steps[i - 1] : steps[i];
		watts[i] = window_watts(dataset->trace, dataset->all.windows[i + 1]);
	}
	double by_level = correlation_of(levels, watts, count), by_step = correlation_of(steps, watts, count);
	if (!event_is_known(column->name) && dataset->features->len > 1 && rises_evenly(steps, count))
		return RISE_WITH_TIME;
	if (by_step > fmax(by_level, TOTAL_CORRELATION))
		return RISE_BY_WORK;
	return (sign > 0 ? by_level : fabs(by_level)) > RAMP_CORRELATION ? RISE_WITH_POWER : RISE_WITH_TIME;
}

/* Columns that the user has @named stay, but no model can run on a total. */
bool screen_rising_columns(struct dataset *dataset, bool named, GError **error)
{
	for (guint f = 0; f < dataset->features->len; f++) {
		const struct column *column = dataset->features->pdata[f];

		if (g_str_has_suffix(column->name, "_pct") || trace_is_level(column->name))
			continue;
		int sign = only_rises(dataset, column->values, 1) ? 1 : -1;
		if (sign < 0 && (dataset->features->len == 1 || !only_rises(dataset, column->values, -1) || event_is_known(column->name)))
			continue;
		enum rise rise = why_it_rises(dataset, column, sign);
		if (rise == RISE_BY_WORK && sign > 0)
			return fail(error, "%s: %s only ever rises, so it is a running total, and a model needs rates: 'kwatt import --values totals' makes them",
				    trace_file_of(dataset->trace, 0)->path, column->name);
		if (rise == RISE_WITH_POWER || named)
			continue;
		add_note(dataset->notes, "left out %s, which only %s with time", column->name, sign > 0 ? "rises" : "falls");
		g_ptr_array_remove_index(dataset->features, f--);
	}
	return true;
}

/* @what completes "N readings that". */
static void leave_out(struct dataset *dataset, const bool *faulty, const char *what)
{
	const struct trace *trace = dataset->trace;
	size_t kept = 0, first_row = 0, count = dataset->all.count;

	for (size_t i = 0; i < count; i++) {
		if (!faulty[i])
			dataset->all.windows[kept++] = dataset->all.windows[i];
		else if (kept == i)
			first_row = trace->window_start[dataset->all.windows[i]];
	}
	dataset->all.count = kept;
	if (kept < count)
		add_note(dataset->notes, "left out %zu of %zu readings %s; the first is %g W, at %s:%u", count - kept, count, what,
			 trace->watts[first_row], trace_file_of(trace, first_row)->path, trace->line[first_row]);
}

/* The readings between the innermost wide gaps at either end. */
static void find_usual_watts(const struct dataset *dataset, double usual[2])
{
	size_t count = dataset->all.count, most = MIN(MAX(GLITCH_SHARE * count, FEW_GLITCHES), count / 5);
	g_autofree double *sorted = g_new(double, count);
	double least = INFINITY, largest = 0;

	for (size_t i = 0; i < count; i++) {
		sorted[i] = window_watts(dataset->trace, dataset->all.windows[i]);
		least = MIN(least, sorted[i]);
		largest = MAX(largest, sorted[i]);
	}
	/* A gap of that ratio leaves one of these steps of half its size empty, which is quicker to see than to sort. */
	guint64 steps = 0;
	for (size_t i = 0; i < count; i++)
		steps |= 1ULL << MIN(ilogb(sorted[i] / least * (sorted[i] / least)), 63);
	usual[0] = least;
	usual[1] = largest;
	if (!(steps & (steps + 1)) && steps != G_MAXUINT64)
		return;
	qsort(sorted, count, sizeof(*sorted), compare_doubles);
	for (size_t i = 1; i <= most; i++) {
		if (sorted[i] > GLITCH_RATIO * sorted[i - 1])
			usual[0] = sorted[i];
		if (sorted[count - i] > GLITCH_RATIO * sorted[count - i - 1])
			usual[1] = sorted[count - i - 1];
	}
}

/* A trace that is nearly all idle may have a few busy windows, and the reverse. Their inputs stand out as their readings do. */
static void find_glitches(const struct dataset *dataset, bool *faulty)
{
	double usual[2];
	bool any = false;

	find_usual_watts(dataset, usual);
	for (size_t i = 0; i < dataset->all.count; i++) {
		double watts = window_watts(dataset->trace, dataset->all.windows[i]);

		faulty[i] = watts < usual[0] || watts > usual[1];
		any |= faulty[i];
	}
	g_autoptr(Samples) s = any ? window_samples(dataset, dataset->all) : nullptr;
	for (guint f = 0; s && f < s->nr_features; f++) {
		double low = INFINITY, high = -INFINITY;

		for (size_t i = 0; i < s->count; i++) {
			if (s->y[i] >= usual[0] && s->y[i] <= usual[1]) {
				low = MIN(low, s->x[f][i]);
				high = MAX(high, s->x[f][i]);
			}
		}
		for (size_t i = 0; i < s->count; i++)
			faulty[i] &= !((s->y[i] > usual[1] ? s->x[f][i] - high : low - s->x[f][i]) > UNUSUAL_INPUT * (high - low));
	}
}

/* A wrapped counter, or a code for none such as -1, in a column that is otherwise a rate. Returns whether there is any. */
static bool find_impossible(const struct dataset *dataset, const double *values, bool *faulty)
{
	size_t count = dataset->all.count, most = MIN(MAX(GLITCH_SHARE * count, FEW_GLITCHES), count / 20), found = 0;

	for (size_t i = 0; i < count && found <= most; i++) {
		double value = values[dataset->trace->window_start[dataset->all.windows[i]]];

		faulty[i] = value <= -1 || value > TRACE_MAX_RATE;
		found += faulty[i] ? 1 : value < 0 ? count : 0;
	}
	return found && found <= most;
}

static size_t end_of_repeats(const struct dataset *dataset, size_t start)
{
	size_t end = start + 1;

	while (end < dataset->all.count && window_watts(dataset->trace, dataset->all.windows[end]) ==
					   window_watts(dataset->trace, dataset->all.windows[start]))
		end++;
	return end;
}

/* A coarse meter repeats itself under a steady load, and a slow one always does. */
static void find_stuck(const struct dataset *dataset, bool *faulty)
{
	size_t count = dataset->all.count, nr_runs = 0, longest = 0, runs_longer[STUCK_WINDOWS * STUCK_WINDOWS] = {}, usual = 1;

	memset(faulty, 0, count);
	for (size_t start = 0, end; start < count; start = end, nr_runs++) {
		end = end_of_repeats(dataset, start);
		longest = MAX(longest, end - start);
		for (size_t length = 0; length < MIN(end - start, G_N_ELEMENTS(runs_longer)); length++)
			runs_longer[length]++;
	}
	while (usual < G_N_ELEMENTS(runs_longer) && runs_longer[usual] > nr_runs / 2)
		usual++;
	size_t fewest = MAX(STUCK_WINDOWS, STUCK_RUN_RATIO * usual);
	int load = longest >= fewest ? load_feature(dataset, dataset->all) : -1;
	if (load < 0)
		return;

	g_autoptr(Samples) all = window_samples(dataset, dataset->all);
	g_autoptr(Samples) line = samples_pick(all, nullptr, count, &(guint){ load }, 1);
	g_autoptr(Moments) whole = moments_of(line);
	for (size_t start = 0, end; start < count; start = end) {
		end = end_of_repeats(dataset, start);
		if (end - start < fewest)
			continue;
		g_autoptr(Samples) run = samples_slice(line, start, end);
		g_autoptr(Moments) m = moments_of(run);
		double slope = correlation(whole, 0, 1) * whole->deviation[1] / whole->deviation[0];

		memset(faulty + start + 1, slope * m->deviation[0] > STUCK_SWING * line->y[start], end - start - 1);
	}
}

void screen_readings(struct dataset *dataset)
{
	g_autofree bool *faulty = g_new(bool, dataset->all.count);

	for (guint f = 0; f < dataset->features->len; f++) {
		const struct column *column = dataset->features->pdata[f];

		if (!find_impossible(dataset, column->values, faulty))
			continue;
		g_autofree char *what = g_strdup_printf("that have an impossible %s", column->name);
		leave_out(dataset, faulty, what);
	}
	find_glitches(dataset, faulty);
	leave_out(dataset, faulty, "that are far from all others, with nothing in the counters to explain it");
	find_stuck(dataset, faulty);
	leave_out(dataset, faulty, "in which the meter was stuck while the load changed");
}
