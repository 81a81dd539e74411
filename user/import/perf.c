// SPDX-License-Identifier: GPL-2.0-or-later
/* perf stat -I, with -x or -j. Counts become rates, summed over the CPUs. */

#include <jansson.h>
#include <time.h>

#include "import/format.h"
#include "kernel/events.h"
#include "trace/trace.h"

#define STARTED "# started on "

struct perf_reader {
	struct log *log;
	double start_s;
	GHashTable *names;	/* from perf's spelling to the column's, or to "" */
};

static char *column_name(struct log *log, const char *event, const char *unit)
{
	static const char *const rails[][2] = {
		{ "power/energy-pkg/", "watts_package" }, { "power/energy-ram/", "watts_dram" },
		{ "power/energy-psys/", "watts" },
	};
	g_autofree char *spelling = trace_column_name(event);
	g_autofree char *name = g_strconcat(event_canonical_name(spelling), strcmp(unit, "msec") ? "" : "_ms", nullptr);

	for (size_t i = 0; i < G_N_ELEMENTS(rails); i++) {
		if (!strcmp(event, rails[i][0]))
			return g_strdup(rails[i][1]);
	}
	/* With -a, the clocks tell only how many CPUs there are. */
	return g_strdup(unit[0] && !log_wants(log, name) ? "" : name);
}

static bool add_count(struct perf_reader *r, double time_s, const char *count, const char *unit, const char *event,
		      GError **error)
{
	const char *name = g_hash_table_lookup(r->names, event);
	struct log *log = r->log;
	double value;
	guint row;

	if (!name) {
		name = column_name(log, event, unit);
		g_hash_table_insert(r->names, g_strdup(event), (char *)name);
	}
	if (log_number(count, &value) == NUMBER_TEXT || !event[0] || g_ascii_isdigit(event[0]))
		return log_fail(log, error, "'%s' of '%s' is not a count of an event (with decimal commas, use -x';')",
				count, event);
	/* The first row starts with perf, and each later one where the last ended. */
	if (!log_row_at(log, log->spans->len ? -INFINITY : r->start_s, r->start_s + time_s, &row, error))
		return false;
	if (row + 1 < log->spans->len)
		return log_fail(log, error, "time goes back here: split the log in two");
	if (name[0]) {
		log_column(log, name)->counts = true;
		log_add(log, row, name, value);
	}
	return true;
}

static bool read_json(struct perf_reader *r, const char *line, GError **error)
{
	json_t *json = json_loads(line, 0, nullptr);
	const char *count, *event, *unit = "";
	double time_s;
	bool ok;

	/* A line with no event is a metric, and perf may have been killed in its last. */
	if (json && !json_unpack(json, "{s:F s:s s:s s?s}", "interval", &time_s, "counter-value", &count, "event", &event,
				 "unit", &unit))
		ok = add_count(r, time_s, count, unit, event, error);
	else
		ok = json || r->log->rest.start >= r->log->rest.end || log_fail(r->log, error, "not a line of perf's JSON");
	json_decref(json);
	return ok;
}

/* time, [CPU3 | S0-D0-C1, how many CPUs], count, unit, event, and more that is not needed */
static bool read_cells(struct perf_reader *r, char *line, GError **error)
{
	char separator = line[strspn(line, "0123456789.")], *cells[LOG_MAX_CELLS];
	g_autoptr(GString) event = nullptr;
	guint count, first = 1;
	double time_s;

	if (!g_ascii_isdigit(line[0]) || !separator)
		return true;
	count = log_split(line, separator, cells);
	if (count > 1 && g_ascii_isalpha(cells[1][0]))
		first += strchr("SN", cells[1][0]) && g_ascii_isdigit(cells[1][1]) ? 2 : 1;
	if (count < first + 3 || log_number(cells[0], &time_s) >= NUMBER_MISSING)
		return r->log->rest.start >= r->log->rest.end || log_fail(r->log, error, "not a line of perf stat -I -x");
	if (!cells[first][0] && !cells[first + 2][0])
		return true;

	/* An event such as cpu/event=0x3c,umask=1/ has commas of its own. */
	event = g_string_new(cells[first + 2]);
	for (guint i = first + 3; i < count && strchr(event->str, '/') && strchr(event->str, '/') == strrchr(event->str, '/'); i++)
		g_string_append_printf(event, "%c%s", separator, cells[i]);
	return add_count(r, time_s, cells[first], cells[first + 1], event->str, error);
}

bool perf_read(struct log *log, GError **error)
{
	g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	struct perf_reader r = { log, 0, names };
	char *line;

	while ((line = log_next_line(log))) {
		struct tm date = { .tm_isdst = -1 };

		if (strptime(line, STARTED "%a %b %d %T %Y", &date) && !log->spans->len)
			r.start_s = mktime(&date);
		else if (line[0] == '{' ? !read_json(&r, line, error) : !read_cells(&r, line, error))
			return false;
	}
	return true;
}
