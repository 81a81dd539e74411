// SPDX-License-Identifier: GPL-2.0-or-later
/* Telling a log's format, and handing its lines to that format's reader. */

#include "import/log.h"

/* turbostat's preamble has lines for each CPU. */
constexpr size_t SNIFF_BYTES = 1 << 20;
constexpr size_t ADVICE_BYTES = 1 << 14;

#define USE_IMPORT "make a trace of it with 'kwatt import'"

/* One with no name has only advice. */
static const struct format {
	const char *name;
	const char *pattern;
	line_reader *read_line;
	bool (*read_rest)(struct log *log, GError **error);
	const char *advice;
} formats[] = {
	{ "perf", "^\\{\"interval\"|^ *\\d+[.,]\\d{9}[,;|\\t].*[,;|\\t]([a-z]|<not )|^# +time .*counts ", perf_read_line, perf_close_last_row, "this is perf's log: " USE_IMPORT },
	{ "sadf", "^# hostname;interval;|^[^;\\n]+;-?\\d+;(\\d{4}-\\d\\d-\\d\\d [^;\\n]+|\\d{10});", sadf_read_line, nullptr, "this is sadf's log: " USE_IMPORT },
	{ "turbostat", "Busy%|Bzy_MHz|PkgWatt", turbostat_read_line, nullptr, "this is turbostat's log: " USE_IMPORT },
	{ "ipmitool", "\\|.*\\bWatts\\b.*\\||\\| [\\d.]+ Watts|\\|.* (degrees C|Volts|RPM) +\\||Instantaneous power reading", ipmi_read_line, ipmi_choose_watts, "this is ipmitool's log: " USE_IMPORT },
	{ "", "\\ALinux .*\\(\\d+ CPU\\)", nullptr, nullptr, "this is the text of sar, mpstat or iostat: record with 'sar -o FILE 1', and import what 'sadf -d FILE -- -A' prints" },
	{ "", "^ Performance counter stats", nullptr, nullptr, "this is perf stat's total, with no times: record with 'perf stat -a -I 1000 -x,'" },
	{ "", "\\A(top - |procs -+memory)", nullptr, nullptr, "this is the text of top or vmstat: record with 'kwatt record', or with sar and 'sadf -d'" },
	{ "", "\\A\\s*(\\[\\s*)?\\{", nullptr, nullptr, "this is JSON: make a table of it, as with jq -r '[.time, .watts] | @csv'" },
	{ "", "\\A\\s*<(\\?xml|!DOCTYPE|html)", nullptr, nullptr, "this is XML or HTML: export a table as CSV, or use 'sadf -d' in place of -x" },
	{ "", "^# (HELP|TYPE) ", nullptr, nullptr, "this is one scrape of Prometheus's metrics: export a range of time as CSV" },
	{ "table", "", nullptr, table_read, nullptr },
};

static const struct format *find_format(const struct csv *csv, size_t most_bytes)
{
	g_autofree char *head = g_strndup(csv->buffer + csv->used_bytes, MIN(csv->held_bytes - csv->used_bytes, most_bytes));
	const struct format *format = formats;

	while (!g_regex_match_simple(format->pattern, head, G_REGEX_MULTILINE | G_REGEX_RAW, 0))
		format++;
	return format;
}

/* For a file that would not do as a trace: the way out, if it is of a known format, or else NULL. */
const char *log_advice(const char *path)
{
	g_auto(Csv) csv = {};

	return g_file_test(path, G_FILE_TEST_IS_REGULAR) && csv_open(&csv, path, nullptr) ? find_format(&csv, ADVICE_BYTES)->advice : nullptr;
}

static bool read_lines(struct log *log, line_reader *read_line, GError **error)
{
	struct csv *csv = &log->csv;
	bool ok = true;

	csv->ignores_quotes = true;
	while (ok && !csv_at_end(csv)) {
		ok = csv_next_block(csv, error);
		for (guint i = 0; ok && i < csv->records->len; i++) {
			const struct csv_record *record = &g_array_index(csv->records, struct csv_record, i);

			log->line = record->line;
			log->is_last_line = i + 1 == csv->records->len && csv_at_end(csv);
			*(char *)record->text.end = '\0';
			ok = read_line(log, g_strstrip((char *)record->text.start), error);
		}
	}
	return ok;
}

static bool read_file(struct log *log, GError **error)
{
	const struct format *format = find_format(&log->csv, SNIFF_BYTES);

	log->format = format->name;
	if (!format->name[0])
		return fail(error, "%s: %s", log->path, format->advice);
	return (!format->read_line || read_lines(log, format->read_line, error)) &&
	       (!format->read_rest || format->read_rest(log, error)) && log_finish(log, error);
}

struct log *log_read(const char *path, const struct log_options *options, GError **error)
{
	g_autoptr(Log) log = g_new(struct log, 1);

	*log = (struct log){
		.path = path,
		.options = options,
		.table = trace_new(),
		.spans = g_array_new(false, false, sizeof(struct log_span)),
		.offset_s = NAN,
		.counts = g_hash_table_new(nullptr, nullptr),
		.left_out = g_ptr_array_new_with_free_func(g_free),
		.stamp_s = NAN,
		.sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
	};
	bool ok = csv_open(&log->csv, path, error) && read_file(log, error);
	csv_close(&log->csv);
	return ok ? g_steal_pointer(&log) : nullptr;
}

void log_free(void *data)
{
	struct log *log = data;

	trace_free(log->table);
	g_array_unref(log->spans);
	g_free(log->choices);
	g_hash_table_unref(log->counts);
	g_ptr_array_unref(log->left_out);
	g_strfreev(log->fields);
	g_free(log->first);
	g_hash_table_unref(log->sources);
	g_free(log);
}
