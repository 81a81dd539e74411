// SPDX-License-Identifier: GPL-2.0-or-later
/* Choosing the columns and windows that training can use. */

#include <math.h>

#include "fit/dataset.h"
#include "fit/screen.h"
#include "kernel/events.h"
#include "trace/heading.h"
#include "trace/history.h"

constexpr int FEWEST_WINDOWS = 3;
/* A column with more gaps than this share is dropped, to keep the rows. */
constexpr double MOST_MISSING = 0.2;
constexpr double SAME_RATIO = 0.03;
/* A machine is idle if it stays under this utilisation, and its power varies by less than this share. */
constexpr int IDLE_PCT = 5;
constexpr double IDLE_DEVIATION = 0.1;

/* The rows that have watts and some feature. Logs that were joined need not have started and ended together. */
static GArray *overlap_of(const struct dataset *dataset)
{
	GArray *rows = g_array_new(false, false, sizeof(guint32));

	for (guint32 row = 0; row < dataset->trace->nr_rows; row++) {
		guint f = 0;

		while (f < dataset->features->len && isnan(((struct column *)dataset->features->pdata[f])->values[row]))
			f++;
		if (f < dataset->features->len && !isnan(dataset->trace->watts[row]))
			g_array_append_val(rows, row);
	}
	return rows;
}

/* In @rows, or with NULL in the first @count. */
static size_t count_missing(const double *values, const guint32 *rows, size_t count)
{
	size_t missing = 0;

	for (size_t i = 0; i < count; i++)
		missing += isnan(values[rows ? rows[i] : i]) ? 1 : 0;
	return missing;
}

/* A current at a steady voltage, or the same reading in another unit, whatever it is called. */
static bool is_multiple_of_watts(const struct trace *trace, const struct column *column)
{
	double low = INFINITY, high = 0, least = INFINITY, most = 0;

	for (size_t row = 0; row < trace->nr_rows && !(high > (1 + SAME_RATIO) * low); row++) {
		low = fmin(low, trace->watts[row] > 0 ? fabs(column->values[row]) / trace->watts[row] : NAN);
		high = fmax(high, trace->watts[row] > 0 ? fabs(column->values[row]) / trace->watts[row] : NAN);
		least = fmin(least, trace->watts[row]);
		most = fmax(most, trace->watts[row]);
	}
	return low > 0 && high <= (1 + SAME_RATIO) * low && most > (1 + 10 * SAME_RATIO) * least && trace->features->len > 1;
}

static bool choose_named(struct dataset *dataset, char *const *names, GError **error)
{
	if (!*names)
		return fail(error, "the list of features is empty");
	for (; *names; names++) {
		g_autofree char *name = history_free_name(*names);
		struct column *column = trace_column(dataset->trace, name);

		if (column && column->values == dataset->trace->khz)
			continue;
		if (!g_ptr_array_find(dataset->trace->features, column, nullptr)) {
			g_autofree char *choices = trace_list_names(dataset->trace->features, true);

			return fail(error, "%s: no feature '%s'; there are: %s", trace_file_of(dataset->trace, 0)->path, name, choices);
		}
		if (!g_ptr_array_find(dataset->features, column, nullptr))
			g_ptr_array_add(dataset->features, column);
	}
	return true;
}

static void choose_all(struct dataset *dataset)
{
	g_autoptr(GString) telling = g_string_new(nullptr);

	for (guint i = 0; i < dataset->trace->features->len; i++) {
		struct column *column = dataset->trace->features->pdata[i];

		if (heading_gives_away_watts(column->name) || (!event_is_known(column->name) && is_multiple_of_watts(dataset->trace, column)))
			g_string_append_printf(telling, "%s%s", telling->len ? ", " : "", column->name);
		else
			g_ptr_array_add(dataset->features, column);
	}
	if (telling->len)
		add_note(dataset->notes, "left out what would give away the answer, or only counts the rows (--features can name it): %s", telling->str);
}

/* Collects in @gappy the chosen columns that lack a value somewhere. */
static bool choose_features(struct dataset *dataset, char *const *names, GPtrArray *gappy,
			    GError **error)
{
	const struct trace *trace = dataset->trace;

	if (names && !choose_named(dataset, names, error))
		return false;
	if (!names)
		choose_all(dataset);

	g_autoptr(GArray) overlap = overlap_of(dataset);
	for (guint i = 0; i < dataset->features->len; i++) {
		struct column *column = dataset->features->pdata[i];
		size_t missing = count_missing(column->values, nullptr, trace->nr_rows);

		if (!names && missing && count_missing(column->values, (guint32 *)overlap->data, overlap->len) > MOST_MISSING * overlap->len) {
			add_note(dataset->notes, "left out %s, which is missing from %zu of %zu rows", column->name, missing, trace->nr_rows);
			g_ptr_array_remove_index(dataset->features, i--);
		} else if (missing) {
			g_ptr_array_add(gappy, column->values);
		}
	}
	for (guint i = 0; i < trace->parts->len; i++)
		g_ptr_array_add(gappy, ((struct column *)trace->parts->pdata[i])->values);
	return true;
}

/* A meter that reads zero has dropped out. */
static bool is_complete(const struct trace *trace, size_t window, const GPtrArray *gappy)
{
	guint32 domains = 0;

	for_each_row_of(row, trace, window) {
		if (!(trace->watts[row] > 0) || (trace->khz && isnan(trace->khz[row])))
			return false;
		for (guint i = 0; i < gappy->len; i++) {
			if (isnan(((const double *)gappy->pdata[i])[row]))
				return false;
		}
		domains |= 1 << trace_domain(trace, row);
	}
	return domains == (1U << trace_nr_domains(trace)) - 1;
}

/* The name of a column that keeps this window out. */
static const char *lacking_column(const struct trace *trace, size_t window, const GPtrArray *gappy)
{
	for_each_row_of(row, trace, window) {
		for (guint i = 0; i < trace->columns->len; i++) {
			const struct column *column = trace->columns->pdata[i];

			if (isnan(column->values[row]) &&
			    (column->values == trace->khz || g_ptr_array_find((GPtrArray *)gappy, column->values, nullptr)))
				return column->name;
		}
	}
	return window_watts(trace, window) > 0 ? "a component" : "watts";
}

/* Parts that overlap, such as a package and its cores, would be counted twice. */
static void check_parts(struct dataset *dataset)
{
	const struct trace *trace = dataset->trace;
	double whole = 0, parts = 0;

	for (size_t i = 0; trace->parts->len && i < dataset->all.count; i++) {
		size_t row = trace->window_start[dataset->all.windows[i]];

		whole += trace->watts[row];
		for (guint p = 0; p < trace->parts->len; p++)
			parts += ((struct column *)trace->parts->pdata[p])->values[row];
	}
	dataset->has_parts = trace->parts->len && trace->parts->len < KWATT_MAX_COMPONENTS &&
			     trace_nr_domains(trace) == 1 && parts <= 1.01 * whole;
	if (parts > 1.01 * whole)
		add_note(dataset->notes, "left out the watts_* columns, which add up to more than watts");
}

/* @workload is a label's number, or -1 for all. */
static void choose_windows(struct dataset *dataset, const GPtrArray *gappy, gint64 workload)
{
	const struct trace *trace = dataset->trace;
	size_t first_skipped = 0, skipped = 0;

	dataset->all.windows = g_new(guint32, trace->nr_windows);
	for (size_t window = 0; window < trace->nr_windows; window++) {
		if (workload >= 0 && window_label(trace, LABEL_WORKLOAD, window) != workload)
			continue;
		if (is_complete(trace, window, gappy))
			dataset->all.windows[dataset->all.count++] = window;
		else if (!skipped++)
			first_skipped = window;
	}
	if (skipped)
		add_note(dataset->notes, "left out %zu of %zu windows that lack a value or read 0 W; the first, at %s:%u, lacks %s",
			 skipped, trace->nr_windows,
			 trace_file_of(trace, trace->window_start[first_skipped])->path,
			 trace->line[trace->window_start[first_skipped]],
			 lacking_column(trace, first_skipped, gappy));
}

static bool find_workload(const struct trace *trace, const char *spelling, gint64 *id, GError **error)
{
	g_autofree char *name = trace_label_name(spelling);

	*id = GPOINTER_TO_UINT(g_hash_table_lookup(trace->labels[LABEL_WORKLOAD].ids, name));
	g_autofree char *choices = trace_list_names(trace->labels[LABEL_WORKLOAD].names, false);
	return *id || fail(error, "%s: no row has the workload '%s'; there are: %s", trace_file_of(trace, 0)->path, name, choices);
}

/* @feature_names ends in NULL. It and @workload may be NULL, for all. */
struct dataset *dataset_new(const struct trace *trace, char *const *feature_names, const char *workload,
			    GError **error)
{
	g_autoptr(Dataset) dataset = g_new0(struct dataset, 1);
	g_autoptr(GPtrArray) gappy = g_ptr_array_new();
	const char *path = trace_file_of(trace, 0)->path;
	gint64 workload_id = -1;

	dataset->trace = trace;
	dataset->features = g_ptr_array_new();
	dataset->notes = g_ptr_array_new_with_free_func(g_free);
	if (!trace_require_watts(trace, error) || !choose_features(dataset, feature_names, gappy, error) ||
	    (workload && !find_workload(trace, workload, &workload_id, error)))
		return nullptr;
	choose_windows(dataset, gappy, workload_id);
	if (dataset->all.count >= FEWEST_WINDOWS) {
		screen_readings(dataset);
		if (!screen_rising_columns(dataset, feature_names, error))
			return nullptr;
	}
	check_parts(dataset);

	if (!dataset->features->len && !trace->khz)
		fail(error, "%s: no column of numbers to estimate watts from", path);
	else if (dataset->all.count < FEWEST_WINDOWS)
		fail(error, "%s: only %zu windows have watts and every feature, and it takes %d", path,
		     dataset->all.count, FEWEST_WINDOWS);
	else
		return g_steal_pointer(&dataset);
	return nullptr;
}

/* The busy share of the CPUs, by whichever columns tell it, or NaN. */
static double most_busy_pct(const struct dataset *dataset)
{
	const struct trace *trace = dataset->trace;
	const struct column *busy = trace_column(trace, "cpu_util_pct") ?: trace_column(trace, "cpu_user_pct");
	double most = NAN;

	for (size_t i = 0; busy && i < dataset->all.count; i++) {
		for_each_row_of(row, trace, dataset->all.windows[i])
			most = fmax(most, busy->values[row]);
	}
	return most;
}

static bool any_input_varies(const struct dataset *dataset)
{
	const struct trace *trace = dataset->trace;

	for (guint f = 0; f < dataset->features->len + !!trace->khz; f++) {
		const double *values = f < dataset->features->len ? ((struct column *)dataset->features->pdata[f])->values : trace->khz;

		for (size_t i = 1; i < dataset->all.count; i++) {
			if (values[trace->window_start[dataset->all.windows[i]]] != values[trace->window_start[dataset->all.windows[0]]])
				return true;
		}
	}
	return false;
}

/* A model of an idle machine would report idle power under any load, and with a small error. */
bool dataset_require_load(const struct dataset *dataset, GError **error)
{
	double busy_pct = most_busy_pct(dataset), sum = 0, squares = 0, mean, deviation;

	for (size_t i = 0; i < dataset->all.count; i++) {
		sum += window_watts(dataset->trace, dataset->all.windows[i]);
		squares += pow(window_watts(dataset->trace, dataset->all.windows[i]), 2);
	}
	mean = sum / dataset->all.count;
	deviation = sqrt(fmax(squares / dataset->all.count - mean * mean, 0));
	if (deviation < 1e-6 * mean && !(busy_pct < IDLE_PCT))
		return fail(error, "%s: the meter is stuck at %g W throughout. Check it and record again, or use --force",
			    trace_file_of(dataset->trace, 0)->path, mean);
	if (!any_input_varies(dataset) && !(busy_pct < IDLE_PCT))
		return fail(error, "%s: no counter varies, so nothing explains the watts. Record again, or use --force", trace_file_of(dataset->trace, 0)->path);
	return !(busy_pct < IDLE_PCT) || deviation > IDLE_DEVIATION * mean ||
	       fail(error, "%s: no range of load: the CPUs are never over %.2g%% busy, and power stays at %.4g +- %.2g W. Record the machine at work too, or use --force",
		    trace_file_of(dataset->trace, 0)->path, busy_pct, mean, deviation);
}

void dataset_free(struct dataset *dataset)
{
	g_ptr_array_unref(dataset->features);
	g_ptr_array_unref(dataset->notes);
	g_free(dataset->all.windows);
	g_free(dataset);
}

/* A sample for each window, with its rows' mean rates. The frequency, if any, is a last feature. */
struct samples *window_samples(const struct dataset *dataset, struct window_set set)
{
	const struct trace *trace = dataset->trace;
	guint count = dataset->features->len + !!trace->khz;
	g_autofree const double **columns = g_new(const double *, count + 1);
	g_autofree guint32 *first_rows = g_new(guint32, set.count);
	struct samples rows = { .count = trace->nr_rows, .nr_features = count, .x = columns, .y = trace->watts }, *samples;

	for (guint f = 0; f < count; f++)
		columns[f] = f < dataset->features->len ?
			     ((struct column *)dataset->features->pdata[f])->values : trace->khz;
	for (size_t i = 0; i < set.count; i++)
		first_rows[i] = trace->window_start[set.windows[i]];
	samples = samples_pick(&rows, first_rows, set.count, nullptr, count);

	for (guint f = 0; samples->storage && trace->nr_windows < trace->nr_rows && f < count; f++) {
		for (size_t i = 0; i < set.count; i++) {
			samples->storage[f * set.count + i] = 0;
			for_each_row_of(row, trace, set.windows[i])
				samples->storage[f * set.count + i] += trace_share(trace, row) * columns[f][row];
		}
	}
	return samples;
}

/* The row with the largest share. */
size_t window_main_row(const struct trace *trace, size_t window)
{
	size_t main = trace->window_start[window];

	for_each_row_of(row, trace, window)
		main = trace_share(trace, row) > trace_share(trace, main) ? row : main;
	return main;
}

/* Up to @most of @set, evenly spaced. The caller frees the list. */
struct window_set spread_windows(struct window_set set, size_t most)
{
	struct window_set some = { g_new(guint32, most), MIN(set.count, most) };

	for (size_t i = 0; i < some.count; i++)
		some.windows[i] = set.windows[i * set.count / some.count];
	return some;
}
