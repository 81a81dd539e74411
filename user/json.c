// SPDX-License-Identifier: GPL-2.0-or-later
/* JSON for people: whatever is short stays on one line, which jansson's indenting does not do. */

#include <glib.h>
#include <math.h>

#include "json.h"

constexpr int LINE_BYTES = 120;
#define FLAGS		(JSON_ENCODE_ANY | JSON_REAL_PRECISION(10))

/* Whole numbers without a point, and null for NaN. */
json_t *json_number(double value)
{
	if (!isfinite(value))
		return json_null();
	return value == rint(value) && fabs(value) < 1e15 ? json_integer(value) : json_real(value);
}

/* A measurement: always with a point, and null if there is none. */
json_t *json_figure(double value)
{
	return isfinite(value) ? json_real(round(value * 1e6) / 1e6) : json_null();
}

static int append_text(const char *text, size_t bytes, void *out)
{
	g_string_append_len(out, text, bytes);
	return 0;
}

static int append_if_short(const char *text, size_t bytes, void *line)
{
	append_text(text, bytes, line);
	return ((GString *)line)->len > LINE_BYTES ? -1 : 0;
}

/* A list with a number second is a row of them, or a tree, and reads best unbroken. */
static gboolean is_row(json_t *json)
{
	return json_is_number(json_array_get(json, 1));
}

static void append_json(GString *out, json_t *json, int depth);

static void append_member(GString *out, const char *key, json_t *value, int depth, gboolean first)
{
	g_string_append_printf(out, "%s\n%*s", first ? "" : ",", 2 * depth, "");
	if (key) {
		json_t *name = json_string(key);

		json_dump_callback(name, append_text, out, FLAGS);
		json_decref(name);
		g_string_append(out, ": ");
	}
	append_json(out, value, depth);
}

static void append_json(GString *out, json_t *json, int depth)
{
	g_autoptr(GString) line = g_string_new(nullptr);
	gboolean is_object = json_is_object(json);
	const char *key;
	json_t *value;
	size_t i = 0;

	if ((!is_object && !json_is_array(json)) || is_row(json) ||
	    (depth && !json_dump_callback(json, append_if_short, line, FLAGS))) {
		json_dump_callback(json, append_text, out, FLAGS);
		return;
	}
	g_string_append_c(out, is_object ? '{' : '[');
	json_object_foreach(json, key, value)
		append_member(out, key, value, depth + 1, !i++);
	json_array_foreach(json, i, value)
		append_member(out, nullptr, value, depth + 1, !i);
	g_string_append_printf(out, "\n%*s%c", 2 * depth, "", is_object ? '}' : ']');
}

/* Takes over @json. */
char *json_to_text(json_t *json)
{
	GString *out = g_string_new(nullptr);

	append_json(out, json, 0);
	json_decref(json);
	return g_string_free(g_string_append_c(out, '\n'), FALSE);
}
