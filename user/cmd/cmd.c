// SPDX-License-Identifier: GPL-2.0-or-later
/* What the commands share. */

#include <unistd.h>

#include "cmd/cmd.h"
#include "progress.h"
#include "report/table.h"

constexpr int PROGRESS_STEP_US = 100000;

gboolean cmd_wants_json;
int cmd_exit_status;
volatile sig_atomic_t cmd_interrupted;

static gint64 next_progress_us;
static bool progress_drawn;

static void note_signal(int)
{
	cmd_interrupted = true;
}

void cmd_catch_signals(void)
{
	const struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESTART };

	sigaction(SIGINT, &action, nullptr);
	sigaction(SIGTERM, &action, nullptr);
	sigaction(SIGHUP, &action, nullptr);
}

static void draw_progress(const char *what, double done, double total)
{
	gint64 now_us = g_get_monotonic_time();

	if (now_us < next_progress_us)
		return;
	next_progress_us = now_us + PROGRESS_STEP_US;
	progress_drawn = true;
	if (total)
		fprintf(stderr, "\r%s: %.0f%%\033[K", what, 100 * done / total);
	else
		fprintf(stderr, "\r%s: %.0f\033[K", what, done);
}

/* On a terminal, and only once the work turns out to be long. */
void cmd_show_progress(void)
{
	next_progress_us = g_get_monotonic_time() + 3 * PROGRESS_STEP_US;
	if (isatty(STDERR_FILENO))
		progress_shown = draw_progress;
}

void cmd_clear_progress(void)
{
	if (progress_drawn)
		fputs("\r\033[K", stderr);
	progress_drawn = false;
}

/* Prints either @result, or @tables and @summary. Takes over both values. */
void cmd_show(json_t *result, json_t *tables, const char *summary)
{
	g_autofree char *text = cmd_wants_json ? json_to_text(json_incref(result)) :
						 printable(g_strconcat(summary, "\n", nullptr));

	cmd_clear_progress();
	for (size_t i = 0; !cmd_wants_json && i < json_array_size(tables); i++)
		table_print(json_array_get(tables, i));
	fputs(text, stdout);
	json_decref(result);
	json_decref(tables);
}

/* For a stream of results. Takes over @json. */
void cmd_print_json_line(json_t *json)
{
	json_dumpf(json, stdout, JSON_REAL_PRECISION(10));
	putchar('\n');
	json_decref(json);
}

/* A line on standard error. */
void cmd_note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	cmd_clear_progress();
	fprintf(stderr, "kwatt: %s\n", printable(text));
}

/* On a terminal each replaces the last, and in a log each has its line. */
void cmd_status_line(const char *format, ...)
{
	va_list args;

	cmd_clear_progress();
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	progress_drawn = isatty(STDERR_FILENO);
	if (!progress_drawn)
		fputc('\n', stderr);
}

/* A number of seconds, or one with s, m or h after it. */
bool cmd_parse_seconds(const char *option, const char *text, double *seconds, GError **error)
{
	char *unit;
	double number = g_ascii_strtod(text, &unit);

	if (!(number > 0) || !g_regex_match_simple("^ ?(s|sec|m|min|h)?$", unit, G_REGEX_CASELESS, 0))
		return fail(error, "%s '%s' is not a time such as 90s, 10m or 1h", option, text);
	*seconds = number * (strpbrk(unit, "hH") ? 3600 : strpbrk(unit, "mM") ? 60 : 1);
	return true;
}
