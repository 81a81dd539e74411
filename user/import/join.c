// SPDX-License-Identifier: GPL-2.0-or-later
/* Several logs of one machine as one trace: on one clock, and in the rows of the slowest. */

#include "import/join.h"
#include "meter/series.h"

/* How far a clock is searched around where it is expected, with a date and without. */
constexpr int DRIFT_S = 120;
constexpr int UNDATED_S = 600;
constexpr int TIME_ZONE_S = 1800;
/* Counters keep their own rows unless a meter is this much slower. */
constexpr double SLOWER = 1.25;

/* What shows the load, best first. */
static const char *const load_columns[] = {
	"watts", "watts_package", "cpu_util_pct", "cycles", "instructions", "cpu_user_pct", nullptr
};

/* The mean square over the squared mean: 1 for a constant, and 0 for no column. */
static double unevenness(const struct log *log, const struct column *column)
{
	double sum = 0, squares = 0, count = 0;

	for (guint row = 0; column && row < log->spans->len; row++) {
		double value = column->values[row];

		sum += isnan(value) ? 0 : value;
		squares += isnan(value) ? 0 : value * value;
		count += !isnan(value);
	}
	return sum ? squares * count / (sum * sum) : 0;
}

static const struct column *load_of(const struct log *log)
{
	const struct column *best = log->table->columns->pdata[0];

	for (const char *const *name = load_columns; *name; name++) {
		if (unevenness(log, log_find(log, *name)))
			return log_find(log, *name);
	}
	for_each_column(column, log->table)
		best = unevenness(log, column) > unevenness(log, best) ? column : best;
	return best;
}

/* One reading that is missing between two others is taken to lie between them. */
static GArray *series_of(const struct log *log, const struct column *column)
{
	const double *values = column->values;
	GArray *series = series_new();

	for (guint row = 0; row < log->spans->len; row++) {
		bool bridged = isnan(values[row]) && row && row + 1 < log->spans->len && g_str_has_prefix(column->name, "watts");

		series_add(series, log_span(log, row)->from_s, NAN);
		series_add(series, log_span(log, row)->to_s, bridged ? (values[row - 1] + values[row + 1]) / 2 : values[row]);
	}
	return series;
}

static bool has_counters(const struct log *log)
{
	for_each_column(column, log->table) {
		if (!g_str_has_prefix(column->name, "watts") && !g_str_has_prefix(column->name, "power_"))
			return true;
	}
	return false;
}

static double start_s(const struct log *log)
{
	return log_span(log, 0)->from_s;
}

static double end_s(const struct log *log)
{
	return log_span(log, log->spans->len - 1)->to_s;
}

/* An idle machine's noise fits some offset by chance. */
static bool load_varies(const struct log *log)
{
	const struct column *util = log_find(log, "cpu_util_pct");
	double least = INFINITY, most = 0;

	for (guint row = 0; util && row < log->spans->len; row++) {
		least = fmin(least, util->values[row]);
		most = fmax(most, util->values[row]);
	}
	return !util || most - least >= SERIES_VARIED_PCT;
}

/* The reference's load, in stretches that both logs resolve. */
static GArray *activities_of(const struct log *reference, double period_s)
{
	g_autoptr(GArray) series = series_of(reference, load_of(reference));
	GArray *activities = g_array_new(false, false, sizeof(struct activity));
	double from_s = start_s(reference);

	for (guint row = 0; row < reference->spans->len; row++) {
		double to_s = log_span(reference, row)->to_s;
		struct activity activity = { from_s, to_s, series_mean(series, from_s, to_s) };

		if (to_s - from_s < period_s / SLOWER)
			continue;
		if (!isnan(activity.level))
			g_array_append_val(activities, activity);
		from_s = to_s;
	}
	return activities;
}

/* Two dates agree, or differ by a time zone. Failing that, the logs were started together. */
static double estimate_offset_s(const struct log *reference, const struct log *log)
{
	g_autoptr(GArray) activities = activities_of(reference, log->period_s);
	g_autoptr(GArray) series = series_of(log, load_of(log));
	double together_s = start_s(log) - start_s(reference), zone_s = TIME_ZONE_S * rint(together_s / TIME_ZONE_S);
	double offset_s = NAN;

	if (!load_varies(reference))
		return NAN;
	if (end_s(reference) > DATED_S && end_s(log) > DATED_S) {
		offset_s = series_find_offset_s(series, activities, 0, -DRIFT_S, DRIFT_S);
		if (isnan(offset_s) && zone_s)
			offset_s = series_find_offset_s(series, activities, zone_s, zone_s - DRIFT_S, zone_s + DRIFT_S);
	}
	if (isnan(offset_s))
		offset_s = series_find_offset_s(series, activities, together_s, together_s - UNDATED_S, together_s + UNDATED_S);
	return offset_s;
}

/* The first log with counters keeps its clock. */
bool logs_align(GPtrArray *logs, GPtrArray *notes, GError **error)
{
	struct log *reference = logs->pdata[0];

	for (guint i = logs->len; i--;)
		reference = has_counters(logs->pdata[i]) ? logs->pdata[i] : reference;
	reference->offset_s = isnan(reference->offset_s) ? 0 : reference->offset_s;

	for (guint i = 0; i < logs->len; i++) {
		struct log *log = logs->pdata[i];
		double offset_s = isnan(log->offset_s) ? estimate_offset_s(reference, log) : 0;

		if (!isnan(log->offset_s))
			continue;
		log->offset_s = reference->offset_s + (isnan(offset_s) ? 0 : offset_s);
		if (!isnan(offset_s))
			add_note(notes, "%s: by the load, its clock is %+.2f s from that of %s", log->path, offset_s, reference->path);
		else if (fmin(end_s(log), end_s(reference)) > fmax(DATED_S, fmax(start_s(log), start_s(reference))))
			add_note(notes, "%s: the load does not show an offset from %s, so its clock is taken as it is", log->path, reference->path);
		else
			return fail(error, "%s: its times do not match those of %s, and the load does not show by how much: give --offset %s=SECONDS (%.0f if they started together)",
				    log->path, reference->path, log->path, start_s(log) - start_s(reference));
	}
	return true;
}

/* The fastest meter gives watts, or else the packages do. Returns its log, and sets *@scope. */
static const struct log *choose_meter(GPtrArray *logs, GPtrArray *notes, const char **scope)
{
	struct log *best = nullptr;

	for (int package = 0; package < 2 && !best; package++) {
		*scope = package ? "package" : "wall";
		for (guint i = 0; i < logs->len; i++) {
			struct log *log = logs->pdata[i];

			if (log_find(log, package ? "watts_package" : "watts") && (!best || log->period_s * SLOWER < best->period_s))
				best = log;
		}
	}
	if (best && log_find(best, "watts") && best->has_target &&
	    g_regex_match_simple("package|pkg|cpu|proc|rapl|socket", best->options->target, G_REGEX_CASELESS | G_REGEX_RAW, 0))
		*scope = "package";
	if (best)
		*scope = best->options->scope ?: best->scope ?: *scope;
	if (best && !log_find(best, "watts"))
		trace_rename_column(best->table, "watts_package", "watts");
	for (guint i = 0; i < logs->len; i++) {
		struct log *log = logs->pdata[i];
		g_autofree char *name = g_strdup_printf("power_%s", log->format);

		if (log != best && log_find(log, "watts")) {
			trace_rename_column(log->table, "watts", name);
			add_note(notes, "watts is from %s, and that of %s is in %s", best->path, log->path, name);
		}
		if (!strcmp(*scope, "package"))
			trace_rename_column(log->table, "watts_dram", "power_dram");
	}
	return best;
}

static const struct log *choose_rows(const GPtrArray *logs, const struct log *meter)
{
	const struct log *slowest = nullptr;

	for (guint i = 0; i < logs->len; i++) {
		const struct log *log = logs->pdata[i];

		if (has_counters(log) && (!slowest || log->period_s > slowest->period_s * SLOWER))
			slowest = log;
	}
	if (meter && (!slowest || meter->period_s > slowest->period_s * SLOWER))
		return meter;
	return slowest ?: logs->pdata[0];
}

/* Adds @log's columns, as their means over @base's rows. Returns whether another log than @base gave a value. */
static bool add_columns(struct trace *joined, const struct log *log, const struct log *base, GPtrArray *notes)
{
	double shift_s = log->offset_s - base->offset_s;
	bool overlaps = false;

	for_each_column(column, log->table) {
		if (trace_column(joined, column->name)) {
			add_note(notes, "%s: left out %s, which an earlier log has", log->path, column->name);
			continue;
		}
		g_autoptr(GArray) series = log == base ? nullptr : series_of(log, column);
		double *values = trace_add_column(joined, column->name)->values;

		for (guint row = 0; row < base->spans->len; row++) {
			const struct log_span *span = log_span(base, row);

			values[row] = series ? series_mean(series, span->from_s + shift_s, span->to_s + shift_s) : column->values[row];
			overlaps |= series && !isnan(values[row]);
		}
	}
	return overlaps;
}

/* The trace as CSV. A cell that its log does not cover is empty. @workload may be NULL. */
char *logs_join(GPtrArray *logs, const char *workload, GPtrArray *notes, GError **error)
{
	const char *scope;
	const struct log *meter = choose_meter(logs, notes, &scope), *base = choose_rows(logs, meter);
	g_autoptr(GString) text = g_string_new("time_s"), labels = g_string_new(nullptr);
	g_autoptr(Trace) joined = trace_new();
	bool overlap = logs->len == 1;

	trace_reserve(joined, base->spans->len, false);
	for (guint i = 0; i < logs->len; i++)
		overlap |= add_columns(joined, logs->pdata[i], base, notes);
	if (!overlap) {
		fail(error, "%s: no other log adds a value to its rows: they are of different times, or have the same columns", base->path);
		return nullptr;
	}
	for_each_column(column, joined)
		csv_append_text(text, column->name);
	csv_append_text(text, workload ? label_names[LABEL_WORKLOAD] : nullptr);
	csv_append_text(text, meter ? label_names[LABEL_METER_SCOPE] : nullptr);
	csv_append_text(labels, workload);
	csv_append_text(labels, meter ? scope : nullptr);
	for (guint row = 0; row < base->spans->len; row++) {
		g_string_append_printf(text, "\n%.6f", log_span(base, row)->to_s - base->offset_s);
		for_each_column(column, joined)
			csv_append_number(text, "%.12g", column->values[row]);
		g_string_append(text, labels->str);
	}
	return g_string_free(g_string_append_c(g_steal_pointer(&text), '\n'), false);
}
