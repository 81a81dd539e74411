// SPDX-License-Identifier: GPL-2.0-or-later

#include <math.h>

#include "cmd/cmd.h"
#include "import/join.h"
#include "output.h"

static struct log_options facts;
static char *output_path, *workload;
static char **offsets;

static const GOptionEntry options[] = {
	{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path, "Write to a file", "TRACE" },
	{ "workload", 0, 0, G_OPTION_ARG_FILENAME, &workload, "Label the rows, so that training can hold them out", "NAME" },
	{ "offset", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &offsets, "How far a log's clock is ahead (default: by the load)", "LOG=SECONDS" },
	{ "fields", 0, 0, G_OPTION_ARG_FILENAME, &facts.fields, "Name the columns, in place of a header. A - passes one over", "NAME,..." },
	{ "interval", 0, 0, G_OPTION_ARG_DOUBLE, &facts.interval_s, "The time between readings, for a log that has no times", "SECONDS" },
	{ "target", 0, 0, G_OPTION_ARG_FILENAME, &facts.target, "The column or sensor with the machine's power or energy. A+B is a sum", "NAME" },
	{ "scope", 0, 0, G_OPTION_ARG_STRING, &facts.scope, "What that covers (default: by its name)", "wall|package" },
	{ "values", 0, 0, G_OPTION_ARG_STRING, &facts.values, "A table's counters are rates a second (the default), counts in each row, or running totals", "rates|counts|totals" },
	{ "all-columns", 0, 0, G_OPTION_ARG_NONE, &facts.all_columns, "Keep what the module cannot count, too", nullptr },
	{}
};

static char *describe(void)
{
	return g_strdup("A LOG is from perf stat -I, sadf -d, turbostat or ipmitool, or is\n"
			"a table with times, such as a meter's. Several logs of one machine are joined.\n");
}

static bool set_offset(GPtrArray *logs, const char *option, GError **error)
{
	const char *equals = strrchr(option, '=');
	g_autofree char *path = equals ? g_strndup(option, equals - option) : nullptr;
	char *end = nullptr;
	double seconds = equals ? g_ascii_strtod(equals + 1, &end) : NAN;

	for (guint i = 0; isfinite(seconds) && end > equals + 1 && !*end && i < logs->len; i++) {
		struct log *log = logs->pdata[i];

		if (!strcmp(log->path, path)) {
			log->offset_s = seconds;
			return true;
		}
	}
	return fail(error, "--offset '%s' is not one of the logs, '=' and seconds", option);
}

static void show_notes(const GPtrArray *notes)
{
	for (guint i = 0; i < notes->len; i++)
		cmd_note("%s", (char *)notes->pdata[i]);
}

static bool check_word(const char *option, char *word, const char *const *choices, GError **error)
{
	g_autofree char *list = g_strjoinv(", ", (char **)choices);

	for (char *letter = word; letter && *letter; letter++)
		*letter = g_ascii_tolower(*letter);
	return !word || g_strv_contains(choices, word) || fail(error, "%s is one of: %s", option, list);
}

static bool check_target(const GPtrArray *logs, GError **error)
{
	g_autoptr(GString) choices = g_string_new(nullptr);

	for (guint i = 0; facts.target && i < logs->len; i++) {
		const struct log *log = logs->pdata[i];

		if (log->has_target)
			return true;
		g_string_append_printf(choices, "; %s has: %s", log->path, log->choices ?: "none to choose from");
	}
	return !facts.target || fail(error, "no column or sensor '%s'%s", facts.target, choices->str);
}

static bool run(char **paths, int count, GError **error)
{
	g_autoptr(GPtrArray) logs = g_ptr_array_new_with_free_func(log_free);
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *text = nullptr;

	if (!(facts.interval_s >= 0))
		return fail(error, "--interval must be positive");
	facts.has_several = count > 1;
	if (!check_word("--scope", facts.scope, (const char *[]){ "wall", "package", nullptr }, error) ||
	    !check_word("--values", facts.values, (const char *[]){ "rates", "counts", "totals", nullptr }, error) ||
	    !output_spares(output_path, paths, count, error))
		return false;
	for (int i = 0; i < count; i++) {
		struct log *log = log_read(paths[i], &facts, error);

		if (!log)
			return false;
		g_ptr_array_add(logs, log);
		show_notes(log->table->notes);
	}
	for (char **option = offsets; option && *option; option++) {
		if (!set_offset(logs, *option, error))
			return false;
	}
	text = check_target(logs, error) && logs_align(logs, notes, error) ? logs_join(logs, workload, notes, error) : nullptr;
	show_notes(notes);
	return text && output_replace(output_path ?: "-", text, error);
}

const struct command import_command = {
	.name = "import",
	.operands = "LOG...",
	.summary = "Turn other tools' logs into a trace",
	.options = { options },
	.fewest_operands = 1,
	.most_operands = G_MAXINT,
	.run = run,
	.describe = describe,
};
