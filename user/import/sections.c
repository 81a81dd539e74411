// SPDX-License-Identifier: GPL-2.0-or-later
/* sadf -d and turbostat. Both print sections of rows, each under a header that names its fields. */

#include "import/log.h"

/* sadf's rows are host;interval;time;[item;]values. */
constexpr int SADF_FIRST_FIELD = 3;
#define SADF_TIME	"timestamp;"
#define TURBOSTAT_TIME	"Time_Of_Day_Seconds"

static const char *const topology[] = { "Package", "Die", "Node", "L3", "Core", "CPU", nullptr };

/* Each field, times its scale, adds to a column. turbostat's are last. */
static const struct mapping {
	const char *field;
	const char *column;
	double scale;
} mappings[] = {
	{ "%user", "cpu_user_pct", 1 }, { "%usr", "cpu_user_pct", 1 }, { "%nice", "cpu_user_pct", 1 },
	{ "%guest", "cpu_user_pct", 1 }, { "%gnice", "cpu_user_pct", 1 },
	{ "%system", "cpu_system_pct", 1 }, { "%sys", "cpu_system_pct", 1 }, { "%irq", "cpu_system_pct", 1 },
	{ "%soft", "cpu_softirq_pct", 1 }, { "%iowait", "cpu_iowait_pct", 1 },
	{ "%idle", "cpu_util_pct", -1 }, { "%iowait", "cpu_util_pct", -1 }, { "%steal", "cpu_util_pct", -1 },
	{ "MHz", "freq_khz", 1000 }, { "cswch/s", "context_switches", 1 },
	{ "intr/s", "interrupts", 1 }, { "CPU*", "interrupts", 1 },
	{ "fault/s", "page_faults", 1 }, { "majflt/s", "major_faults", 1 },
	{ "pgpgin/s", "page_in", 1 }, { "pgpgout/s", "page_out", 1 },
	{ "pswpin/s", "swap_in", 1 }, { "pswpout/s", "swap_out", 1 },
	{ "kbcommit", "committed_bytes", 1024 }, { "kbcached", "cached_bytes", 1024 }, { "kbdirty", "dirty_bytes", 1024 },
	{ "rtps", "disk_reads", 1 }, { "wtps", "disk_writes", 1 },
	{ "bread/s", "disk_read_bytes", 512 }, { "bwrtn/s", "disk_write_bytes", 512 },
	{ "rkB/s", "disk_read_bytes", 1024 }, { "wkB/s", "disk_write_bytes", 1024 },
	{ "rd_sec/s", "disk_read_bytes", 512 }, { "wr_sec/s", "disk_write_bytes", 512 }, { "%util", "disk_busy_ms", 10 },
	{ "rxpck/s", "net_rx_packets", 1 }, { "txpck/s", "net_tx_packets", 1 },
	{ "rxkB/s", "net_rx_bytes", 1024 }, { "txkB/s", "net_tx_bytes", 1024 },
	{ "Busy%", "cpu_util_pct", 1 }, { "%Busy", "cpu_util_pct", 1 }, { "Bzy_MHz", "freq_khz", 1000 },
	{ "IRQ", "interrupts", 1 }, { "SysWatt", "watts", 1 }, { "Sys_J", "watts", 1 },
	{ "PkgWatt", "watts_package", 1 }, { "Pkg_J", "watts_package", 1 },
	{ "RAMWatt", "watts_dram", 1 }, { "RAM_J", "watts_dram", 1 },
};

/* Where a section of sadf's has a line for each item, these count: totals, whole disks, and network hardware. */
static const char *const counted_items[][2] = {
	{ "CPU", "-1|all" },
	{ "INTR", "-1|sum" },
	{ "DEV", "(s|h|v|xv)d[a-z]+|nvme\\d+n\\d+|mmcblk\\d+|dev(8|6[5-9]|7[01]|179|202|254)-(0|16|32|48|64|80|96|112)|dev259-0" },
	{ "IFACE", "(en|em\\d|eth|ib|p\\d|usb|wl|ww)[^.]*" },
};

static bool add_field(struct log *log, guint row, const char *section, const char *field, const char *cell, GError **error)
{
	struct column *column = nullptr;
	double value;

	if (log_number(cell, &value) == NUMBER_TEXT)
		return log_fail(log, error, "%s is '%s', which is not a number", field, cell);
	for (const struct mapping *m = mappings; m < mappings + G_N_ELEMENTS(mappings); m++) {
		if (strcmp(field, m->field))
			continue;
		column = trace_add_column(log->table, m->column);
		if (!strcmp(field, "IRQ") || g_str_has_suffix(field, "_J"))
			g_hash_table_add(log->counts, column);
		/* sar -b and sar -d both have the disks' bytes, so a column takes only the first section's. */
		if (!g_hash_table_contains(log->sources, m->column))
			g_hash_table_insert(log->sources, g_strdup(m->column), g_strdup(section));
		if (!strcmp(g_hash_table_lookup(log->sources, m->column), section))
			log_add(column, row, m->scale * value + (strcmp(field, "%idle") ? 0 : 100));
	}
	g_autofree char *name = column ? nullptr : trace_column_name(field);
	log_add(name ? log_extra_column(log, name) : nullptr, row, value);
	return true;
}

/* Both tools end each line, and give a fraction two decimals. */
static bool skips_cut_line(struct log *log, const char *last_cell)
{
	return !log->csv.ends_in_newline && log->is_last_line && log->spans->len && !matches(".*[.,]\\d\\d", last_cell) && log_skips_last_line(log);
}

static void start_sadf_section(struct log *log, const char *header)
{
	const char *time = strstr(header, SADF_TIME);

	g_strfreev(log->fields);
	log->fields = g_strsplit_set(time ? time + strlen(SADF_TIME) : header, ";,", LOG_MAX_CELLS);
	/* With -h, "[...]" marks where a section would come again for a next item. */
	for (char **field = log->fields; *field; field++)
		g_strstrip(g_strdelimit(*field, "[", '\0'));
}

static bool read_sadf_values(struct log *log, char **cells, guint count, double interval_s, GError **error)
{
	const char *section = log->fields[0] ?: "";
	bool has_items = g_ascii_isupper(section[0]) || !strcmp(section, "manufact"), counted = !has_items;
	guint row, nr_values = count - SADF_FIRST_FIELD, nr_fields = g_strv_length(log->fields);
	double time_s;

	for (size_t i = 0; i < G_N_ELEMENTS(counted_items); i++)
		counted |= !strcmp(section, counted_items[i][0]) && matches(counted_items[i][1], cells[SADF_FIRST_FIELD]);
	if (!counted || skips_cut_line(log, cells[count - 1]))
		return true;
	/* sadf writes "CPU*" for the total and then each CPU's. */
	if (nr_values != nr_fields && !g_strv_contains((const char **)log->fields, "CPU*"))
		return log_skips_last_line(log) || log_fail(log, error, "%u values after the time, and the header has %u", nr_values, nr_fields);
	if (!log_time(cells[2], &time_s))
		return log_fail(log, error, "'%s' is not a time like 2024-05-31 14:00:00", cells[2]);
	bool ok = log_row_at(log, time_s - interval_s, time_s, &row, error);
	for (guint i = has_items; ok && i < MIN(nr_values, nr_fields); i++)
		ok = add_field(log, row, section, log->fields[i], cells[SADF_FIRST_FIELD + i], error);
	return ok;
}

bool sadf_read_line(struct log *log, char *line, GError **error)
{
	bool is_header = strstr(line, ";" SADF_TIME);
	char *cells[LOG_MAX_CELLS];
	double interval_s;

	if (is_header || (!log->fields && log->options->fields))
		start_sadf_section(log, is_header ? line : log->options->fields);
	guint count = is_header ? 0 : log_split(line, ';', cells);
	/* Restarts and comments have an interval of -1. */
	if (count <= SADF_FIRST_FIELD || log_number(cells[1], &interval_s) >= NUMBER_INFINITE || interval_s <= 0)
		return true;
	log->first = log->first ?: g_strdup(cells[0]);
	if (strcmp(log->first, cells[0]))
		return log_fail(log, error, "a second host, '%s': import each by itself", cells[0]);
	if (!log->fields)
		return log_fail(log, error, "no header names the columns after the time: give it, as in --fields 'CPU;%%user;%%nice;%%system;%%iowait;%%steal;%%idle' for sar -u");
	return read_sadf_values(log, cells, count, interval_s, error);
}

/* Only the summary rows count. They have a dash for the CPU, and warnings come in between. */
bool turbostat_read_line(struct log *log, char *line, GError **error)
{
	bool is_header = g_ascii_isalpha(line[0]) && matches("(?!.*:).*(Busy|Bzy_MHz|PkgWatt).*", line);
	double value, time_s = (log->spans->len + 1) * log->options->interval_s ?: NAN;
	char *cells[LOG_MAX_CELLS];
	guint row, count = log_split(line, ' ', cells);

	if (is_header) {
		g_strfreev(log->fields);
		log->fields = g_strdupv(cells);
	}
	if (!log->fields || count != g_strv_length(log->fields) || log_number(cells[0], &value) == NUMBER_TEXT)
		return true;
	for (guint i = 0; i < count; i++) {
		if (log_number(cells[i], &value) != NUMBER_MISSING && g_strv_contains(topology, log->fields[i]))
			return true;
		time_s = strcmp(log->fields[i], TURBOSTAT_TIME) ? time_s : value;
	}
	if (skips_cut_line(log, cells[count - 1]))
		return true;
	if (isnan(time_s))
		return log_fail(log, error, "no column " TURBOSTAT_TIME ": give turbostat's --interval");
	bool ok = log_row_at(log, NAN, time_s, &row, error);
	for (guint i = 0; ok && i < count; i++) {
		if (strcmp(log->fields[i], TURBOSTAT_TIME) && !g_strv_contains(topology, log->fields[i]))
			ok = add_field(log, row, "", log->fields[i], cells[i], error);
	}
	return ok;
}
