/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_TRACE_H
#define KWATT_TRACE_H

#include "trace/csv.h"

constexpr int TRACE_MAX_COLUMNS = 4096;
/* No machine counts more in a second: a counter has wrapped. */
constexpr double TRACE_MAX_RATE = 1e15;
/* Later times are dates: nobody measured power in the 1970s with these tools. */
constexpr double DATED_S = 3e8;
#define TRACE_BUSY_COLUMN	"busy_share"
#define TRACE_SLOTS_COLUMN	"pmu_slots"
#define TRACE_ISOLATED_COLUMN	"isolated_util_pct"
/* In a log, a hash of each row's cells of text. No header gives a name in capitals. */
#define TRACE_WORDS_COLUMN	"TEXT"

/* A missing value is NaN. */
typedef struct column {
	char *name;
	double *values;
} Column;

void column_free(void *column);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Column, column_free)

enum label {
	LABEL_MACHINE,
	LABEL_WORKLOAD,
	LABEL_RUN,
	LABEL_METER_SCOPE,
	LABEL_HARDWARE,		/* this one keeps its letter case */
	LABEL_COMPONENT,	/* these two vary within a window */
	LABEL_CPUS,
	NR_LABELS
};

struct labels {
	GPtrArray *names;	/* the first is "", for rows that have none */
	GHashTable *ids;
	guint32 *of_row;	/* NULL if no file has the column */
};

/* Some of a trace's windows, by rising number. */
struct window_set {
	guint32 *windows;
	size_t count;
};

struct trace_file {
	char *path;
	size_t first_row;
};

/* What the user has said of a file. Any of it may be zero. */
struct read_options {
	char *const *renames;	/* NAME=HEADER, ending in NULL */
	const char *fields;	/* the header, in place of the file's own if it has as many cells */
	bool keeps_header;	/* unless that names no time */
	bool is_log;		/* its rows may be in any order, and a rename may be meant for another */
};

/* One or more CSV files, in columns. docs/reference/traces.md has the format. */
typedef struct trace {
	size_t nr_rows;
	size_t room;		/* for how many rows there is memory */
	size_t nr_windows;
	guint32 *window_start;	/* each window's first row, and then @nr_rows */
	bool *continues;	/* whether the window before each one is its past */
	double spacing_s;	/* the usual time between windows, or 0 if it is not known */
	guint32 *line;
	GArray *files;
	GPtrArray *columns;	/* all the numeric ones */
	GHashTable *by_name;
	GHashTable *hidden;	/* the names of those that only stand for another */
	struct labels labels[NR_LABELS];
	struct read_options reading;	/* while it is being read */
	guint nr_renamed;
	char *headers;		/* the last file's, for a message */
	GPtrArray *notes;	/* what reading it has assumed */

	/* These point into @columns. A reserved column that is absent is NULL. */
	GPtrArray *features;
	GPtrArray *parts;
	const double *time_s, *khz, *watts, *share, *isolated_pct, *pmu_slots;
	/* Where a row has one, its rates are over this share, and no longer over @share. NaN elsewhere. */
	const double *busy_share;
} Trace;

extern const char *const label_names[NR_LABELS];

[[nodiscard]]
struct trace *trace_read(char *const *paths, size_t nr_paths, const struct read_options *reading, GError **error);
void trace_free(struct trace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trace, trace_free)

int trace_find_label(const char *name);
char *trace_label_name(const char *spelling);
char *trace_column_name(const char *spelling);
const struct trace_file *trace_file_of(const struct trace *trace, size_t row);
[[nodiscard]]
bool trace_require_watts(const struct trace *trace, GError **error);
char *trace_list_names(const GPtrArray *names, bool of_columns);
bool trace_is_level(const char *name);
bool trace_stays_when_idle(const char *name);
int compare_doubles(const void *a, const void *b);

/* For those who build a trace. */
struct trace *trace_new(void);
guint32 trace_intern(struct labels *labels, const char *name);
[[nodiscard]]
bool trace_index(struct trace *trace, GError **error);
void trace_reserve(struct trace *trace, size_t nr_rows, bool clears);
struct column *trace_add_column(struct trace *trace, const char *name);
void trace_rename_column(struct trace *trace, const char *old_name, const char *name);
[[nodiscard]]
bool trace_append_file(struct trace *trace, struct csv *csv, GError **error);

static inline struct column *trace_column(const struct trace *trace, const char *name)
{
	return g_hash_table_lookup(trace->by_name, name);
}

static inline guint32 trace_label(const struct trace *trace, enum label label, size_t row)
{
	return trace->labels[label].of_row ? trace->labels[label].of_row[row] : 0;
}

/* The row's share of its component's time, idle or not. */
static inline double trace_time_share(const struct trace *trace, size_t row)
{
	return trace->share && trace->share[row] >= 0 ? trace->share[row] : 1;
}

/* Whether the row ran beside the others of its window, and not before or after them. */
static inline bool trace_has_busy_share(const struct trace *trace, size_t row)
{
	return trace->busy_share && trace->busy_share[row] >= 0;
}

/* The weight of the row's rates in its window. */
static inline double trace_share(const struct trace *trace, size_t row)
{
	return trace_has_busy_share(trace, row) ? trace->busy_share[row] : trace_time_share(trace, row);
}

/* Rows name their domain only where there are several. */
static inline guint trace_nr_domains(const struct trace *trace)
{
	return MAX(trace->labels[LABEL_COMPONENT].names->len - 1, 1);
}

static inline guint trace_domain(const struct trace *trace, size_t row)
{
	return MAX(trace_label(trace, LABEL_COMPONENT, row), 1) - 1;
}

/* 0 where the frequency is not known. */
static inline double trace_khz(const struct trace *trace, size_t row)
{
	return trace->khz && trace->khz[row] > 0 ? trace->khz[row] : 0;
}

#define trace_fail_at(trace, row, error, ...) fail_at(error, trace_file_of(trace, row)->path, (trace)->line[row], __VA_ARGS__)

/* The loop must add no column to @trace. */
#define for_each_column(each, trace) \
	for (struct column **next_##each = (struct column **)(trace)->columns->pdata, *each; (each = *next_##each++);)

#define for_each_row_of(row, trace, window) \
	for (size_t row = (trace)->window_start[window]; \
	     row < (trace)->window_start[(window) + 1]; row++)

#endif /* KWATT_TRACE_H */
