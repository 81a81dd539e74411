// SPDX-License-Identifier: GPL-2.0-or-later
/* What the readers of logs share: telling the format, lines and cells, and the table that they fill. */

#include <sys/stat.h>

#include "import/format.h"
#include "trace/trace.h"

/* turbostat's preamble has lines for each CPU. */
constexpr int SNIFF_BYTES = 1 << 20;
/* A reading stands for the time since the one before, unless that is more periods than this. */
constexpr int GAP_PERIODS = 3;
constexpr int MOST_LISTED = 8;
/* A cell that nothing has been added to yet. A missing part makes a sum NaN. */
#define UNSET		INFINITY

static const struct format {
	const char *name;
	const char *pattern;
	bool (*read)(struct log *log, GError **error);
} formats[] = {
	{ "perf", "^\\{\"interval\"|^ *\\d+\\.\\d{9}[,;|\\t].*[,;|\\t]([a-z]|<not )", perf_read },
	{ "sadf", "^# hostname;interval;|^[^;\\n]+;-?\\d+;(\\d{4}-\\d\\d-\\d\\d [^;\\n]+|\\d{10});", sadf_read },
	{ "turbostat", "^.*(Busy%|Bzy_MHz|PkgWatt).*$", turbostat_read },
	{ "ipmitool", "\\|.*\\bWatts\\b.*\\||\\| [\\d.]+ Watts|Instantaneous power reading", ipmi_read },
	{ "table", "", table_read },
};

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
	struct text rest = { line, line + strlen(line) };
	guint count = 0;

	if (separator == ' ')
		g_strdelimit(line, "\t", ' ');
	while (csv_has_cell(rest) && count < LOG_MAX_CELLS) {
		struct text cell = csv_cut_cell(&rest, separator);

		*(char *)cell.end = '\0';
		cells[count++] = (char *)cell.start;
	}
	return count;
}

enum number_kind log_number(const char *cell, double *value)
{
	return csv_cut_number(&(struct text){ cell, cell + strlen(cell) }, '\n', value);
}

/* A number, or a date. Tools write one with no zone in local time. */
bool log_time(const char *cell, double *seconds)
{
	return log_number(cell, seconds) < NUMBER_MISSING ||
	       csv_parse_date((struct text){ cell, cell + strlen(cell) }, false, seconds);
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
	if (!log->options->all_columns && !g_hash_table_contains(log->left_out, name))
		g_hash_table_add(log->left_out, g_strdup(name));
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

static void finish_spans(struct log *log)
{
	guint count = log->spans->len;
	g_autofree double *steps = g_new(double, count);

	for (guint row = 1; row < count; row++)
		steps[row - 1] = log_span(log, row)->to_s - log_span(log, row - 1)->to_s;
	qsort(steps, count - 1, sizeof(*steps), compare_doubles);
	log->period_s = count > 1 ? steps[(count - 1) / 2] : fmax(log_span(log, 0)->to_s - log_span(log, 0)->from_s, 1e-3);
	for (guint row = 0; row < count; row++) {
		struct log_span *span = log_span(log, row);
		double before_s = row ? span[-1].to_s : -INFINITY;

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

static void note_left_out(struct log *log)
{
	g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(log->left_out), (GCompareFunc)strcmp);
	GString *note = g_string_new(log->path);
	guint listed = 0;

	g_string_append(note, ": left out what the module cannot count (--all-columns keeps it):");
	for (GList *name = names; name && listed++ < MOST_LISTED; name = name->next)
		g_string_append_printf(note, " %s", (char *)name->data);
	if (listed > MOST_LISTED)
		g_string_append_printf(note, " and %u more", g_list_length(names) - MOST_LISTED);
	g_ptr_array_add(log->notes, g_string_free(note, false));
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
	g_autofree char *head = text ? g_strndup(text, MIN(bytes, SNIFF_BYTES)) : nullptr;
	const struct format *format = formats;
	g_autoptr(Log) log = nullptr;

	if (!text)
		return nullptr;
	while (!g_regex_match_simple(format->pattern, head, G_REGEX_MULTILINE | G_REGEX_RAW, 0))
		format++;
	log = g_new(struct log, 1);
	*log = (struct log){
		.path = path,
		.options = options,
		.format = format->name,
		.spans = g_array_new(false, false, sizeof(struct log_span)),
		.columns = g_ptr_array_new(),
		.notes = g_ptr_array_new_with_free_func(g_free),
		.by_name = g_hash_table_new(g_str_hash, g_str_equal),
		.left_out = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr),
		.rest = { text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0), text + bytes },
	};
	if (!format->read(log, error))
		return nullptr;
	if (!log->spans->len || !log->columns->len) {
		fail(error, "%s: no rows of counters or watts in this %s log", path, log->format);
		return nullptr;
	}
	/* Nobody measured power in the 1970s with these tools. */
	log->has_date = log_span(log, 0)->to_s > 3e8;
	finish_spans(log);
	finish_columns(log);
	if (g_hash_table_size(log->left_out))
		note_left_out(log);
	return g_steal_pointer(&log);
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
	g_hash_table_unref(log->left_out);
	g_free(log);
}
