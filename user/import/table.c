// SPDX-License-Identifier: GPL-2.0-or-later
/* A table with a time on each row, as the reader of traces gives it: a meter's log, or a trace that was recorded without one. */

#include "import/log.h"
#include "kernel/events.h"
#include "trace/adopt.h"

static int by_time(const void *a, const void *b, void *time_s)
{
	return compare_doubles((double *)time_s + *(const guint *)a, (double *)time_s + *(const guint *)b);
}

/* The rows that have a time, in its order. Seconds that start again are another run's, and would be mixed into the first. */
static GArray *sort_rows(const struct trace *trace, const double *time_s, GError **error)
{
	g_autoptr(GArray) rows = g_array_new(false, false, sizeof(guint));

	for (guint row = 0; row < trace->nr_rows; row++) {
		if (row > 2 && time_s[row] <= time_s[0] && time_s[row - 1] > time_s[1] && time_s[1] > time_s[0] && time_s[0] < DATED_S) {
			trace_fail_at(trace, row, error, "time starts again here: split the log in two");
			return nullptr;
		}
		if (!isnan(time_s[row]))
			g_array_append_val(rows, row);
	}
	g_array_sort_with_data(rows, by_time, (void *)time_s);
	/* Among dates, an early time is from a clock that had not been set. */
	const guint *sorted = (guint *)rows->data;
	guint unset = 0;
	while (rows->len && time_s[sorted[rows->len / 2]] > 2 * DATED_S && time_s[sorted[unset]] < DATED_S)
		unset++;
	if (unset)
		add_note(trace->notes, "%s:%u: left out %u row%s with an impossible time", trace_file_of(trace, 0)->path,
			 trace->line[sorted[0]], unset, unset > 1 ? "s" : "");
	return g_array_remove_range(g_steal_pointer(&rows), 0, unset);
}

/*
 * A table may have a row for each outlet or sensor at each time. Then some column says which:
 * it starts each time with the same value, and has another in the next row.
 */
static bool check_one_series(const struct trace *trace, const GArray *rows, const double *time_s, GError **error)
{
	const guint *row = (guint *)rows->data;

	for_each_column(column, trace) {
		guint times = 0, alternations = 0, example = 0;

		for (guint i = 0; i < rows->len; i++) {
			if (i && time_s[row[i]] == time_s[row[i - 1]])
				continue;
			times++;
			if (i + 1 < rows->len && time_s[row[i + 1]] == time_s[row[i]] && column->values[row[i]] == column->values[row[0]] &&
			    fabs(column->values[row[i + 1]] - column->values[row[0]]) > 0 && !alternations++)
				example = row[i + 1];
		}
		if (alternations > 1 && alternations > 0.9 * times)
			return trace_fail_at(trace, example, error, "the rows of one time are readings of different things, by %s: "
					     "keep one, give each its own column, or pass that column over with --fields",
					     strcmp(column->name, TRACE_WORDS_COLUMN) ? column->name : "their text");
	}
	return true;
}

/* Rows of one time, such as a window's, are averaged. */
static void average(double *means, const double *values, const GArray *rows, const double *time_s, const double *shares)
{
	double sum = 0, weight = 0;

	for (const guint *row = (guint *)rows->data, *end = row + rows->len; row < end; row++) {
		sum += (shares ? shares[*row] : 1) * values[*row];
		weight += shares ? shares[*row] : 1;
		if (row + 1 < end && time_s[row[1]] == time_s[*row])
			continue;
		*means++ = sum / weight;
		sum = 0;
		weight = 0;
	}
}

static void make_rates(struct log *log, const char *given)
{
	g_autofree double *time_s = g_new(double, log->spans->len);
	bool has_counts = false;

	for (guint row = 0; row < log->spans->len; row++)
		time_s[row] = log_span(log, row)->to_s;
	for_each_column(c, log->table) {
		bool counts = event_is_known(c->name) && !g_str_has_suffix(c->name, "_pct") && !trace_stays_when_idle(c->name);

		has_counts |= counts;
		if (counts && given && strcmp(given, "rates"))
			adopt_rates(c->values, time_s, log->spans->len, !strcmp(given, "totals"));
	}
	if (has_counts && !given)
		log_note(log, "its counters are taken for rates a second; --values counts or --values totals says otherwise");
}

bool table_read(struct log *log, GError **error)
{
	g_autofree char *rename = log->options->target ? g_strconcat("watts=", log->options->target, nullptr) : nullptr;
	g_autoptr(Trace) trace = trace_new();

	trace->reading = (struct read_options){ (char *[]){ rename, nullptr }, log->options->fields, log->options->has_several, true };
	if (!trace_append_file(trace, &log->csv, error))
		return false;
	const struct column *time = trace_column(trace, "time_s"), *share = trace_column(trace, "share");
	const GPtrArray *scopes = trace->labels[LABEL_METER_SCOPE].names;
	log->choices = g_steal_pointer(&trace->headers);
	log->has_target = trace->nr_renamed;
	log->scope = scopes->len == 2 ? g_intern_string(scopes->pdata[1]) : nullptr;
	if (trace->labels[LABEL_CPUS].of_row)
		return fail(error, "%s: a trace of several core types cannot be joined: record it beside the meter", log->path);
	if (trace->labels[LABEL_MACHINE].names->len > 2)
		return fail(error, "%s: it has rows of several machines: import each by itself", log->path);
	if (!time && trace->notes->len)
		return fail(error, "%s", (char *)trace->notes->pdata[0]);
	if (!time)
		return fail(error, "%s: no column has the time: name it with --fields; there are: %s", log->path, log->choices);
	g_autoptr(GArray) rows = sort_rows(trace, time->values, error);
	if (!rows || (!share && !check_one_series(trace, rows, time->values, error)))
		return false;
	g_ptr_array_extend_and_steal(log->table->notes, g_ptr_array_ref(trace->notes));
	for (guint i = 0, row; i < rows->len; i++) {
		if (!log_row_at(log, NAN, time->values[g_array_index(rows, guint, i)], &row, error))
			return false;
	}
	for_each_column(column, trace) {
		const char *name = event_canonical_name(column->name);

		if (matches("time_s|share|" TRACE_WORDS_COLUMN "|" TRACE_BUSY_COLUMN "|" TRACE_SLOTS_COLUMN, name) || g_hash_table_contains(trace->hidden, column->name) || log_find(log, name))
			continue;
		struct column *mean = event_is_known(name) || g_str_has_prefix(name, "watts") ? trace_add_column(log->table, name) : log_extra_column(log, name);
		if (mean)
			average(mean->values, column->values, rows, time->values, share ? share->values : nullptr);
	}
	make_rates(log, log->options->values);
	return log->table->columns->len || fail(error, "%s: no column of watts or counters: name the power's with --target; there are: %s", log->path, log->choices);
}
