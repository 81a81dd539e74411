// SPDX-License-Identifier: GPL-2.0-or-later
/* The table that the readers of logs fill, cell by cell. */

#include <float.h>

#include "import/log.h"
#include "kernel/events.h"

/* A reading stands for the time since the one before, unless that is more periods than this. */
constexpr int GAP_PERIODS = 3;
/* A reading of this many times the median is a code for none, or a glitch. */
constexpr int ABSURD_RATIO = 30;
/* A log of changes has more gaps than one in so many steps. */
constexpr int STEPS_PER_GAP = 10;

/* Cuts @line in place into fewer than LOG_MAX_CELLS cells, and a NULL. A space stands for any run of blanks. */
guint log_split(char *line, char separator, char **cells)
{
	struct text rest = text_of(line);
	guint count = 0;

	while (csv_has_cell(rest) && count + 1 < LOG_MAX_CELLS) {
		struct text cell = csv_cut_cell(&rest, separator);

		*(char *)cell.end = '\0';
		cells[count++] = (char *)cell.start;
	}
	cells[count] = nullptr;
	return count;
}

enum number_kind log_number(const char *cell, double *value)
{
	return csv_cut_number(&(struct text){ cell, cell + strlen(cell) }, '\n', value);
}

bool log_time(const char *cell, double *seconds)
{
	return log_number(cell, seconds) < NUMBER_INFINITE || (csv_parse_time(text_of(cell), seconds) && isfinite(*seconds));
}

/* For a line that looks cut short. Only the last can be, by a full disk or a kill. */
bool log_skips_last_line(struct log *log)
{
	if (log->is_last_line)
		add_note(log->table->notes, "%s:%zu: skipped the last line, which is cut short", log->path, log->line);
	return log->is_last_line;
}

/* Finds the row that ends at @to_s, or adds it at the end. */
bool log_row_at(struct log *log, double from_s, double to_s, guint *row, GError **error)
{
	struct log_span span = { from_s, to_s };
	guint count = log->spans->len, low = count && log_span(log, count - 1)->to_s <= to_s ? count - 1 : 0;

	for (*row = count; low < *row;) {
		guint middle = (low + *row) / 2;

		if (log_span(log, middle)->to_s < to_s)
			low = middle + 1;
		else
			*row = middle;
	}
	if (*row == count)
		g_array_append_val(log->spans, span);
	if (*row == log->table->room)
		trace_reserve(log->table, *row + *row / 4 + 1, true);
	if (log->table->columns->len > TRACE_MAX_COLUMNS)
		return log_fail(log, error, "more than %d columns", TRACE_MAX_COLUMNS);
	return log_span(log, *row)->to_s == to_s || log_fail(log, error, "time goes back here: split the log in two");
}

/* One that the module cannot count, and so a loadable model must not use. NULL unless the user wants those. */
struct column *log_extra_column(struct log *log, const char *name)
{
	if (log->options->all_columns)
		return trace_add_column(log->table, name);
	if (log->left_out->len < LOG_MAX_CELLS && !g_ptr_array_find_with_equal_func(log->left_out, name, g_str_equal, nullptr))
		g_ptr_array_add(log->left_out, g_strdup(name));
	return nullptr;
}

/* A sum that lacks a part is infinite, until the log is finished. @column may be NULL. */
void log_add(struct column *column, guint row, double value)
{
	if (column)
		column->values[row] = (isnan(column->values[row]) ? 0 : column->values[row]) + (isnan(value) ? INFINITY : value);
}

/* A meter that logs only changes never repeats itself, and often pauses. Each reading then holds until the next. */
static bool logs_changes(const struct log *log, const double *sorted_steps)
{
	const struct column *watts = log->table->columns->len == 1 ? log_find(log, "watts") : nullptr;
	guint count = log->spans->len;

	for (guint row = 1; watts && row < count; row++) {
		if (watts->values[row] == watts->values[row - 1])
			return false;
	}
	return watts && count > 3 && sorted_steps[count - 2 - (count - 1) / STEPS_PER_GAP] >= GAP_PERIODS * log->period_s;
}

static void finish_spans(struct log *log)
{
	guint count = log->spans->len;
	g_autofree double *steps = g_new(double, count);

	for (guint row = 1; row < count; row++)
		steps[row - 1] = log_span(log, row)->to_s - log_span(log, row - 1)->to_s;
	qsort(steps, count - 1, sizeof(*steps), compare_doubles);
	log->period_s = count > 1 ? steps[(count - 1) / 2] : fmax(log_span(log, 0)->to_s - log_span(log, 0)->from_s, 1e-3);
	bool holds = !strcmp(log->format, "table") && logs_changes(log, steps);
	if (holds)
		log_note(log, "it logs only changes, so each reading holds until the next");
	for (guint row = 0; row < count; row++) {
		struct log_span *span = log_span(log, row);
		double before_s = row ? span[-1].to_s : -INFINITY;

		if (holds)
			*span = (struct log_span){ span->to_s, row + 1 < count ? span[1].to_s : span->to_s + log->period_s };
		if (isnan(span->from_s))
			span->from_s = span->to_s - before_s < GAP_PERIODS * log->period_s ? before_s : span->to_s - log->period_s;
		span->from_s = fmax(span->from_s, before_s);
	}
}

static void finish_column(const struct log *log, struct column *column)
{
	bool counts = g_hash_table_contains(log->counts, column);

	for (guint row = 0; row < log->spans->len; row++) {
		double value = column->values[row] / (counts ? log_span(log, row)->to_s - log_span(log, row)->from_s : 1);

		column->values[row] = isinf(value) ? NAN : value;
	}
}

static void screen(struct log *log, struct column *column, double least, double most)
{
	guint dropped = 0;

	for (double *value = column->values; value < column->values + log->spans->len; value++) {
		dropped += *value < least || *value > most;
		*value = *value < least || *value > most ? NAN : *value;
	}
	if (dropped)
		log_note(log, "left out %u impossible reading%s of %s", dropped, dropped > 1 ? "s" : "", column->name);
}

/* Of the values above 0: the median, and the largest but for a rare few. Both are NaN if there are none. */
static double find_usual(const struct log *log, const struct column *column, double *high)
{
	g_autofree double *sorted = g_new(double, log->spans->len);
	guint count = 0;

	for (guint row = 0; column && row < log->spans->len; row++) {
		sorted[count] = column->values[row];
		count += sorted[count] > 0;
	}
	qsort(sorted, count, sizeof(*sorted), compare_doubles);
	*high = count ? sorted[MAX(count, 2) - 2 - count / 50] : NAN;
	return count ? sorted[count / 2] : NAN;
}

/* Leaves out the readings that cannot be true, and returns the median of the others, or NaN. */
static double screen_watts(struct log *log, struct column *column)
{
	double high, median = find_usual(log, column, &high);

	if (!isnan(median))
		screen(log, column, DBL_MIN, fmax(ABSURD_RATIO * median, 2 * high));
	return median;
}

/*
 * A counter may well burst, so only what none can do is left out, beyond rounding.
 * A percentage that is often over 100 is a sum over CPUs.
 */
static void screen_counter(struct log *log, struct column *column)
{
	double high = NAN;

	if (g_str_has_suffix(column->name, "_pct"))
		find_usual(log, column, &high);
	screen(log, column, -0.5, high <= 100 ? 200 : TRACE_MAX_RATE);
}

bool log_finish(struct log *log, GError **error)
{
	if (!log->spans->len || !log->table->columns->len)
		return fail(error, "%s: no rows of counters or watts in this %s log", log->path, log->format);
	finish_spans(log);
	for_each_column(column, log->table) {
		finish_column(log, column);
		if (event_is_known(column->name))
			screen_counter(log, column);
	}
	double watts = screen_watts(log, log_find(log, "watts"));
	if (watts < screen_watts(log, log_find(log, "watts_package")) && !log->has_target) {
		trace_rename_column(log->table, "watts", "power_platform");
		log_note(log, "the platform's power is under the packages', so it is not that of the machine");
	}
	if (isnan(watts) && log->table->columns->len == 1 && log_find(log, "watts"))
		return fail(error, "%s: every reading is 0 W or none%s", log->path,
			    strcmp(log->format, "ipmitool") ? "" : ": the BMC's reading is deactivated, and 'ipmitool dcmi power activate' may start it");
	g_autofree char *list = trace_list_names(log->left_out, false);
	if (log->left_out->len)
		log_note(log, "left out what the module cannot count (--all-columns keeps it): %s", list);
	return true;
}
