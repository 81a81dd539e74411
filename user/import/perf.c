// SPDX-License-Identifier: GPL-2.0-or-later
/* perf stat -I, as text or with -x or -j. Counts become rates, summed over the CPUs. */

#include <jansson.h>

#include "import/log.h"
#include "kernel/events.h"

#define STARTED "# started on "

struct counter {
	guint rows;		/* up to the last in which it was seen */
	struct column *column;	/* NULL if it is left out */
};

static struct column *column_of(struct log *log, const char *event, const char *unit)
{
	static const char *const rails[][2] = {
		{ "power/energy-pkg/", "watts_package" }, { "power/energy-ram/", "watts_dram" },
		{ "power/energy-psys/", "watts" },
	};
	/* Each core type has its own PMU, and its own count of the same event. */
	g_auto(GStrv) parts = g_regex_split_simple("^(?:cpu(?:_[a-z]+)?|armv\\w+)/([\\w.-]+)/$", event, G_REGEX_RAW, 0);
	g_autofree char *spelling = trace_column_name(g_strv_length(parts) > 1 ? parts[1] : event);
	g_autofree char *name = g_strconcat(event_canonical_name(spelling), strcmp(unit, "msec") ? "" : "_ms", nullptr);

	for (size_t i = 0; i < G_N_ELEMENTS(rails); i++) {
		if (!strcmp(event, rails[i][0]))
			return trace_add_column(log->table, rails[i][1]);
	}
	/* With -a, the clocks tell only how many CPUs there are. */
	return unit[0] ? log_extra_column(log, name) : trace_add_column(log->table, name);
}

/* An event that is in two groups comes twice for each @place, which is a CPU, a core or "". */
static bool add_count(struct log *log, double time_s, const char *place, const char *count, const char *unit, const char *event,
		      GError **error)
{
	g_autofree char *key = g_strconcat(place, " ", event, nullptr);
	struct counter *counter = g_hash_table_lookup(log->sources, key);
	double value, start_s = fmax(log->stamp_s, 0);
	guint row;

	if (!counter && log->spans->len && !log->csv.ends_in_newline && log_span(log, 0)->to_s < start_s + time_s && log_skips_last_line(log))
		return true;
	if (log_number(count, &value) == NUMBER_TEXT || !event[0] || g_ascii_isdigit(event[0]))
		return log_fail(log, error, "'%s' of '%s' is not a count of an event: record with LC_ALL=C", count, event);
	if (!counter) {
		counter = g_memdup2(&(struct counter){ 0, column_of(log, event, unit) }, sizeof(*counter));
		g_hash_table_insert(log->sources, g_steal_pointer(&key), counter);
		g_hash_table_add(log->counts, counter->column);
	}
	/* The first row starts with perf, and each later one where the last ended. */
	if (!log_row_at(log, log->spans->len ? -INFINITY : start_s, start_s + time_s, &row, error))
		return false;
	if (counter->rows <= row)
		log_add(counter->column, row, value);
	counter->rows = row + 1;
	return row + 1 == log->spans->len || log_fail(log, error, "time goes back here: split the log in two");
}

static bool read_json(struct log *log, const char *line, GError **error)
{
	json_t *json = json_loads(line, 0, nullptr);
	const char *count, *event, *unit = "", *place = "";
	double time_s;
	bool ok;

	/* A line with no event is a metric, and perf may have been killed in its last. */
	if (json && !json_unpack(json, "{s:F s:s s:s s?s s?s s?s s?s s?s s?s s?s s?s s?s}", "interval", &time_s, "counter-value", &count, "event", &event, "unit", &unit,
				 "cpu", &place, "core", &place, "die", &place, "socket", &place, "node", &place, "thread", &place, "cache", &place, "cluster", &place))
		ok = add_count(log, time_s, place, count, unit, event, error);
	else
		ok = json || log_skips_last_line(log) || log_fail(log, error, "not a line of perf's JSON");
	json_decref(json);
	return ok;
}

/* Rewrites a line of perf's text as -x would give it. A count may have commas between its thousands, and often has no unit. */
static guint split_text(char *line, char **cells)
{
	g_autoptr(GString) text = g_string_new_len(line, strcspn(line, "#("));
	guint count;

	g_string_replace(text, "<not ", "<not_", 1);
	if (!matches(".*\\d,\\d\\d\\b.*", text->str))
		g_string_replace(text, ",", "", 0);
	count = log_split(g_strchomp(strcpy(line, text->str)), ' ', cells);
	for (guint i = 1; i < count; i++)
		cells[i][0] = cells[i][0] == '<' ? '\0' : cells[i][0];
	if (count > 2 && count < LOG_MAX_CELLS && !g_ascii_isalpha(cells[count - 2][0])) {
		cells[count] = cells[count - 1];
		cells[count++ - 1] = "";
	}
	return count;
}

/* In a locale with decimal commas, -x, parts a number in two. This joins the cells from @at again. */
static guint mend_number(char **cells, guint count, guint at)
{
	if (at + 1 >= count || strchr(cells[at], '.') || !g_ascii_isdigit(cells[at + 1][0]) || cells[at] + strlen(cells[at]) + 1 != cells[at + 1])
		return count;
	cells[at + 1][-1] = '.';
	memmove(cells + at + 1, cells + at + 2, (count - at - 2) * sizeof(*cells));
	return count - 1;
}

/* time, [CPU3 | S0-D0-C1, how many CPUs], count, unit, event, and more that is not needed */
static bool read_cells(struct log *log, char *line, GError **error)
{
	size_t whole = strspn(line, G_CSET_DIGITS);
	char separator = whole && line[whole] ? line[whole + 1 + strspn(line + whole + 1, G_CSET_DIGITS)] : 0, *cells[LOG_MAX_CELLS];
	g_autoptr(GString) event = nullptr;
	guint count, first = 1;
	double time_s;

	if (!separator)
		return true;
	line[whole] = '.';
	count = separator == ' ' ? split_text(line, cells) : log_split(line, separator, cells);
	if (count > 1 && g_ascii_isalpha(cells[1][0]))
		first += strchr("SN", cells[1][0]) && g_ascii_isdigit(cells[1][1]) ? 2 : 1;
	count = separator == ',' ? mend_number(cells, count, first) : count;
	if (separator == ' ' && count <= first)
		return true;
	if (count < first + 3 || log_number(cells[0], &time_s) >= NUMBER_INFINITE)
		return log_skips_last_line(log) || log_fail(log, error, "not a line of perf stat -I");
	if (!cells[first][0] && !cells[first + 2][0])
		return true;

	/* An event such as cpu/event=0x3c,umask=1/ has commas of its own. */
	event = g_string_new(cells[first + 2]);
	for (guint i = first + 3; i < count && strchr(event->str, '/') && strchr(event->str, '/') == strrchr(event->str, '/'); i++)
		g_string_append_printf(event, "%c%s", separator, cells[i]);
	return add_count(log, time_s, first > 1 ? cells[1] : "", cells[first], cells[first + 1], event->str, error);
}

bool perf_read_line(struct log *log, char *line, GError **error)
{
	if (g_str_has_prefix(line, STARTED) && !log->spans->len)
		csv_parse_time(text_of(line + strlen(STARTED)), &log->stamp_s);
	return line[0] == '{' ? read_json(log, line, error) : read_cells(log, line, error);
}

/* If perf stopped within its last row, a sum there may lack some of its CPUs. */
bool perf_close_last_row(struct log *log, GError **)
{
	g_autoptr(GList) counters = g_hash_table_get_values(log->sources);

	for (const GList *each = counters; each; each = each->next) {
		const struct counter *counter = each->data;

		if (!counter->column || counter->rows + 1 != log->spans->len || isinf(counter->column->values[counter->rows]))
			continue;
		log_add(counter->column, counter->rows, NAN);
		log_note(log, "left out the last row's %s, which is cut short", counter->column->name);
	}
	return true;
}
