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
	if (is_power && interval_s && !(r->time_s > DATED_S)) {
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

/* Supplies differ only in their numbers. */
static guint count_siblings(const struct log *log, const char *name)
{
	guint count = 0;

	for (guint i = 0; i < log->columns->len; i++) {
		g_autofree char *a = g_strdup(name), *b = g_strdup(((struct log_column *)log->columns->pdata[i])->name);

		count += !strcmp(g_strdelimit(a, G_CSET_DIGITS, '#'), g_strdelimit(b, G_CSET_DIGITS, '#'));
	}
	return count;
}

/* The sum of the sensors that the user has named, if this log has them all. */
static void take_target(struct log *log)
{
	g_autofree char *target = trace_column_name(log->options->target);
	g_auto(GStrv) parts = g_regex_split_simple("_*\\+_*", target, 0, 0);

	for (int adds = 0; adds < 2; adds++) {
		for (char **part = parts; *part; part++) {
			g_autofree char *name = g_strconcat(POWER_PREFIX, *part, nullptr);
			const struct log_column *column = log_find(log, name);

			log->has_target = column;
			if (!column)
				return;
			for (guint row = 0; adds && row < log->spans->len; row++)
				log_add(log, row, "watts", log_has(log, row, name) ? g_array_index(column->values, double, row) : NAN);
			if (adds && part == parts && count_siblings(log, name) > g_strv_length(parts)) {
				log_note(log, "%s is one of several supplies, so it is not known what it covers: --target A+B sums them", *part);
				log->scope = "unknown";
			}
		}
	}
}

/* The user's choice, the only sensor of power, or the one that is named like the whole machine's. */
static bool choose_watts(struct log *log, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	struct log_column *best = nullptr;
	int best_rank = -1, ties = 0;

	for (guint i = 0; i < log->columns->len; i++) {
		struct log_column *column = log->columns->pdata[i];
		int rank = g_regex_match_simple(WHOLE_MACHINE, column->name, 0, 0);

		if (!g_str_has_prefix(column->name, POWER_PREFIX))
			continue;
		g_ptr_array_add(names, column->name + strlen(POWER_PREFIX));
		ties = rank > best_rank ? 0 : ties + (rank == best_rank);
		best = rank > best_rank ? column : best;
		best_rank = MAX(rank, best_rank);
	}
	log->choices = trace_list_names(names, false);
	if (log->options->target)
		take_target(log);
	if (best && !ties && !log->has_target)
		log_rename(log, best, "watts");
	if (!best && !log->columns->len)
		return fail(error, "%s: no sensor in this log of ipmitool shows watts: try 'ipmitool dcmi power reading'", log->path);
	return !ties || log->has_target ||
	       fail(error, "%s: several sensors show watts; choose the machine's with --target, or sum some as in --target A+B: %s", log->path, log->choices);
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
