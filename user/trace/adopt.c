// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Filling a trace's columns from the ones that the last file spells another way,
 * or that the user has named. The originals stay, for a model that names them,
 * but are not trained on.
 */

#include <math.h>
#include <uapi/kwatt_image.h>

#include "trace/adopt.h"

constexpr double LEAST_CPU_KHZ = 1e5;
/* Headers that would be misread as watts. Energy with no unit could be in joules or in watt-hours. */
#define NOT_POWER	".*([(\\[]([mk]?(a|v|va|var|ah)|%|db[mw]|hp|btu.*|°?c|[kmg]?hz)[)\\]]|_m[av]|_[mk]?va|energy)"
#define COMPOUND_UNIT	".*(w(att)?[^a-z0-9]+h(ours?|rs?)?|j/s)[)\\]]?"

/* One half of NAME=HEADER. */
static char *part_of(const char *rename, bool header)
{
	g_auto(GStrv) pair = g_strsplit(rename, "=", 2);

	return trace_column_name(pair[header]);
}

/* The name that the user has given the column, or NULL. */
static char *given_name(const struct trace *trace, const char *header)
{
	for (char *const *rename = trace->reading.renames; rename && *rename; rename++) {
		g_autofree char *renamed = part_of(*rename, true);

		if (!strcmp(renamed, header))
			return part_of(*rename, false);
	}
	return nullptr;
}

/* What the column will be taken for. */
struct heading adopt_heading(const struct trace *trace, const char *header)
{
	g_autofree char *given = given_name(trace, header);
	struct heading heading = heading_parse(given ?: header);

	if (!heading.name[0])
		g_strlcpy(heading.name, given ?: header, sizeof(heading.name));
	return heading;
}

static const struct trace_file *last_file(const struct trace *trace)
{
	return trace_file_of(trace, trace->nr_rows - 1);
}

struct extent {
	double least, largest;	/* NaN if the column is absent or empty */
	size_t count, falls;
};

/* In the last file. */
static struct extent extent_of(const struct trace *trace, const struct column *column)
{
	struct extent e = { NAN, NAN, 0, 0 };

	for (size_t row = last_file(trace)->first_row; column && row < trace->nr_rows; row++, e.count++) {
		e.least = fmin(e.least, column->values[row]);
		e.largest = fmax(e.largest, column->values[row]);
		e.falls += e.count && column->values[row] < column->values[row - 1];
	}
	return e;
}

/* The last file's values. With @adds they go on top of what is there. */
static double *copy_scaled(struct trace *trace, const struct column *from, const char *name, double scale, bool adds)
{
	struct column *to = trace_add_column(trace, name);

	/* Dividing by 1000 rounds as the clean file's digits would, and multiplying by 0.001 does not. */
	for (size_t row = last_file(trace)->first_row; row < trace->nr_rows; row++)
		to->values[row] = (adds ? to->values[row] : 0) + (scale < 1 ? from->values[row] / rint(1 / scale) : from->values[row] * scale);
	if (to != from)
		g_hash_table_add(trace->hidden, g_strdup(from->name));
	return to->values + last_file(trace)->first_row;
}

/* Makes each count a rate over the time since the row before. The first is taken to be as long as the second, and a total that falls has restarted. */
void adopt_rates(double *values, const double *time_s, size_t count, bool from_totals)
{
	for (size_t row = count; row--;) {
		double seconds = row ? time_s[row] - time_s[row - 1] : count > 1 && !from_totals ? time_s[1] - time_s[0] : NAN;
		double growth = values[row] - (from_totals && row ? values[row - 1] : 0);

		values[row] = seconds > 0 && growth >= 0 ? growth / seconds : NAN;
	}
}

static bool joules_to_watts(struct trace *trace, double *values, GError **error)
{
	const struct column *time = trace_column(trace, "time_s");
	struct extent e = extent_of(trace, trace_column(trace, "watts"));
	/* A total falls only when it wraps, and the energy of each row about half the time. */
	bool are_totals = e.falls <= e.count / 8 && e.largest > e.least;

	if (isnan(extent_of(trace, time).least) || extent_of(trace, time).falls > e.count / 10)
		return fail(error, "%s: energy makes watts only beside a column of rising times", last_file(trace)->path);
	adopt_rates(values, time->values + last_file(trace)->first_row, e.count, are_totals);
	add_note(trace->notes, "%s: the energy is taken for %s, and made watts", last_file(trace)->path, are_totals ? "a running total" : "that of each row");
	return true;
}

/* HEADER may be several with '+' between, for their sum. */
static bool adopt_given(struct trace *trace, const char *rename, GHashTable *headers, GError **error)
{
	g_autofree char *given = part_of(rename, false), *whole = part_of(rename, true);
	g_auto(GStrv) parts = g_regex_split_simple(g_hash_table_contains(headers, whole) ? "(?!)" : "_*\\+_*", whole, 0, 0);
	struct heading heading = heading_parse(given);
	const char *name = heading.name[0] ? heading.name : given, *path = last_file(trace)->path;
	double *values = nullptr, to_joules = 0;

	for (char **header = parts; *header; header++) {
		const struct column *column = trace_column(trace, *header);
		double largest = extent_of(trace, column).largest, scale = (heading.name[0] ? heading.scale : 0) ?: heading_scale_to(*header, name);

		if (!g_hash_table_contains(headers, *header))
			return trace->reading.is_log || fail(error, "%s: no column '%s' to take for %s; there are: %s", path, *header, name, trace->headers);
		if (trace_find_label(given) >= 0)
			return true;
		if (isnan(largest))
			return fail(error, "%s: the column '%s' has no %s", path, *header, strcmp(name, "time_s") ? "numbers" : "seconds or dates like 2024-05-31 14:00:00");
		to_joules = heading.scale || strcmp(name, "watts") ? 0 : heading_scale_to(*header, "joules");
		if (!strcmp(name, "watts") && !heading.scale && ((scale && to_joules) || matches(scale || to_joules ? COMPOUND_UNIT : NOT_POWER, *header)))
			return fail(error, "%s: the unit of '%s' is not one of power or energy: put just one in its header, as in (W), (J) or (Wh)", path, *header);
		values = copy_scaled(trace, column, name, scale ?: to_joules ?: heading_guess_scale(name, largest), header > parts);
	}
	g_hash_table_add(headers, g_strdup(name));
	trace->nr_renamed++;
	return !to_joules || joules_to_watts(trace, values, error);
}

/* A header may use our words for something else, such as the time spent or the mains' frequency. A log's times may be in any order. */
static bool is_plausible(const struct trace *trace, struct heading heading, struct extent e, double scale)
{
	if (!strcmp(heading.name, "time_s"))
		return e.falls <= e.count / 10 || e.least * scale > DATED_S || (trace->reading.is_log && !heading.is_loose);
	if (!strcmp(heading.name, "freq_khz"))
		return e.largest * scale >= LEAST_CPU_KHZ && e.largest * scale <= KWATT_MAX_KHZ && (!heading.is_loose || e.least < e.largest);
	return !heading.is_loose || strcmp(heading.name, "cpu_util_pct") || e.largest <= 100;
}

/* @sources says which column each name has been filled from. */
static bool adopt_spelt(struct trace *trace, const struct column *column, struct heading heading, GHashTable *headers, GHashTable *sources, GError **error)
{
	struct extent e = extent_of(trace, column);
	double scale = heading.scale ?: heading_guess_scale(heading.name, e.largest), step = (e.largest - e.least) / e.count;
	const char *rival = g_hash_table_lookup(sources, heading.name), *path = last_file(trace)->path;
	bool is_time = !strcmp(heading.name, "time_s");

	if (isnan(e.largest) || !is_plausible(trace, heading, e, scale))
		return true;
	if (is_time)
		g_hash_table_add(trace->hidden, g_strdup(column->name));
	/* Two clocks tell the same order and spacing. */
	if (g_hash_table_contains(headers, heading.name) || (rival && (is_time || heading.is_loose)))
		return true;
	/* As a spreadsheet's day numbers these are in this century, and as seconds they are very close together. */
	if (is_time && !heading.scale && e.least > 36525 && e.least < 73051 && step > 0 && step < 0.01)
		return trace_fail_at(trace, last_file(trace)->first_row, error,
				     "times such as %.11g could be a spreadsheet's day numbers: save them as dates, or put the unit in the header, as in Time (days) or Time (s)", e.least);
	if (is_time && !heading.scale && e.least > 19900101000000 && e.largest < 21000101000000)
		return trace_fail_at(trace, last_file(trace)->first_row, error,
				     "times such as %.0f could be dates with no separators: write them as 2024-05-31 14:00:00, or put the unit in the header", e.least);
	if (rival)
		return fail(error, "%s: both '%s' and '%s' could be %s: choose with %s%s", path, rival, column->name, heading.name,
			    trace->reading.is_log ? "--target or --fields" : "--column NAME=HEADER", strcmp(heading.name, "watts") ? "" : ", or sum them as 'A+B'");
	if (!heading.scale && !is_time && strcmp(heading.name, "freq_khz"))
		add_note(trace->notes, "%s: '%s' has no unit, and is taken for %s%s", path, column->name, scale == 100 ? "a fraction, for " : "", heading.name);
	g_hash_table_insert(sources, g_strdup(heading.name), column->name);
	copy_scaled(trace, column, heading.name, scale, false);
	return true;
}

/* @headers is the set of the last file's column names, and gains the given ones. Times go first, since energy needs them. */
bool adopt_columns(struct trace *trace, GHashTable *headers, GError **error)
{
	g_autoptr(GHashTable) sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
	guint count = trace->columns->len;
	g_autofree struct heading *headings = g_new(struct heading, count + 1);

	for (guint i = 0; i < count; i++) {
		const char *name = ((struct column *)trace->columns->pdata[i])->name;
		g_autofree char *given = given_name(trace, name);

		headings[i] = given ? (struct heading){} : heading_parse(name);
	}
	for (int pass = 0; pass < 4; pass++) {
		bool times = pass < 2, loose = pass % 2;

		for (char *const *rename = trace->reading.renames; !loose && rename && *rename; rename++) {
			if (g_str_has_prefix(*rename, "time") == times && !adopt_given(trace, *rename, headers, error))
				return false;
		}
		for (guint i = 0; i < count; i++) {
			struct heading h = headings[i];

			if (h.name[0] && h.is_loose == loose && !strcmp(h.name, "time_s") == times && trace_find_label(h.name) < 0 &&
			    !adopt_spelt(trace, trace->columns->pdata[i], h, headers, sources, error))
				return false;
		}
	}
	return true;
}
