// SPDX-License-Identifier: GPL-2.0-or-later
/* ipmitool's sdr, sensor or dcmi power reading, run again and again with the time before each. */

#include <time.h>

#include "import/format.h"
#include "trace/trace.h"

#define POWER_PREFIX	"power_"
#define DCMI_LINE	"Instantaneous power reading:"
#define WHOLE_MACHINE	"^" POWER_PREFIX "(instantaneous.*|(pwr|power)_(consumption|meter)|(total|sys|system)_(power|pwr|level))$"

struct ipmi_reader {
	struct log *log;
	double time_s;		/* NaN before the first time */
	char *first_sensor;
};

/* A line by itself, or after "Timestamp |": seconds, ISO 8601, or what date(1) prints. */
static bool parse_time(char **cells, guint count, double *time_s)
{
	const char *text = count == 2 && !g_ascii_strcasecmp(cells[0], "timestamp") ? cells[1] : cells[0];
	struct tm date = { .tm_isdst = -1 };
	double seconds;

	if (count > 1 && text == cells[0])
		return false;
	if (strptime(text, "%a %b %d %T %Z %Y", &date))
		seconds = strstr(text, " UTC ") ? timegm(&date) : mktime(&date);
	else if (!log_time(text, &seconds))
		return false;
	*time_s = seconds;
	return true;
}

/* The reading is "231 Watts" in one cell, or in two. Returns the unit, or NULL if there is no number. */
static const char *find_reading(char **cells, guint count, double *value)
{
	for (guint i = 1; i < count; i++) {
		char *unit;

		*value = g_ascii_strtod(cells[i], &unit);
		if (unit > cells[i] && *unit == ' ')
			return g_strchug(unit);
		if (unit > cells[i] && !*unit && i == 1 && count > 2)
			return cells[2];
	}
	return nullptr;
}

static bool read_sensor(struct ipmi_reader *r, char **cells, guint count, GError **error)
{
	double value, interval_s = r->log->options->interval_s;
	const char *unit = find_reading(cells, count, &value);
	g_autofree char *sensor = trace_column_name(cells[0]);
	g_autoptr(GString) name = g_string_new(sensor);
	bool is_power = !g_strcmp0(unit, "Watts");
	guint row;

	if (is_power)
		g_string_prepend(name, POWER_PREFIX);
	if (!unit || (!is_power && !log_wants(r->log, name->str)))
		return true;
	/* With no times, a round ends when a sensor of power comes again. */
	if (is_power && interval_s && !(r->time_s > 3e8)) {
		r->first_sensor = r->first_sensor ?: cells[0];
		r->time_s = fmax(r->time_s, 0) + (strcmp(r->first_sensor, cells[0]) ? 0 : interval_s);
	}
	if (isnan(r->time_s))
		return interval_s || log_fail(r->log, error, "no time comes before this reading: give the --interval between readings");
	if (!log_row_at(r->log, NAN, r->time_s, &row, error))
		return false;
	/* Sensors may share a name. */
	for (gsize length = name->len, number = 2; log_has(r->log, row, name->str); number++)
		g_string_append_printf(g_string_truncate(name, length), "_%zu", number);
	log_add(r->log, row, name->str, value);
	return true;
}

/* The only sensor of power, the one that is named like the whole machine's, or the user's choice. */
static bool choose_watts(struct log *log, GError **error)
{
	g_autofree char *target = log->options->target ? trace_column_name(log->options->target) : nullptr;
	g_autoptr(GString) names = g_string_new(nullptr);
	struct log_column *best = nullptr;
	int best_rank = -1, ties = 0;

	for (guint i = 0; i < log->columns->len; i++) {
		struct log_column *column = log->columns->pdata[i];
		int rank;

		if (!g_str_has_prefix(column->name, POWER_PREFIX))
			continue;
		g_string_append_printf(names, " %s", column->name + strlen(POWER_PREFIX));
		rank = !g_strcmp0(target, column->name + strlen(POWER_PREFIX)) ? 2 :
		       g_regex_match_simple(WHOLE_MACHINE, column->name, 0, 0);
		ties = rank > best_rank ? 0 : ties + (rank == best_rank);
		best = rank > best_rank ? column : best;
		best_rank = MAX(rank, best_rank);
	}
	if (ties)
		return fail(error, "%s: several sensors show watts; choose the machine's with --target:%s", log->path, names->str);
	if (best)
		log_rename(log, best, "watts");
	return true;
}

bool ipmi_read(struct log *log, GError **error)
{
	struct ipmi_reader r = { .log = log, .time_s = NAN };
	char *line, *cells[LOG_MAX_CELLS];

	while ((line = log_next_line(log))) {
		guint count = log_split(line, g_str_has_prefix(line, DCMI_LINE) ? ':' : '|', cells);

		if (!parse_time(cells, count, &r.time_s) && !read_sensor(&r, cells, count, error))
			return false;
	}
	return choose_watts(log, error);
}
