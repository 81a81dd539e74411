/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_CMD_H
#define KWATT_CMD_H

#include <signal.h>
#include <stdio.h>

#include "fail.h"

struct command {
	const char *name;
	const char *operands;
	const char *summary;
	const GOptionEntry *options;
	int fewest_operands;
	int most_operands;
	/* Gets the operands, ending in NULL, once the options are set. */
	bool (*run)(char **operands, int count, GError **error);
	/* More for --help, or NULL. */
	char *(*describe)(void);
};

extern const struct command dump_command, load_command, predict_command, record_command,
	status_command, train_command, unload_command, watch_command;

/* Set by SIGINT, SIGTERM and SIGHUP, once cmd_catch_signals() has been called. */
extern volatile sig_atomic_t cmd_interrupted;

void cmd_catch_signals(void);
void cmd_note(const char *format, ...) G_GNUC_PRINTF(1, 2);
char *cmd_printable(char *text);

#endif /* KWATT_CMD_H */
