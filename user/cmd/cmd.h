/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_CMD_H
#define KWATT_CMD_H

#include <signal.h>
#include <stdio.h>

#include "fail.h"
#include "json.h"

struct command {
	const char *name;
	const char *operands;
	const char *summary;
	const GOptionEntry *options[4];	/* its own, and those that it shares */
	int fewest_operands;
	int most_operands;
	/* Gets the operands, ending in NULL, once the options are set. */
	bool (*run)(char **operands, int count, GError **error);
	/* More for --help, or NULL. */
	char *(*describe)(void);
	bool wraps_command;	/* its options end at the first operand */
	int failure_status;	/* in place of 1 and 2, or 0 */
};

extern const struct command calibrate_command, cap_command, cluster_command, compare_command,
	counters_command, doctor_command, dump_command, evaluate_command, guess_command, import_command, learn_command, load_command,
	metrics_command, predict_command, record_command, restore_command, run_command, select_command,
	show_command, status_command, top_command, train_command, unload_command, verify_command, watch_command;

extern gboolean cmd_wants_json;
/* The exit status, if a command has another than 0 or 1 to give. */
extern int cmd_exit_status;

/* Set by SIGINT, SIGTERM and SIGHUP, once cmd_catch_signals() has been called. */
extern volatile sig_atomic_t cmd_interrupted;

void cmd_catch_signals(void);
void cmd_note(const char *format, ...) G_GNUC_PRINTF(1, 2);
void cmd_status_line(const char *format, ...) G_GNUC_PRINTF(1, 2);
[[nodiscard]]
bool cmd_parse_seconds(const char *option, const char *text, double *seconds, GError **error);
void cmd_print_json_line(json_t *json);
void cmd_show(json_t *result, json_t *tables, const char *summary);
void cmd_show_progress(void);
void cmd_clear_progress(void);

#endif /* KWATT_CMD_H */
