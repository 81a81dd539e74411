// SPDX-License-Identifier: GPL-2.0-or-later
/* Plots as inline SVG, drawn by gnuplot. */

#include <unistd.h>

#include "report/plot.h"

constexpr int MAX_LABEL_CHARACTERS = 32;

static const char style[] = {
#embed "style.gp" suffix(, 0)
};

/* gnuplot runs what stands in backquotes, and its SVG passes some markup, so only plain signs stay. */
static char *plain(const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	char *label = g_utf8_substring(valid, 0, MIN(g_utf8_strlen(valid, -1), MAX_LABEL_CHARACTERS));

	for (char *c = label; *c; c++) {
		if (!(*c & 0x80) && !g_ascii_isalnum(*c) && !strchr(" _-+.,:/()=%", *c))
			*c = '?';
	}
	return label;
}

struct plot *plot_new(const char *x_label, const char *y_label)
{
	struct plot *plot = g_new0(struct plot, 1);
	g_autofree char *x = plain(x_label);
	g_autofree char *y = plain(y_label);

	plot->series = g_string_new(nullptr);
	plot->script = g_string_new(style);
	g_string_append_printf(plot->script, "set xlabel '%s'; set ylabel '%s'\n", x, y);
	return plot;
}

void plot_free(struct plot *plot)
{
	g_string_free(plot->script, true);
	g_string_free(plot->series, true);
	g_free(plot);
}

/* Starts a series, which the points or bars that follow belong to. Settings come before the first. */
void plot_series(struct plot *plot, const char *title, const char *style)
{
	g_autofree char *label = plain(title);

	g_string_append_printf(plot->script, "%s$s%u << END\n", plot->nr_series ? "END\n" : "", plot->nr_series);
	g_string_append_printf(plot->series, "%s$s%u %s title '%s'", plot->nr_series ? ", " : "",
			       plot->nr_series, style, label);
	plot->nr_series++;
}

void plot_point(struct plot *plot, double x, double y)
{
	g_string_append_printf(plot->script, "%.7g %.6g\n", x, y);
}

/* For a style that has "using 1:2:xtic(3)". */
void plot_bar(struct plot *plot, guint position, double height, const char *label)
{
	g_autofree char *text = plain(label);

	g_string_append_printf(plot->script, "%u %.6g \"%s\"\n", position, height, text);
}

bool plot_append_svg(struct plot *plot, GString *page, GError **error)
{
	g_autofree char *path = nullptr;
	g_autofree char *svg = nullptr;
	g_autofree char *complaint = nullptr;
	int file = g_file_open_tmp("kwatt-XXXXXX.gp", &path, error), status = 0;
	bool ran;

	if (file < 0)
		return false;
	close(file);
	g_string_append_printf(plot->script, "END\nplot %s\n", plot->series->str);
	ran = g_file_set_contents_full(path, plot->script->str, -1, G_FILE_SET_CONTENTS_NONE, 0600, error) &&
	      g_spawn_sync(nullptr, (char *[]){ "gnuplot", "--default-settings", path, nullptr }, nullptr,
			   G_SPAWN_SEARCH_PATH, nullptr, nullptr, &svg, &complaint, &status, error);
	unlink(path);
	if (!ran)
		return fail_in(error, "a report needs gnuplot (Debian's gnuplot-nox): ");
	if (status || !strstr(svg, "<svg"))
		return fail(error, "gnuplot failed: %s", g_strstrip(complaint));
	g_string_append(page, strstr(svg, "<svg"));
	return true;
}
