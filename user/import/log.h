/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_LOG_H
#define KWATT_LOG_H

#include "trace/csv.h"

constexpr long long LOG_MAX_BYTES = 4LL << 30;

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

struct log_column {
	char *name;
	GArray *values;
	bool counts;		/* while reading: each value is still to be divided by its row's length */
};

/* Another tool's output, in a trace's names and units. A missing value is NaN. */
typedef struct log {
	const char *path;
	const struct log_options *options;
	const char *format;
	bool has_date;		/* or else its times start anywhere */
	double period_s;
	double offset_s;	/* how far its clock is ahead */
	const char *scope;	/* of its watts, or NULL to go by the target */
	bool has_target;
	char *choices;		/* what a target could be, or NULL */
	GArray *spans;
	GPtrArray *columns;
	GPtrArray *notes;

	/* While reading. */
	GHashTable *by_name;
	GPtrArray *left_out;
	struct text rest;
	size_t line;
} Log;

[[nodiscard]]
struct log *log_read(const char *path, const struct log_options *options, GError **error);
const char *log_advice(const char *path);
struct log_column *log_find(const struct log *log, const char *name);
void log_rename(struct log *log, struct log_column *column, const char *name);
void log_free(void *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Log, log_free)

static inline struct log_span *log_span(const struct log *log, guint row)
{
	return &g_array_index(log->spans, struct log_span, row);
}

#endif /* KWATT_LOG_H */
