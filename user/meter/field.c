// SPDX-License-Identifier: GPL-2.0-or-later
/* The watts in one line that a meter has printed: its only number, or some fields of CSV or JSON. */

#include <jansson.h>
#include <math.h>

#include "meter/field.h"
#include "trace/csv.h"

#define NUMBER "(?<![\\w.,])(-?(?:\\d+(?:[.,]\\d+)?|\\.\\d+)(?:e[-+]?\\d+)?)"

struct fields *fields_new(const char *names)
{
	struct fields *f = g_new0(struct fields, 1);

	f->names = names ? g_strsplit(names, ",", -1) : nullptr;
	f->with_unit = g_regex_new(NUMBER " *([mk]?)[Ww](?:atts?)?\\b", 0, 0, nullptr);
	f->alone = g_regex_new("^\\D*?" NUMBER " *$", 0, 0, nullptr);
	return f;
}

void fields_free(struct fields *f)
{
	g_strfreev(f->names);
	g_strfreev(f->header);
	g_regex_unref(f->with_unit);
	g_regex_unref(f->alone);
	g_free(f);
}

/* By the unit at the end of a name such as power_mw or "Power (kW)". */
static double scale_of(const char *name)
{
	if (g_regex_match_simple("[^a-z]mw\\W*$", name, G_REGEX_CASELESS, 0))
		return 1e-3;
	if (g_regex_match_simple("[^a-z]uw\\W*$", name, G_REGEX_CASELESS, 0))
		return 1e-6;
	return g_regex_match_simple("[^a-z]kw\\W*$", name, G_REGEX_CASELESS, 0) ? 1e3 : 1;
}

/* A number with W, mW or kW after it, or else the only number, times @scale. */
static bool parse_text(const struct fields *f, const char *text, double scale, double *watts, GError **error)
{
	g_autoptr(GMatchInfo) match = nullptr;

	if (!g_regex_match(f->with_unit, text, 0, &match)) {
		g_match_info_unref(match);
		if (!g_regex_match(f->alone, text, 0, &match))
			return fail(error, "'%.80s' is neither one number nor has one with W after it%s", text,
				    f->names ? "" : ": --meter-field picks a column or a key");
	}
	g_autofree char *digits = g_match_info_fetch(match, 1);
	g_autofree char *prefix = g_match_info_fetch(match, 2);
	if (csv_cut_number(&(struct text){ digits, digits + strlen(digits) }, ';', watts) == NUMBER_AMBIGUOUS)
		return fail(error, "in '%.80s' the comma could mark thousands or decimals", text);
	if (g_match_info_get_regex(match) == f->with_unit)
		scale = !prefix || !prefix[0] ? 1 : prefix[0] == 'm' ? 1e-3 : 1e3;
	*watts *= scale;
	return !g_match_info_next(match, nullptr) || fail(error, "'%.80s' has more than one number of watts", text);
}

/* @name has keys and indexes with dots between them. */
static bool parse_key(const struct fields *f, json_t *value, const char *name, double *watts, GError **error)
{
	g_auto(GStrv) keys = g_strsplit(name + (name[0] == '.'), ".", -1);

	for (char **key = keys; *key; key++)
		value = json_is_array(value) && g_ascii_isdigit(**key) ? json_array_get(value, g_ascii_strtoull(*key, nullptr, 10)) :
									 json_object_get(value, *key);
	if (json_is_string(value))
		return parse_text(f, json_string_value(value), scale_of(name), watts, error);
	*watts = json_number_value(value) * scale_of(name);
	return json_is_number(value) || fail(error, "its JSON has no number at '%s'", name);
}

/* Cells with no other separator have spaces between them. */
static GStrv split_cells(const char *line)
{
	g_autoptr(GStrvBuilder) cells = g_strv_builder_new();
	struct text rest = { line, line + strlen(line) };

	if (!strpbrk(line, ",;\t"))
		return g_regex_split_simple(" +", line + strspn(line, " "), 0, 0);
	for (char separator = csv_guess_separator(rest); csv_has_cell(rest);) {
		g_autofree char *cell = csv_cell_string(csv_cut_cell(&rest, separator));

		g_strv_builder_add(cells, g_strstrip(cell));
	}
	return g_strv_builder_end(cells);
}

/* From 1, or 0 if there is none. */
static guint64 find_column(char *const *header, const char *name)
{
	guint64 column;

	if (g_ascii_string_to_unsigned(name, 10, 1, G_MAXINT, &column, nullptr))
		return column;
	for (guint i = 0; header && header[i]; i++) {
		if (!g_ascii_strcasecmp(header[i], name))
			return i + 1;
	}
	return 0;
}

static bool parse_column(const struct fields *f, GStrv cells, const char *name, double *watts, GError **error)
{
	guint64 column = find_column(f->header, name);

	if (!column)
		return fail(error, "no header has named a column '%s': give its number, from 1", name);
	if (column > g_strv_length(cells))
		return fail(error, "a line has %u columns, and no column %s", g_strv_length(cells), name);
	return parse_text(f, cells[column - 1], f->header && column <= g_strv_length(f->header) ? scale_of(f->header[column - 1]) : 1,
			  watts, error);
}

/* NaN for a line with no reading, such as a title or a header. */
bool fields_parse(struct fields *f, const char *line, double *watts, GError **error)
{
	bool is_json = strchr("{[", line[strspn(line, " ")]) && f->names, ok = true;

	*watts = NAN;
	if (!f->names)
		return !strpbrk(line, G_CSET_DIGITS) || parse_text(f, line, 1, watts, error);
	g_auto(GStrv) cells = split_cells(line);
	if (!g_regex_match_simple("(^|[\\s,;:\"[])-?\\.?\\d", line, 0, 0) && !is_json) {
		g_strfreev(f->header);
		f->header = g_steal_pointer(&cells);
		return true;
	}
	if (!line[strspn(line, " ")])
		return true;
	json_auto_t *json = is_json ? json_loads(line, 0, nullptr) : nullptr;
	if (is_json && !json)
		return fail(error, "'%.80s' is not a whole JSON value on one line", line);
	*watts = 0;
	for (char **name = f->names; ok && *name; name++) {
		double own = NAN;

		ok = json ? parse_key(f, json, *name, &own, error) : parse_column(f, cells, *name, &own, error);
		*watts += own;
	}
	return ok;
}
