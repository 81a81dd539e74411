// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Filling a trace's columns from the ones that the last file spells another way,
 * or that the user has named. The originals stay, for a model that names them,
 * but are not trained on.
 */

#include <math.h>
#include <uapi/kwatt_image.h>

#include "trace/adopt.h"
#include "trace/heading.h"

constexpr double LEAST_CPU_KHZ = 1e5;

/* One half of NAME=HEADER. */
static char *part_of(const char *rename, bool header)
{
	g_auto(GStrv) pair = g_strsplit(rename, "=", 2);

	return trace_column_name(pair[header]);
}

/* The name that the user has given the column, or NULL. */
char *adopt_given_name(const struct trace *trace, const char *header)
{
	for (char *const *rename = trace->renames; rename && *rename; rename++) {
		g_autofree char *renamed = part_of(*rename, true);

		if (!strcmp(renamed, header))
			return part_of(*rename, false);
	}
	return nullptr;
}

bool adopt_may_be_time(const struct trace *trace, const char *header)
{
	g_autofree char *given = adopt_given_name(trace, header);

	return !g_strcmp0(given, "time_s") || !strcmp(heading_parse(given ?: header).name, "time_s");
}

void adopt_hide(struct trace *trace, const char *name)
{
	g_hash_table_add(trace->hidden, g_strdup(name));
}

static const struct trace_file *last_file(const struct trace *trace)
{
	return trace_file_of(trace, trace->nr_rows - 1);
}

/* In the last file. NaN if the column is absent or empty there. */
static double largest_value(const struct trace *trace, const struct column *column)
{
	double largest = NAN;

	for (size_t row = last_file(trace)->first_row; column && row < trace->nr_rows; row++)
		largest = fmax(largest, column->values[row]);
	return largest;
}

/* Runs that were joined start again now and then. */
static bool mostly_rises(const struct trace *trace, const struct column *column)
{
	size_t first = last_file(trace)->first_row, falls = 0;

	for (size_t row = first + 1; row < trace->nr_rows; row++)
		falls += column->values[row] < column->values[row - 1];
	return falls <= (trace->nr_rows - first) / 10;
}

static void copy_scaled(struct trace *trace, const struct column *from, const char *name, double scale)
{
	struct column *to = trace_add_column(trace, name);

	/* Dividing by 1000 rounds as the clean file's digits would, and multiplying by 0.001 does not. */
	for (size_t row = last_file(trace)->first_row; row < trace->nr_rows; row++)
		to->values[row] = scale < 1 ? from->values[row] / rint(1 / scale) : from->values[row] * scale;
	if (to != from)
		adopt_hide(trace, from->name);
}

static bool adopt_given(struct trace *trace, const char *rename, GHashTable *headers, GError **error)
{
	g_autofree char *given = part_of(rename, false);
	g_autofree char *header = part_of(rename, true);
	const struct column *column = trace_column(trace, header);
	struct heading heading = heading_parse(given);
	const char *name = heading.name[0] ? heading.name : given;
	double largest = largest_value(trace, column);
	double scale = (heading.name[0] ? heading.scale : 0) ?: heading_scale_to(header, name);

	if (!g_hash_table_contains(headers, header))
		return fail(error, "%s: no column '%s' to take for %s", last_file(trace)->path, header, name);
	if (trace_find_label(given) >= 0)
		return true;
	if (isnan(largest))
		return fail(error, "%s: the column '%s' has no %s", last_file(trace)->path, header,
			    strcmp(name, "time_s") ? "numbers" : "seconds or dates like 2024-05-31 14:00:00");
	copy_scaled(trace, column, name, scale ?: heading_guess_scale(name, largest));
	g_hash_table_add(headers, g_strdup(name));
	return true;
}

/* A header may use our words for something else, such as the time spent or the mains' frequency. */
static bool is_plausible(const struct trace *trace, const struct column *column, const char *name, double largest)
{
	if (!strcmp(name, "time_s"))
		return mostly_rises(trace, column);
	return strcmp(name, "freq_khz") || (largest >= LEAST_CPU_KHZ && largest <= KWATT_MAX_KHZ);
}

static bool check_times(const struct trace *trace, const struct column *column, double largest, GError **error)
{
	size_t row = last_file(trace)->first_row;

	return heading_check_times(column->values[row], (largest - column->values[row]) / (trace->nr_rows - row), error) ||
	       fail_in(error, "%s:%u: ", last_file(trace)->path, trace->line[row]);
}

/* @sources says which column each name has been filled from. */
static bool adopt_spelt(struct trace *trace, const struct column *column, GHashTable *headers,
			GHashTable *sources, GError **error)
{
	struct heading heading = heading_parse(column->name);
	double largest = heading.name[0] ? largest_value(trace, column) : NAN;
	double scale = heading.scale ?: heading_guess_scale(heading.name, largest);
	const char *rival = g_hash_table_lookup(sources, heading.name);
	bool is_time = !strcmp(heading.name, "time_s");

	if (isnan(largest) || !is_plausible(trace, column, heading.name, largest * scale))
		return true;
	if (is_time)
		adopt_hide(trace, column->name);
	/* Two clocks tell the same order and spacing. */
	if (g_hash_table_contains(headers, heading.name) || (rival && is_time))
		return true;
	if (is_time && !heading.scale && !check_times(trace, column, largest, error))
		return false;
	if (rival)
		return fail(error, "%s: both '%s' and '%s' could be %s: choose with --column %s=HEADER",
			    last_file(trace)->path, rival, column->name, heading.name, heading.name);
	if (!heading.scale && !strcmp(heading.name, "watts"))
		g_ptr_array_add(trace->notes, g_strdup_printf("%s: '%s' has no unit, and is taken for watts",
							      last_file(trace)->path, column->name));
	g_hash_table_insert(sources, g_strdup(heading.name), column->name);
	copy_scaled(trace, column, heading.name, scale);
	return true;
}

/* @headers is the set of the last file's column names, and gains the given ones. */
bool adopt_columns(struct trace *trace, GHashTable *headers, GError **error)
{
	g_autoptr(GHashTable) sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);

	for (char *const *rename = trace->renames; rename && *rename; rename++) {
		if (!adopt_given(trace, *rename, headers, error))
			return false;
	}
	for (guint i = 0, count = trace->columns->len; i < count; i++) {
		const struct column *column = trace->columns->pdata[i];
		g_autofree char *given = adopt_given_name(trace, column->name);

		if (!given && !adopt_spelt(trace, column, headers, sources, error))
			return false;
	}
	return true;
}
