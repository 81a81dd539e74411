// SPDX-License-Identifier: GPL-2.0-or-later
/* A table with a time on each row: a meter's log, or a trace that was recorded without one. */

#include "import/format.h"
#include "kernel/events.h"
#include "trace/heading.h"
#include "trace/trace.h"

struct table_reader {
	struct log *log;
	char separator;
	guint nr_fields;
	struct heading fields[LOG_MAX_CELLS];	/* a field with no name is passed over */
	int time, date, share;
	GArray *weights;			/* of each row */
	size_t strays, first_stray, ambiguous_line;
	bool has_decimal_comma;
};

/* Meters' logs also use the letters of physics. */
static struct heading name_field(const struct log *log, const char *cell)
{
	g_autofree char *name = trace_column_name(cell);
	g_autofree char *target = log->options->target ? trace_column_name(log->options->target) : nullptr;
	struct heading heading = heading_parse(name);
	const char *letter = name[0] && !g_ascii_isalpha(name[1]) && !g_ascii_isdigit(name[1]) ? strchr("tp", name[0]) : nullptr;

	if (!g_strcmp0(name, target))
		return (struct heading){ "watts", heading_scale_to(name, "watts") };
	if (letter && (!name[1] || heading_scale_to(name, *letter == 't' ? "time_s" : "watts")))
		g_strlcpy(heading.name, *letter == 't' ? "time_s" : "watts", sizeof(heading.name));
	if (letter && heading.name[0])
		heading.scale = heading_scale_to(name, heading.name);
	if (!heading.name[0])
		g_strlcpy(heading.name, event_canonical_name(name), sizeof(heading.name));
	/* On a meter it is the mains'. */
	if (!strcmp(heading.name, "freq_khz") && heading.scale < 1)
		g_strlcpy(heading.name, name, sizeof(heading.name));
	return heading;
}

static bool is_kept(struct log *log, const char *name)
{
	for (guint i = 0; event_known_name(i); i++) {
		if (!strcmp(name, event_known_name(i)))
			return true;
	}
	return g_str_has_prefix(name, "watts") ||
	       (name[0] && trace_find_label(name) < 0 && strcmp(name, TRACE_SLOTS_COLUMN) && log_wants(log, name));
}

static char guess_separator(const char *line)
{
	char separator = csv_guess_separator((struct text){ line, line + strlen(line) });

	return strchr(line, separator) ? separator : ' ';
}

/* A line that has no time among its names is a title, and leaves no fields. */
static bool read_header(struct table_reader *r, const char *header, GError **error)
{
	g_autofree char *line = g_strdup(header + strspn(header, "# "));
	g_autofree char *target = r->log->options->target ? trace_column_name(r->log->options->target) : nullptr;
	char *cells[LOG_MAX_CELLS];
	int watts = -1;

	r->separator = guess_separator(line);
	r->nr_fields = log_split(line, r->separator, cells);
	r->time = -1;
	r->date = -1;
	r->share = -1;
	for (guint i = 0; i < r->nr_fields; i++) {
		r->fields[i] = name_field(r->log, cells[i]);
		if (!g_ascii_strcasecmp(cells[i], "date"))
			r->date = i;
		else if (!strcmp(r->fields[i].name, "time_s") && r->time < 0)
			r->time = i;
	}
	if (r->time < 0) {
		r->time = r->date;
		r->date = -1;
	}
	if (r->time < 0 || r->nr_fields < 2)
		r->nr_fields = 0;

	for (guint i = 0; i < r->nr_fields; i++) {
		g_autofree char *own = trace_column_name(cells[i]);
		char *name = r->fields[i].name;

		if (!strcmp(name, label_names[LABEL_CPUS]))
			return log_fail(r->log, error, "a trace of several core types cannot be joined: record it beside the meter");
		if (!strcmp(name, "watts") && watts >= 0 && !target)
			return log_fail(r->log, error, "both '%s' and '%s' could be the power: choose with --target", cells[watts], cells[i]);
		if (!strcmp(name, "watts") && watts >= 0)
			r->fields[strcmp(own, target) ? (int)i : watts].name[0] = '\0';
		watts = strcmp(name, "watts") ? watts : (int)i;
		r->share = strcmp(name, "share") ? r->share : (int)i;
		if (r->share == (int)i || !strcmp(name, TRACE_BUSY_COLUMN) || !strcmp(name, "time_s") ||
		    !is_kept(r->log, name))
			name[0] = '\0';
	}
	return true;
}

static bool read_time(const struct table_reader *r, char **cells, double *time_s)
{
	g_autofree char *both = r->date >= 0 ? g_strconcat(cells[r->date], " ", cells[r->time], nullptr) : nullptr;

	if (!(both && log_time(both, time_s)) && !log_time(cells[r->time], time_s))
		return false;
	*time_s *= r->fields[r->time].scale ?: heading_guess_scale("time_s", *time_s);
	return true;
}

/* Rows of one time, such as a window's, are averaged. */
static bool read_row(struct table_reader *r, char *line, GError **error)
{
	char *cells[LOG_MAX_CELLS];
	guint count = log_split(line, r->separator, cells), row;
	double time_s, weight = 1, value;
	struct log *log = r->log;

	if ((int)count <= MAX(r->time, r->date) || !read_time(r, cells, &time_s) ||
	    (count < r->nr_fields && log->rest.start >= log->rest.end)) {
		if ((int)count > r->time && g_ascii_isdigit(cells[r->time][0]) && count >= r->nr_fields)
			return log_fail(log, error, "'%s' is neither seconds nor a date like 2024-05-31 14:00:00", cells[r->time]);
		if (cells[0][0] && !r->strays++)
			r->first_stray = log->line;
		return true;
	}
	while (count > r->nr_fields && !cells[count - 1][0])
		count--;
	if (count != r->nr_fields)
		return log_fail(log, error, "this row does not have the header's %u cells", r->nr_fields);
	if (!log_row_at(log, NAN, time_s, &row, error))
		return false;
	if (r->share >= 0)
		log_number(cells[r->share], &weight);
	g_array_set_size(r->weights, log->spans->len);
	g_array_index(r->weights, double, row) += weight;

	for (guint i = 0; i < count; i++) {
		enum number_kind kind;

		if (!strcmp(r->fields[i].name, "watts") && g_str_has_suffix(cells[i], "W") && (r->fields[i].scale ?: 1) == 1)
			cells[i][strlen(cells[i]) - 1] = '\0';
		kind = log_number(cells[i], &value);
		r->has_decimal_comma |= kind == NUMBER_COMMA;
		if (!r->fields[i].name[0])
			continue;
		if (kind == NUMBER_TEXT && !log->options->all_columns)
			return log_fail(log, error, "%s is '%s', which is not a plain number", r->fields[i].name, cells[i]);
		r->ambiguous_line = r->ambiguous_line ?: kind == NUMBER_AMBIGUOUS ? log->line : 0;
		log_add(log, row, r->fields[i].name, weight * value * (r->fields[i].scale ?: 1));
	}
	return true;
}

/* A file that starts with a time and one number is a meter's. */
static bool start_without_header(struct table_reader *r, const char *first, GError **error)
{
	g_autofree char *line = g_strdup(first);
	char separator = guess_separator(line), *cells[LOG_MAX_CELLS];
	guint count = log_split(line, separator, cells);
	double unused;

	if (count < 2 || !log_time(cells[0], &unused))
		return true;
	if (count > 2 && !r->log->options->fields)
		return log_fail(r->log, error, "no header names these %u columns: give it, as in --fields time,volts,watts", count);
	if (!read_header(r, r->log->options->fields ?: "time,watts", error))
		return false;
	r->separator = separator;
	return true;
}

static bool finish(struct table_reader *r, GError **error)
{
	struct log *log = r->log;

	if (!r->nr_fields)
		return fail(error, "%s: not a log of perf stat -I, sadf -d, turbostat or ipmitool, nor a table with a column of times",
			    log->path);
	log->line = r->ambiguous_line;
	if (r->ambiguous_line && !r->has_decimal_comma)
		return log_fail(log, error, "a comma could mark thousands or decimals: use a decimal point and no separators");
	if (!r->fields[r->time].scale && log->spans->len) {
		double first = log_span(log, 0)->to_s, last = log_span(log, log->spans->len - 1)->to_s;

		if (!heading_check_times(first, (last - first) / log->spans->len, error))
			return fail_in(error, "%s: ", log->path);
	}
	if (!log->columns->len && log->spans->len)
		return fail(error, "%s: no column of watts or counters: name the power's with --target HEADER", log->path);
	for (guint i = 0; i < log->columns->len; i++) {
		GArray *values = ((struct log_column *)log->columns->pdata[i])->values;

		for (guint row = 0; row < values->len; row++)
			g_array_index(values, double, row) /= g_array_index(r->weights, double, row);
	}
	if (r->strays)
		g_ptr_array_add(log->notes, g_strdup_printf("%s:%zu: skipped %zu line%s with no time or too few cells", log->path,
							    r->first_stray, r->strays, r->strays > 1 ? "s" : ""));
	return true;
}

bool table_read(struct log *log, GError **error)
{
	g_autoptr(GArray) weights = g_array_new(false, true, sizeof(double));
	g_autofree struct table_reader *r = g_new0(struct table_reader, 1);
	char *line;

	r->log = log;
	r->weights = weights;
	while ((line = log_next_line(log))) {
		if (!r->nr_fields && !start_without_header(r, line, error))
			return false;
		if (r->nr_fields ? line[0] != '#' && !read_row(r, line, error) : !read_header(r, line, error))
			return false;
	}
	return finish(r, error);
}
