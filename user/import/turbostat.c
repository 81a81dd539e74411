// SPDX-License-Identifier: GPL-2.0-or-later
/* turbostat's summary rows. The lines for each CPU are passed over. */

#include "import/format.h"
#include "trace/trace.h"

#define TIME_COLUMN "Time_Of_Day_Seconds"

static const struct {
	const char *field;
	const char *column;
	double scale;
	bool counts;
} mappings[] = {
	{ "Busy%", "cpu_util_pct", 1, false }, { "%Busy", "cpu_util_pct", 1, false },
	{ "Bzy_MHz", "freq_khz", 1000, false }, { "IRQ", "interrupts", 1, true },
	{ "SysWatt", "watts", 1, false }, { "Sys_J", "watts", 1, true },
	{ "PkgWatt", "watts_package", 1, false }, { "Pkg_J", "watts_package", 1, true },
	{ "RAMWatt", "watts_dram", 1, false }, { "RAM_J", "watts_dram", 1, true },
};

static const char *const topology[] = { "Package", "Die", "Node", "L3", "Core", "CPU", nullptr };

struct turbostat_reader {
	struct log *log;
	char *fields[LOG_MAX_CELLS];
	guint nr_fields;
	double interval_s;
};

static void add_field(struct log *log, guint row, const char *field, double value)
{
	g_autofree char *name = trace_column_name(field);

	for (size_t i = 0; i < G_N_ELEMENTS(mappings); i++) {
		if (!strcmp(field, mappings[i].field)) {
			log_column(log, mappings[i].column)->counts = mappings[i].counts;
			log_add(log, row, mappings[i].column, mappings[i].scale * value);
			return;
		}
	}
	if (strcmp(field, TIME_COLUMN) && !g_strv_contains(topology, field) && log_wants(log, name))
		log_add(log, row, name, value);
}

static bool read_row(struct turbostat_reader *r, char *line, GError **error)
{
	double values[LOG_MAX_CELLS], time_s = r->interval_s ? (r->log->spans->len + 1) * r->interval_s : NAN;
	char *cells[LOG_MAX_CELLS];
	guint row;

	/* A CPU's line may be shorter, and warnings come in between. */
	if (log_split(line, ' ', cells) != r->nr_fields)
		return true;
	for (guint i = 0; i < r->nr_fields; i++) {
		enum number_kind kind = log_number(cells[i], &values[i]);

		if (g_strv_contains(topology, r->fields[i]) ? kind != NUMBER_MISSING : !i && kind == NUMBER_TEXT)
			return true;
		if (!strcmp(r->fields[i], TIME_COLUMN))
			time_s = values[i];
	}
	if (isnan(time_s))
		return log_fail(r->log, error, "no column " TIME_COLUMN ": give turbostat's --interval");
	if (!log_row_at(r->log, NAN, time_s, &row, error))
		return false;
	for (guint i = 0; i < r->nr_fields; i++) {
		if (log_number(cells[i], &values[i]) == NUMBER_TEXT)
			return log_fail(r->log, error, "%s is '%s', which is not a number", r->fields[i], cells[i]);
		add_field(r->log, row, r->fields[i], values[i]);
	}
	return true;
}

bool turbostat_read(struct log *log, GError **error)
{
	struct turbostat_reader r = { .log = log, .interval_s = log->options->interval_s };
	char *line;

	while ((line = log_next_line(log))) {
		if (g_ascii_isalpha(line[0]) && !strchr(line, ':') &&
		    (strstr(line, "Busy") || strstr(line, "Bzy_MHz") || strstr(line, "PkgWatt")))
			r.nr_fields = log_split(line, ' ', r.fields);
		else if (r.nr_fields && !read_row(&r, line, error))
			return false;
	}
	return true;
}
