// SPDX-License-Identifier: GPL-2.0-or-later
/* What the readers of logs share: telling the format, lines and cells, and the table that they fill. */

#include <sys/stat.h>

#include "import/format.h"
#include "trace/trace.h"

/* turbostat's preamble has lines for each CPU. */
constexpr int SNIFF_BYTES = 1 << 20;
/* A reading stands for the time since the one before, unless that is more periods than this. */
constexpr int GAP_PERIODS = 3;
/* A reading of this many times the median is a code for none, or a glitch. */
constexpr int ABSURD_RATIO = 30;
/* A log of changes has more gaps than one in so many steps. */
constexpr int STEPS_PER_GAP = 10;
/* A cell that nothing has been added to yet. A missing part makes a sum NaN. */
#define UNSET		INFINITY

#define USE_IMPORT "make a trace of it with 'kwatt import'"

/* One with no reader has only advice. */
static const struct format {
	const char *name;
	const char *pattern;
	bool (*read)(struct log *log, GError **error);
	const char *advice;
} formats[] = {
	{ "perf", "^\\{\"interval\"|^ *\\d+[.,]\\d{9}[,;|\\t].*[,;|\\t]([a-z]|<not )|^# +time .*counts ", perf_read, "this is perf's log: " USE_IMPORT },
	{ "sadf", "^# hostname;interval;|^[^;\\n]+;-?\\d+;(\\d{4}-\\d\\d-\\d\\d [^;\\n]+|\\d{10});", sadf_read, "this is sadf's log: " USE_IMPORT },
	{ "turbostat", "^.*(Busy%|Bzy_MHz|PkgWatt).*$", turbostat_read, "this is turbostat's log: " USE_IMPORT },
	{ "ipmitool", "\\|.*\\bWatts\\b.*\\||\\| [\\d.]+ Watts|\\|.* (degrees C|Volts|RPM) +\\||Instantaneous power reading", ipmi_read, "this is ipmitool's log: " USE_IMPORT },
	{ "", "\\ALinux .*\\(\\d+ CPU\\)", nullptr, "this is the text of sar, mpstat or iostat: record with 'sar -o FILE 1', and import what 'sadf -d FILE -- -A' prints" },
	{ "", "^ Performance counter stats", nullptr, "this is perf stat's total, with no times: record with 'perf stat -a -I 1000 -x,'" },
	{ "", "\\A(top - |procs -+memory)", nullptr, "this is the text of top or vmstat: record with 'kwatt record', or with sar and 'sadf -d'" },
	{ "", "\\A\\s*(\\[\\s*)?\\{", nullptr, "this is JSON: make a table of it, as with jq -r '[.time, .watts] | @csv'" },
	{ "", "^# (HELP|TYPE) ", nullptr, "this is one scrape of Prometheus's metrics: export a range of time as CSV" },
	{ "table", "", table_read, nullptr },
};

static const struct format *find_format(const char *text)
{
	g_autofree char *head = g_strndup(text, strnlen(text, SNIFF_BYTES));
	const struct format *format = formats;

	while (!g_regex_match_simple(format->pattern, head, G_REGEX_MULTILINE | G_REGEX_RAW, 0))
		format++;
	return format;
}

/* For a file that would not do as a trace: the way out, if it is of a known format, or else NULL. */
const char *log_advice(const char *path)
{
	FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "r") : nullptr;
	char head[1 << 14] = "";

	if (file && fread(head, 1, sizeof(head) - 1, file) + fclose(file))
		return find_format(head)->advice;
	return nullptr;
}

/* The next line that is not blank, without the spaces around it, or NULL. */
char *log_next_line(struct log *log)
{
	while (log->rest.start < log->rest.end) {
		char *line = (char *)log->rest.start, *end = line + strcspn(line, "\r\n");

		log->rest.start = end + 1 + (end[0] == '\r' && end[1] == '\n');
		log->line++;
		*end = '\0';
		if (*g_strstrip(line))
			return line;
	}
	return nullptr;
}

/* Cuts @line in place into at most LOG_MAX_CELLS cells. A space stands for any run of blanks. */
guint log_split(char *line, char separator, char **cells)
{
	struct text rest = text_of(line);
	guint count = 0;

	while (csv_has_cell(rest) && count < LOG_MAX_CELLS) {
		struct text cell = csv_cut_cell(&rest, separator);

		*(char *)cell.end = '\0';
		cells[count++] = (char *)cell.start;
	}
	return count;
}

enum number_kind log_number(const char *cell, double *value)
{
	enum number_kind kind = csv_cut_number(&(struct text){ cell, cell + strlen(cell) }, '\n', value);

	*value = kind == NUMBER_INFINITE ? NAN : *value;
	return kind == NUMBER_INFINITE ? NUMBER_MISSING : kind;
}

bool log_time(const char *cell, double *seconds)
{
	return log_number(cell, seconds) < NUMBER_MISSING || (csv_parse_time(text_of(cell), seconds) && isfinite(*seconds));
}

void log_note(struct log *log, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	g_ptr_array_add(log->notes, g_strconcat(log->path, ": ", text, nullptr));
}

bool log_fail(const struct log *log, GError **error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *cause = g_strdup_vprintf(format, args);
	va_end(args);
	return fail(error, "%s:%zu: %s", log->path, log->line, cause);
}

/* Finds the row that ends at @to_s, or adds it at the end. */
bool log_row_at(struct log *log, double from_s, double to_s, guint *row, GError **error)
{
	struct log_span span = { from_s, to_s };
	guint low = 0;

	for (*row = log->spans->len; low < *row;) {
		guint middle = (low + *row) / 2;

		if (log_span(log, middle)->to_s < to_s)
			low = middle + 1;
		else
			*row = middle;
	}
	if (*row == log->spans->len)
		g_array_append_val(log->spans, span);
	if (log->columns->len > TRACE_MAX_COLUMNS)
		return log_fail(log, error, "more than %d columns", TRACE_MAX_COLUMNS);
	return log_span(log, *row)->to_s == to_s || log_fail(log, error, "time goes back here: split the log in two");
}

/* For a column that the module cannot count, and so a loadable model must not use. */
bool log_wants(struct log *log, const char *name)
{
	if (!log->options->all_columns && log->left_out->len < LOG_MAX_CELLS && !g_ptr_array_find_with_equal_func(log->left_out, name, g_str_equal, nullptr))
		g_ptr_array_add(log->left_out, g_strdup(name));
	return log->options->all_columns;
}

struct log_column *log_find(const struct log *log, const char *name)
{
	return g_hash_table_lookup(log->by_name, name);
}

struct log_column *log_column(struct log *log, const char *name)
{
	struct log_column *column = log_find(log, name);

	if (!column) {
		column = g_new0(struct log_column, 1);
		column->values = g_array_new(false, false, sizeof(double));
		log_rename(log, column, name);
		g_ptr_array_add(log->columns, column);
	}
	return column;
}

void log_rename(struct log *log, struct log_column *column, const char *name)
{
	if (column->name)
		g_hash_table_remove(log->by_name, column->name);
	g_free(column->name);
	column->name = g_strdup(name);
	g_hash_table_replace(log->by_name, column->name, column);
}

static double *cell_of(struct log_column *column, guint row)
{
	const double unset = UNSET;

	while (column->values->len <= row)
		g_array_append_val(column->values, unset);
	return &g_array_index(column->values, double, row);
}

bool log_has(const struct log *log, guint row, const char *name)
{
	return log_find(log, name) && *cell_of(log_find(log, name), row) != UNSET;
}

void log_add(struct log *log, guint row, const char *name, double value)
{
	double *cell = cell_of(log_column(log, name), row);

	*cell = *cell == UNSET ? value : *cell + value;
}

/* A meter that logs only changes never repeats itself, and often pauses. Each reading then holds until the next. */
static bool logs_changes(const struct log *log, const double *sorted_steps)
{
	const struct log_column *watts = log->columns->len == 1 ? log_find(log, "watts") : nullptr;
	guint count = log->spans->len;

	for (guint row = 1; watts && row < watts->values->len; row++) {
		if (g_array_index(watts->values, double, row) == g_array_index(watts->values, double, row - 1))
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

static void finish_columns(struct log *log)
{
	for (guint i = 0; i < log->columns->len; i++) {
		struct log_column *column = log->columns->pdata[i];

		for (guint row = 0; row < log->spans->len; row++) {
			double *cell = cell_of(column, row);

			if (*cell == UNSET)
				*cell = NAN;
			else if (column->counts)
				*cell /= log_span(log, row)->to_s - log_span(log, row)->from_s;
		}
	}
}

/* Leaves out the readings that cannot be true, and returns the median of the others, or NaN. */
static double screen_watts(struct log *log, struct log_column *column)
{
	double *values = column ? (double *)column->values->data : nullptr, median;
	g_autofree double *sorted = g_new(double, log->spans->len);
	guint count = 0, dropped = 0;

	for (guint row = 0; values && row < log->spans->len; row++) {
		sorted[count] = values[row];
		count += values[row] > 0;
	}
	qsort(sorted, count, sizeof(*sorted), compare_doubles);
	median = count ? sorted[count / 2] : NAN;
	for (guint row = 0; count && row < log->spans->len; row++) {
		bool absurd = values[row] <= 0 || (values[row] > ABSURD_RATIO * median && values[row] > 2 * sorted[count - 2 - count / 50]);

		dropped += absurd;
		values[row] = absurd ? NAN : values[row];
	}
	if (dropped)
		log_note(log, "left out %u impossible reading%s of %s", dropped, dropped > 1 ? "s" : "", column->name);
	return median;
}

static bool finish(struct log *log, GError **error)
{
	if (!log->spans->len || !log->columns->len)
		return fail(error, "%s: no rows of counters or watts in this %s log", log->path, log->format);
	log->has_date = log_span(log, 0)->to_s > DATED_S;
	finish_spans(log);
	finish_columns(log);
	double watts = screen_watts(log, log_find(log, "watts"));
	if (watts < screen_watts(log, log_find(log, "watts_package")) && !log->has_target) {
		log_rename(log, log_find(log, "watts"), "power_platform");
		log_note(log, "the platform's power is under the packages', so it is not that of the machine");
	}
	if (isnan(watts) && log->columns->len == 1 && log_find(log, "watts"))
		return fail(error, "%s: every reading is 0 W or none%s", log->path,
			    strcmp(log->format, "ipmitool") ? "" : ": the BMC's reading is deactivated, and 'ipmitool dcmi power activate' may start it");
	g_autofree char *list = trace_list_names(log->left_out, false);
	if (log->left_out->len)
		log_note(log, "left out what the module cannot count (--all-columns keeps it): %s", list);
	return true;
}

static char *read_text(const char *path, size_t *bytes, GError **error)
{
	g_autofree char *text = nullptr;
	struct stat file;

	if (!stat(path, &file) && file.st_size > LOG_MAX_BYTES)
		fail(error, "%s: a log may be up to %lld GiB", path, LOG_MAX_BYTES >> 30);
	else if (g_file_get_contents(strcmp(path, "-") ? path : "/dev/stdin", &text, bytes, error) && strlen(text) < *bytes)
		fail(error, "%s: not UTF-8 text (is it UTF-16, compressed or binary?)", path);
	else
		return g_steal_pointer(&text);
	return nullptr;
}

struct log *log_read(const char *path, const struct log_options *options, GError **error)
{
	size_t bytes;
	g_autofree char *text = read_text(path, &bytes, error);
	const struct format *format = text ? find_format(text) : nullptr;
	g_autoptr(Log) log = nullptr;

	if (format && !format->read)
		fail(error, "%s: %s", path, format->advice);
	if (!format || !format->read)
		return nullptr;
	log = g_new(struct log, 1);
	*log = (struct log){
		.path = path,
		.options = options,
		.format = format->name,
		.spans = g_array_new(false, false, sizeof(struct log_span)),
		.columns = g_ptr_array_new(),
		.notes = g_ptr_array_new_with_free_func(g_free),
		.by_name = g_hash_table_new(g_str_hash, g_str_equal),
		.left_out = g_ptr_array_new_with_free_func(g_free),
		.rest = { text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0), text + bytes },
	};
	return format->read(log, error) && finish(log, error) ? g_steal_pointer(&log) : nullptr;
}

void log_free(void *data)
{
	struct log *log = data;

	for (guint i = 0; i < log->columns->len; i++) {
		struct log_column *column = log->columns->pdata[i];

		g_free(column->name);
		g_array_unref(column->values);
		g_free(column);
	}
	g_ptr_array_unref(log->columns);
	g_array_unref(log->spans);
	g_ptr_array_unref(log->notes);
	g_hash_table_unref(log->by_name);
	g_ptr_array_unref(log->left_out);
	g_free(log->choices);
	g_free(log);
}
