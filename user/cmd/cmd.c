// SPDX-License-Identifier: GPL-2.0-or-later
/* What the commands share. */

#include "cmd/cmd.h"

volatile sig_atomic_t cmd_interrupted;

static void note_signal(int number)
{
	cmd_interrupted = true;
}

void cmd_catch_signals(void)
{
	const struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESTART };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGHUP, &action, NULL);
}

/* Names come from users' files, and must not steer the terminal. Works in place. */
char *cmd_printable(char *text)
{
	for (char *c = text; *c; c++) {
		if (g_ascii_iscntrl(*c) && *c != '\n')
			*c = '?';
	}
	return text;
}

/* A line on standard error. */
void cmd_note(const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	fprintf(stderr, "kwatt: %s\n", cmd_printable(text));
}
