// SPDX-License-Identifier: GPL-2.0-or-later
/* What the commands that read traces share. */

#include "cmd/reading.h"
#include "import/log.h"

static char *target, *fields;
static char **columns;

const GOptionEntry reading_entries[] = {
	{ "target", 0, 0, G_OPTION_ARG_FILENAME, &target, "The column with the measured power or energy. A+B is a sum", "HEADER" },
	{ "fields", 0, 0, G_OPTION_ARG_FILENAME, &fields, "Name the columns, in place of a header. A - passes one over", "NAME,..." },
	{ "column", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &columns, "Read a column under another name, such as freq_mhz=Clock", "NAME=HEADER" },
	{}
};

/* Both options, as NAME=HEADER. */
GStrv reading_renames(GError **error)
{
	g_autoptr(GStrvBuilder) renames = g_strv_builder_new();
	g_autofree char *watts = target ? g_strconcat("watts=", target, nullptr) : nullptr;

	for (char **column = columns; column && *column; column++) {
		if (!g_regex_match_simple("^[^=]+=.", *column, 0, 0)) {
			fail(error, "--column '%s' is not NAME=HEADER", *column);
			return nullptr;
		}
		g_strv_builder_add(renames, *column);
	}
	if (watts)
		g_strv_builder_add(renames, watts);
	return g_strv_builder_end(renames);
}

struct trace *reading_trace(char *const *paths, size_t nr_paths, GError **error)
{
	g_auto(GStrv) renames = reading_renames(error);
	struct trace *trace = renames ? trace_read(paths, nr_paths, &(struct read_options){ .renames = renames, .fields = fields }, error) : nullptr;

	for (size_t i = 0; renames && (!trace || !trace->watts) && i < nr_paths; i++) {
		const char *advice = log_advice(paths[i]);

		if (advice) {
			g_clear_error(error);
			g_clear_pointer(&trace, trace_free);
			fail(error, "%s: %s", paths[i], advice);
			return nullptr;
		}
	}
	for (guint i = 0; trace && i < trace->notes->len; i++)
		cmd_note("%s", (char *)trace->notes->pdata[i]);
	return trace;
}
