// SPDX-License-Identifier: GPL-2.0-or-later
/* ipmitool's sdr, sensor or dcmi power reading, run again and again with the time before each. */

#include "import/log.h"

#define POWER_PREFIX	"power_"
#define DCMI_LINE	"Instantaneous power reading:"
#define WHOLE_MACHINE	POWER_PREFIX "(instantaneous.*|(pwr|power)_(consumption|meter)|(total|sys|system)_(power|pwr|level))"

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

static bool read_sensor(struct log *log, char **cells, guint count, GError **error)
{
	double value, interval_s = log->options->interval_s;
	const char *unit = find_reading(cells, count, &value);
	bool is_power = !g_strcmp0(unit, "Watts");
	g_autofree char *sensor = trace_column_name(cells[0]);
	g_autofree char *name = g_strconcat(is_power ? POWER_PREFIX : "", sensor, nullptr);
	struct column *column = is_power ? trace_add_column(log->table, name) : unit ? log_extra_column(log, name) : nullptr;
	guint row;

	if (!column)
		return true;
	/* With no times, a round ends when a sensor of power comes again. */
	if (is_power && interval_s && !(log->stamp_s > DATED_S)) {
		log->first = log->first ?: g_strdup(sensor);
		log->stamp_s = fmax(log->stamp_s, 0) + (strcmp(log->first, sensor) ? 0 : interval_s);
	}
	if (isnan(log->stamp_s))
		return interval_s || log_fail(log, error, "no time comes before this reading: give the --interval between readings");
	if (!log_row_at(log, NAN, log->stamp_s, &row, error))
		return false;
	/* Sensors may share a name. */
	for (guint number = 2; !isnan(column->values[row]); number++) {
		g_autofree char *numbered = g_strdup_printf("%s_%u", name, number);

		column = trace_add_column(log->table, numbered);
	}
	log_add(column, row, value);
	return true;
}

/* A time is on a line by itself, or after "Timestamp |". */
bool ipmi_read_line(struct log *log, char *line, GError **error)
{
	char *cells[LOG_MAX_CELLS];
	guint count = log_split(line, g_str_has_prefix(line, DCMI_LINE) ? ':' : '|', cells);
	double time_s;

	if (count > 2 || (count == 2 && g_ascii_strcasecmp(cells[0], "timestamp")))
		return read_sensor(log, cells, count, error);
	if (log_time(cells[count - 1], &time_s))
		log->stamp_s = time_s;
	return true;
}

/* Supplies differ only in their numbers. */
static guint count_siblings(const struct log *log, const char *name)
{
	guint count = 0;

	for_each_column(column, log->table) {
		g_autofree char *a = g_strdup(name), *b = g_strdup(column->name);

		count += !strcmp(g_strdelimit(a, G_CSET_DIGITS, '#'), g_strdelimit(b, G_CSET_DIGITS, '#'));
	}
	return count;
}

/* Sums the sensors that the user has named, if this log has them all. */
static bool take_target(struct log *log)
{
	g_autofree char *target = trace_column_name(log->options->target);
	g_auto(GStrv) parts = g_regex_split_simple("_*\\+_*", target, 0, 0);
	g_autoptr(GPtrArray) sensors = g_ptr_array_new();

	for (char **part = parts; *part; part++) {
		g_autofree char *name = g_strconcat(POWER_PREFIX, *part, nullptr);

		if (!log_find(log, name))
			return false;
		g_ptr_array_add(sensors, log_find(log, name));
	}
	for (guint i = 0; i < sensors->len; i++) {
		const struct column *sensor = sensors->pdata[i];

		if (!i && count_siblings(log, sensor->name) > sensors->len) {
			log_note(log, "%s is one of several supplies, so it is not known what it covers: --target A+B sums them", parts[0]);
			log->scope = "unknown";
		}
		for (guint row = 0; row < log->spans->len; row++)
			log_add(trace_add_column(log->table, "watts"), row, sensor->values[row]);
	}
	return sensors->len;
}

/* The user's choice, the only sensor of power, or the only one that is named like the whole machine's. */
bool ipmi_choose_watts(struct log *log, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new(), wholes = g_ptr_array_new();

	for_each_column(column, log->table) {
		if (g_str_has_prefix(column->name, POWER_PREFIX))
			g_ptr_array_add(names, column->name + strlen(POWER_PREFIX));
		if (matches(WHOLE_MACHINE, column->name))
			g_ptr_array_add(wholes, column->name + strlen(POWER_PREFIX));
	}
	const GPtrArray *best = wholes->len ? wholes : names;
	log->choices = trace_list_names(names, false);
	log->has_target = log->options->target && take_target(log);
	if (!log->table->columns->len)
		return fail(error, "%s: no sensor in this log of ipmitool shows watts: try 'ipmitool dcmi power reading'", log->path);
	if (best->len == 1 && !log->has_target)
		trace_rename_column(log->table, (char *)best->pdata[0] - strlen(POWER_PREFIX), "watts");
	return best->len <= 1 || log->has_target ||
	       fail(error, "%s: several sensors show watts; choose the machine's with --target, or sum some as in --target A+B: %s", log->path, log->choices);
}
