/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_LOG_H
#define KWATT_LOG_H

#include <math.h>

#include "trace/trace.h"

constexpr int LOG_MAX_CELLS = 4096;

/* The facts that a log may lack. */
struct log_options {
	char *fields;		/* the header of a file that has none */
	char *target;		/* the sensor or column with the machine's power */
	char *scope;		/* what that covers */
	char *values;		/* what a table's counters are: "rates", "counts" or "totals" */
	bool has_several;
	double interval_s;	/* 0 if it was not given */
	gboolean all_columns;
};

struct log_span {
	double from_s;		/* NaN for a reading that stands for the time since the one before */
	double to_s;
};

/* Another tool's output, in a trace's names and units. */
typedef struct log {
	const char *path;
	const struct log_options *options;
	const char *format;
	struct trace *table;	/* its columns and notes */
	GArray *spans;		/* one for each row, in the order of time */
	double period_s;
	double offset_s;	/* how far its clock is ahead */
	const char *scope;	/* of its watts, or NULL to go by the target */
	bool has_target;
	char *choices;		/* what a target could be, or NULL */

	/* While reading. */
	struct csv csv;
	size_t line;
	bool is_last_line;
	GHashTable *counts;	/* the columns that are still to be divided by their rows' lengths */
	GPtrArray *left_out;

	/* What a format remembers from line to line. */
	double stamp_s;		/* the last time that had a line to itself, or NaN */
	GStrv fields;		/* the last header's */
	char *first;		/* sadf's first host, or ipmitool's first sensor */
	GHashTable *sources;	/* perf's counters, or the section that fills each column */
} Log;

[[nodiscard]]
struct log *log_read(const char *path, const struct log_options *options, GError **error);
const char *log_advice(const char *path);
void log_free(void *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Log, log_free)

/* The formats. */
typedef bool line_reader(struct log *log, char *line, GError **error);
line_reader perf_read_line, sadf_read_line, turbostat_read_line, ipmi_read_line;
bool perf_close_last_row(struct log *log, GError **error);
bool ipmi_choose_watts(struct log *log, GError **error);
bool table_read(struct log *log, GError **error);

/* What they share. */
guint log_split(char *line, char separator, char **cells);
enum number_kind log_number(const char *cell, double *value);
bool log_time(const char *cell, double *seconds);
bool log_skips_last_line(struct log *log);
[[nodiscard]]
bool log_row_at(struct log *log, double from_s, double to_s, guint *row, GError **error);
struct column *log_extra_column(struct log *log, const char *name);
void log_add(struct column *column, guint row, double value);
[[nodiscard]]
bool log_finish(struct log *log, GError **error);

#define log_find(log, name)		trace_column((log)->table, name)
#define log_span(log, row)		(&g_array_index((log)->spans, struct log_span, row))
#define log_fail(log, error, ...)	fail_at(error, (log)->path, (log)->line, __VA_ARGS__)
#define log_note(log, format, ...)	add_note((log)->table->notes, "%s: " format, (log)->path, ##__VA_ARGS__)

#endif /* KWATT_LOG_H */
