// SPDX-License-Identifier: GPL-2.0-or-later
/* sadf -d: sections of host;interval;time;[item;]values, each under its own header. */

#include "import/format.h"
#include "trace/trace.h"

constexpr int FIRST_FIELD = 3;

/* Each field, times its scale, adds to a column. */
static const struct {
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
};

/* Where a section has a line for each item, these count: totals, whole disks, and network hardware. */
static const char *const counted_items[][2] = {
	{ "CPU", "^(-1|all)$" },
	{ "INTR", "^(-1|sum)$" },
	{ "DEV", "^((s|h|v|xv)d[a-z]+|nvme\\d+n\\d+|mmcblk\\d+|dev(8|6[5-9]|7[01]|179|202|254)-(0|16|32|48|64|80|96|112)|dev259-0)$" },
	{ "IFACE", "^(en|em\\d|eth|ib|p\\d|usb|wl|ww)[^.]*$" },
};

struct section {
	GStrv fields;
	GRegex *items;		/* NULL if it has none, or none that count */
	bool has_items;
};

struct sadf_reader {
	struct log *log;
	struct section section;
	GHashTable *owners;	/* the first field of the section that fills each column */
	char *host;
};

static void start_section(struct section *section, const char *header)
{
	g_clear_pointer(&section->fields, g_strfreev);
	g_clear_pointer(&section->items, g_regex_unref);
	if (!header)
		return;
	section->fields = g_strsplit_set(header, ";,", LOG_MAX_CELLS);
	/* With -h, "[...]" marks where a section would come again for a next item. */
	for (char **field = section->fields; *field; field++)
		g_strstrip(g_strdelimit(*field, "[", '\0'));
	const char *first = section->fields[0] ?: "";
	section->has_items = g_ascii_isupper(first[0]) || !strcmp(first, "manufact");
	for (size_t i = 0; i < G_N_ELEMENTS(counted_items); i++) {
		if (!strcmp(first, counted_items[i][0]))
			section->items = g_regex_new(counted_items[i][1], G_REGEX_RAW, 0, nullptr);
	}
}

static void add_field(struct sadf_reader *r, guint row, const char *field, double value)
{
	bool known = false;

	for (size_t i = 0; i < G_N_ELEMENTS(mappings); i++) {
		const char *column = mappings[i].column, *first = r->section.fields[0];

		if (strcmp(field, mappings[i].field))
			continue;
		known = true;
		/* sar -b and sar -d both have the disks' bytes. */
		if (!g_hash_table_contains(r->owners, column))
			g_hash_table_insert(r->owners, (char *)column, g_strdup(first));
		if (!strcmp(g_hash_table_lookup(r->owners, column), first))
			log_add(r->log, row, column, mappings[i].scale * value + (strcmp(field, "%idle") ? 0 : 100));
	}
	g_autofree char *name = known ? nullptr : trace_column_name(field);
	if (name && log_wants(r->log, name))
		log_add(r->log, row, name, value);
}

static bool read_values(struct sadf_reader *r, char **cells, guint count, double interval_s, GError **error)
{
	const struct section *section = &r->section;
	double time_s, value;
	guint row;

	if (!section->fields)
		return log_fail(r->log, error, "no header names the columns after the time: give it, as in --fields 'CPU;%%user;%%nice;%%system;%%iowait;%%steal;%%idle' for sar -u");
	if (section->has_items && !(section->items && g_regex_match(section->items, cells[FIRST_FIELD], 0, nullptr)))
		return true;
	/* sadf writes "CPU*" for the total and then each CPU's. */
	if (count - FIRST_FIELD != g_strv_length(section->fields) && !g_strv_contains((const char **)section->fields, "CPU*"))
		return r->log->rest.start >= r->log->rest.end ||
		       log_fail(r->log, error, "%u values after the time, and the header has %u", count - FIRST_FIELD,
				g_strv_length(section->fields));
	if (!log_time(cells[2], &time_s))
		return log_fail(r->log, error, "'%s' is not a time like 2024-05-31 14:00:00", cells[2]);
	if (!log_row_at(r->log, time_s - interval_s, time_s, &row, error))
		return false;
	for (guint i = section->has_items; section->fields[i] && FIRST_FIELD + i < count; i++) {
		if (log_number(cells[FIRST_FIELD + i], &value) == NUMBER_TEXT)
			return log_fail(r->log, error, "%s is '%s', which is not a number", section->fields[i], cells[FIRST_FIELD + i]);
		add_field(r, row, section->fields[i], value);
	}
	return true;
}

static bool read_line(struct sadf_reader *r, char *line, GError **error)
{
	const char *header = strstr(line, ";timestamp;");
	char *cells[LOG_MAX_CELLS];
	double interval_s;

	if (header)
		start_section(&r->section, header + strlen(";timestamp;"));
	guint count = header ? 0 : log_split(line, ';', cells);
	/* Restarts and comments have an interval of -1. */
	if (count <= FIRST_FIELD || log_number(cells[1], &interval_s) >= NUMBER_MISSING || interval_s <= 0)
		return true;
	r->host = r->host ?: cells[0];
	if (strcmp(r->host, cells[0]))
		return log_fail(r->log, error, "a second host, '%s': import each by itself", cells[0]);
	return read_values(r, cells, count, interval_s, error);
}

bool sadf_read(struct log *log, GError **error)
{
	g_autoptr(GHashTable) owners = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, g_free);
	struct sadf_reader r = { .log = log, .owners = owners };
	const char *fields = log->options->fields, *after_time = fields ? strstr(fields, "timestamp;") : nullptr;
	bool ok = true;
	char *line;

	start_section(&r.section, after_time ? after_time + strlen("timestamp;") : fields);
	while (ok && (line = log_next_line(log)))
		ok = read_line(&r, line, error);
	start_section(&r.section, nullptr);
	return ok;
}
