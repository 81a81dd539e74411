// SPDX-License-Identifier: GPL-2.0-or-later
/* A trace as a whole: what its columns mean, and whether its windows make sense. */

#include <math.h>
#include <kwatt/evaluate.h>

#include "trace/history.h"
#include "trace/trace.h"

constexpr int SPACING_SAMPLES = 1000;
constexpr guint MOST_LISTED = 40;
constexpr int LEAST_KHZ = 10000;

const char *const label_names[NR_LABELS] = {
	"machine", "workload", "run", "meter_scope", "recorded_on", "component", "component_cpus"
};

void column_free(void *data)
{
	struct column *column = data;

	g_free(column->name);
	g_free(column->values);
	g_free(column);
}

struct trace *trace_new(void)
{
	struct trace *trace = g_new0(struct trace, 1);

	trace->files = g_array_new(false, false, sizeof(struct trace_file));
	trace->columns = g_ptr_array_new_null_terminated(1, column_free, true);
	trace->by_name = g_hash_table_new(g_str_hash, g_str_equal);
	trace->features = g_ptr_array_new();
	trace->parts = g_ptr_array_new();
	trace->hidden = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
	trace->notes = g_ptr_array_new_with_free_func(g_free);
	for (struct labels *l = trace->labels; l < trace->labels + NR_LABELS; l++) {
		l->names = g_ptr_array_new_with_free_func(g_free);
		l->ids = g_hash_table_new(g_str_hash, g_str_equal);
		g_ptr_array_add(l->names, g_strdup(""));
		g_hash_table_insert(l->ids, l->names->pdata[0], nullptr);
	}
	return trace;
}

void trace_free(struct trace *trace)
{
	for (struct labels *l = trace->labels; l < trace->labels + NR_LABELS; l++) {
		g_ptr_array_unref(l->names);
		g_hash_table_unref(l->ids);
		g_free(l->of_row);
	}
	for (guint i = 0; i < trace->files->len; i++)
		g_free(g_array_index(trace->files, struct trace_file, i).path);
	g_array_unref(trace->files);
	g_ptr_array_unref(trace->columns);
	g_hash_table_unref(trace->by_name);
	g_ptr_array_unref(trace->features);
	g_ptr_array_unref(trace->parts);
	g_hash_table_unref(trace->hidden);
	g_ptr_array_unref(trace->notes);
	g_free(trace->window_start);
	g_free(trace->continues);
	g_free(trace->headers);
	g_free(trace->line);
	g_free(trace);
}

/* One form for all the ways to type the same letters. */
char *trace_label_name(const char *spelling)
{
	g_autofree char *valid = g_utf8_make_valid(spelling, -1);
	g_autofree char *normal = g_utf8_normalize(valid, -1, G_NORMALIZE_ALL_COMPOSE);

	return g_strstrip(g_utf8_strdown(normal, -1));
}

/* Lower case, with underscores between words. A perf event such as cpu/mem-loads/ keeps its dash. */
char *trace_column_name(const char *spelling)
{
	char *name = trace_label_name(spelling);

	return strchr(name, '/') ? name : g_strdelimit(name, " -\t\r\n", '_');
}

static void reserve_values(struct column *column, size_t cleared_from, size_t nr_rows)
{
	column->values = g_renew(double, column->values, nr_rows + 1);
	for (size_t row = cleared_from; row < nr_rows; row++)
		column->values[row] = NAN;
}

/* With @clears, the new rows' values are missing. Large blocks move by remapping, so growing by a little costs no copy. */
void trace_reserve(struct trace *trace, size_t nr_rows, bool clears)
{
	for_each_column(column, trace)
		reserve_values(column, clears ? trace->room : nr_rows, nr_rows);
	for (struct labels *l = trace->labels; l < trace->labels + NR_LABELS; l++)
		l->of_row = l->of_row ? g_renew(guint32, l->of_row, nr_rows + 1) : nullptr;
	trace->line = g_renew(guint32, trace->line, nr_rows + 1);
	trace->window_start = g_renew(guint32, trace->window_start, nr_rows + 1);
	trace->room = nr_rows;
}

/* Finds the column, or adds it with every value missing. */
struct column *trace_add_column(struct trace *trace, const char *name)
{
	struct column *column = trace_column(trace, name);

	if (column)
		return column;
	column = g_new0(struct column, 1);
	column->name = g_strdup(name);
	reserve_values(column, 0, trace->room);
	g_ptr_array_add(trace->columns, column);
	g_hash_table_insert(trace->by_name, column->name, column);
	return column;
}

void trace_rename_column(struct trace *trace, const char *old_name, const char *name)
{
	struct column *column = trace_column(trace, old_name);

	if (column && g_hash_table_remove(trace->by_name, old_name)) {
		g_free(column->name);
		column->name = g_strdup(name);
		g_hash_table_replace(trace->by_name, column->name, column);
	}
}

/* The number of a label's name, which is added if it is new. */
guint32 trace_intern(struct labels *labels, const char *name)
{
	void *id;

	if (g_hash_table_lookup_extended(labels->ids, name, nullptr, &id))
		return GPOINTER_TO_UINT(id);
	g_ptr_array_add(labels->names, g_strdup(name));
	g_hash_table_insert(labels->ids, labels->names->pdata[labels->names->len - 1], GUINT_TO_POINTER(labels->names->len - 1));
	return labels->names->len - 1;
}

/* An enum label, NR_LABELS for the window column, or -1. */
int trace_find_label(const char *name)
{
	for (int label = 0; label < NR_LABELS; label++) {
		if (!strcmp(name, label_names[label]))
			return label;
	}
	return strcmp(name, "window") ? -1 : NR_LABELS;
}

const struct trace_file *trace_file_of(const struct trace *trace, size_t row)
{
	const struct trace_file *file = &g_array_index(trace->files, struct trace_file,
						       trace->files->len - 1);

	while (file->first_row > row)
		file--;
	return file;
}

/* For a message: the first few of some names, or of some columns' names. */
char *trace_list_names(const GPtrArray *names, bool of_columns)
{
	GString *text = g_string_new(nullptr);

	for (guint i = 0; i < MIN(names->len, MOST_LISTED); i++)
		g_string_append_printf(text, "%s%s", text->len ? ", " : "", of_columns ? ((struct column *)names->pdata[i])->name : (char *)names->pdata[i]);
	if (names->len > MOST_LISTED)
		g_string_append_printf(text, " and %u more", names->len - MOST_LISTED);
	if (!text->len)
		g_string_append(text, "none");
	return g_string_free(text, false);
}

bool trace_require_watts(const struct trace *trace, GError **error)
{
	return trace->watts ||
	       fail(error, "%s: no column 'watts' with the measured power: name it with --target HEADER; there are: %s",
		    trace_file_of(trace, 0)->path, trace->headers);
}

static bool check_range(const struct trace *trace, const struct column *column, double low,
			double high, GError **error)
{
	for (size_t row = 0; row < trace->nr_rows; row++) {
		if (column->values[row] < low || column->values[row] > high)
			return trace_fail_at(trace, row, error, "%s is %g, and must be from %g to %g",
					     column->name, column->values[row], low, high);
	}
	return true;
}

/* A sliver of a window may measure anything, if the CPU was held up in it. */
static bool check_frequencies(const struct trace *trace, GError **error)
{
	for (size_t row = 0; trace->khz && row < trace->nr_rows; row++) {
		if (trace->khz[row] > 0 && trace->khz[row] < LEAST_KHZ && trace_share(trace, row) > 0.5)
			return trace_fail_at(trace, row, error, "freq_khz is %g, which looks like MHz or GHz",
					     trace->khz[row]);
	}
	return true;
}

static bool assign_roles(struct trace *trace, GError **error)
{
	const struct {
		const char *name;
		const double **values;
		double low, high;
	} reserved[] = {
		{ "time_s", &trace->time_s, -INFINITY, INFINITY },
		{ "freq_khz", &trace->khz, 0, KWATT_MAX_KHZ },
		{ "watts", &trace->watts, 0, KWATT_MAX_UW / 2e6 },
		{ "share", &trace->share, 0, 1.001 },
		{ TRACE_BUSY_COLUMN, &trace->busy_share, 0, 1.001 },
		{ TRACE_ISOLATED_COLUMN, &trace->isolated_pct, 0, 100 },
		{ TRACE_SLOTS_COLUMN, &trace->pmu_slots, 0, 1000 },
	};

	for_each_column(column, trace) {
		bool is_part = g_str_has_prefix(column->name, "watts_");
		size_t r = 0;

		while (r < G_N_ELEMENTS(reserved) && strcmp(column->name, reserved[r].name))
			r++;
		if (r < G_N_ELEMENTS(reserved)) {
			*reserved[r].values = column->values;
			if (!check_range(trace, column, reserved[r].low, reserved[r].high, error))
				return false;
		} else if (strcmp(column->name, "watts_estimate") && !g_hash_table_contains(trace->hidden, column->name)) {
			g_ptr_array_add(is_part ? trace->parts : trace->features, column);
		}
	}
	return true;
}

static bool check_window(const struct trace *trace, size_t window, GError **error)
{
	size_t first = trace->window_start[window];
	double shares[KWATT_MAX_COMPONENTS + 1] = {}, busy_shares[KWATT_MAX_COMPONENTS + 1] = {};

	for_each_row_of(row, trace, window) {
		guint32 component = trace_label(trace, LABEL_COMPONENT, row);

		if (component > KWATT_MAX_COMPONENTS)
			return trace_fail_at(trace, row, error, "more than %d components",
					     KWATT_MAX_COMPONENTS);
		if (trace->watts && fabs(trace->watts[row] - trace->watts[first]) > 0)
			return trace_fail_at(trace, row, error,
					     "the rows of one window have different watts");
		shares[component] += trace_time_share(trace, row);
		busy_shares[component] += trace_share(trace, row);
	}
	for_each_row_of(row, trace, window) {
		double sum = shares[trace_label(trace, LABEL_COMPONENT, row)];

		if (fabs(sum - 1) > 0.02)
			return trace_fail_at(trace, row, error,
					     "this window's shares add up to %g, not 1 (its rows must be adjacent, with one value in the window column)",
					     sum);
		sum = busy_shares[trace_label(trace, LABEL_COMPONENT, row)];
		if (sum > 1.02)
			return trace_fail_at(trace, row, error, "this window's busy shares add up to %g, over 1", sum);
	}
	return true;
}

/* Memory in use is the same in each row of a window. Every other feature is divided among the rows. */
bool trace_is_level(const char *name)
{
	return g_strv_contains((const char *[]){ "committed_bytes", "cached_bytes", "dirty_bytes", nullptr }, name);
}

bool trace_stays_when_idle(const char *name)
{
	g_autofree char *present = history_base_name(name);

	return trace_is_level(present) || !strcmp(present, "freq_khz");
}

/* Makes each row what the whole component would have done, had all of its load been in that P-state. */
static void rescale_to_busy_shares(struct trace *trace)
{
	for (guint f = 0; trace->busy_share && f < trace->features->len; f++) {
		struct column *column = trace->features->pdata[f];

		if (trace_is_level(column->name))
			continue;
		for (size_t row = 0; row < trace->nr_rows; row++) {
			if (trace->busy_share[row] > 0)
				column->values[row] *= trace_time_share(trace, row) / trace->busy_share[row];
		}
	}
}

int compare_doubles(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double usual_spacing_s(const struct trace *trace)
{
	size_t stride = trace->nr_windows / SPACING_SAMPLES + 1, count = 0;
	double steps[SPACING_SAMPLES];

	for (size_t window = 1; trace->time_s && window < trace->nr_windows; window += stride) {
		size_t row = trace->window_start[window];
		double step = trace->time_s[row] - trace->time_s[row - 1];

		if (step > 0 && trace_label(trace, LABEL_MACHINE, row) ==
				trace_label(trace, LABEL_MACHINE, row - 1))
			steps[count++] = step;
	}
	qsort(steps, count, sizeof(*steps), compare_doubles);
	return count ? steps[count / 2] : 0;
}

/* With no times, a window follows the one before unless the machine or the file changes. */
static void link_windows(struct trace *trace)
{
	trace->spacing_s = usual_spacing_s(trace);
	g_free(trace->continues);
	trace->continues = g_new0(bool, trace->nr_windows);
	for (size_t window = 1; window < trace->nr_windows; window++) {
		size_t row = trace->window_start[window];
		double step_s = trace->time_s ? trace->time_s[row] - trace->time_s[row - 1] : 0;

		trace->continues[window] = !(step_s < 0 || step_s > KWATT_GAP_WINDOWS * trace->spacing_s) &&
			trace_label(trace, LABEL_MACHINE, row) == trace_label(trace, LABEL_MACHINE, row - 1) &&
			trace_file_of(trace, row)->first_row != row;
	}
}

/* Works out all that follows from the columns, once rows have been added. */
bool trace_index(struct trace *trace, GError **error)
{
	trace->window_start[trace->nr_windows] = trace->nr_rows;
	g_ptr_array_set_size(trace->features, 0);
	g_ptr_array_set_size(trace->parts, 0);
	bool ok = assign_roles(trace, error);
	link_windows(trace);
	return ok;
}

/*
 * Reads the files one after another, matching their columns by name. "-" is
 * standard input. @reading may be NULL.
 */
struct trace *trace_read(char *const *paths, size_t nr_paths, const struct read_options *reading, GError **error)
{
	g_autoptr(Trace) trace = trace_new();

	trace->reading = reading ? *reading : (struct read_options){};
	for (size_t i = 0; i < nr_paths; i++) {
		g_auto(Csv) csv = {};

		if (!csv_open(&csv, paths[i], error) || !trace_append_file(trace, &csv, error))
			return nullptr;
	}
	if (!trace_index(trace, error) || !check_frequencies(trace, error))
		return nullptr;
	rescale_to_busy_shares(trace);
	if (!trace->share && !trace->busy_share && !trace->labels[LABEL_COMPONENT].of_row &&
	    trace->nr_windows == trace->nr_rows)
		return g_steal_pointer(&trace);
	for (size_t window = 0; window < trace->nr_windows; window++) {
		if (!check_window(trace, window, error))
			return nullptr;
	}
	return g_steal_pointer(&trace);
}
