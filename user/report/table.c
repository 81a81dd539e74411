// SPDX-License-Identifier: GPL-2.0-or-later
/* Tables for a terminal and for a page. */

#include <math.h>

#include "report/table.h"

constexpr int MAX_COLUMNS = 16;

/* Names come from users' files, and must not steer the terminal. Works in place. */
char *printable(char *text)
{
	for (char *c = text; *c; c++) {
		if (g_ascii_iscntrl(*c) && *c != '\n')
			*c = '?';
	}
	return text;
}

static char *cell_text(json_t *value, int decimals)
{
	double number = json_number_value(value);

	if (json_is_string(value))
		return g_strdelimit(printable(g_strdup(json_string_value(value))), "\n", ' ');
	if (json_is_boolean(value))
		return g_strdup(json_is_true(value) ? "yes" : "no");
	if (json_is_real(value))
		return g_strdup_printf("%.*f", decimals, fabs(number) < 0.5 * pow(10, -decimals) ? 0 : number);
	return json_is_integer(value) ? g_strdup_printf("%.0f", number) : g_strdup("-");
}

/* A @row of NULL is the header. */
static char *text_at(json_t *row, const char *key)
{
	return row ? cell_text(json_object_get(row, key), 2 + g_str_has_suffix(key, "_watts")) : g_strdup(key);
}

static void print_row(json_t *first, json_t *row, const long *widths)
{
	g_autoptr(GString) line = g_string_new(nullptr);
	const char *key;
	json_t *value;

	json_object_foreach(first, key, value) {
		g_autofree char *text = text_at(row, key);
		int padding = *widths++ - g_utf8_strlen(text, -1);

		if (json_is_string(value))
			g_string_append_printf(line, "%s%*s  ", text, padding, "");
		else
			g_string_append_printf(line, "%*s%s  ", padding, "", text);
	}
	puts(g_strchomp(line->str));
}

void table_print(json_t *rows)
{
	json_t *first = json_array_get(rows, 0), *value;
	size_t count = json_array_size(rows), column = 0;
	long widths[MAX_COLUMNS] = {};
	const char *key;

	json_object_foreach(first, key, value) {
		for (size_t i = 0; i <= count; i++) {
			g_autofree char *text = text_at(json_array_get(rows, i), key);

			widths[column] = MAX(widths[column], g_utf8_strlen(text, -1));
		}
		column++;
	}
	for (size_t i = 0; count && i <= count; i++)
		print_row(first, i ? json_array_get(rows, i - 1) : nullptr, widths);
	if (count)
		putchar('\n');
}

void table_append_html(GString *page, json_t *rows)
{
	json_t *first = json_array_get(rows, 0), *value;
	const char *key;

	if (!first)
		return;
	g_string_append(page, "<table>\n");
	for (size_t i = 0; i <= json_array_size(rows); i++) {
		g_string_append(page, "<tr>");
		json_object_foreach(first, key, value) {
			g_autofree char *text = text_at(i ? json_array_get(rows, i - 1) : nullptr, key);
			g_autofree char *cell = g_markup_printf_escaped("<%s class=\"%s\">%s", i ? "td" : "th",
									json_is_string(value) ? "text" : "number",
									text);

			g_string_append(page, cell);
		}
		g_string_append_c(page, '\n');
	}
	g_string_append(page, "</table>\n");
}

/* Returns @row. */
json_t *table_add_metrics(json_t *row, const struct metrics *m)
{
	json_object_update_new(row, json_pack("{s:I s:o s:o s:o s:o s:o s:o}", "windows", (json_int_t)m->count,
					      "mape_pct", json_figure(m->mape_pct),
					      "median_pct", json_figure(m->median_pct),
					      "p90_pct", json_figure(m->p90_pct),
					      "rmse_watts", json_figure(m->rmse_watts),
					      "dre_pct", json_figure(m->dre_pct),
					      "energy_pct", json_figure(m->energy_pct)));
	return row;
}

json_t *table_of_slices(const GArray *slices, const char *key)
{
	json_t *rows = json_array();

	for_each_item(slice, slice, slices)
		json_array_append_new(rows, table_add_metrics(json_pack("{s:s}", key, slice->name),
							      &slice->metrics));
	return rows;
}
