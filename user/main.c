// SPDX-License-Identifier: GPL-2.0-or-later
/* The command table, and the exit status: 0 for success, 1 for failure, 2 for wrong usage. */

#include <locale.h>

#include "cmd/cmd.h"
#include "cmd/memory.h"

static const struct command *const commands[] = {
	&status_command, &watch_command, &top_command, &run_command, &metrics_command, &cap_command,
	&guess_command, &learn_command, &calibrate_command, &verify_command, &doctor_command, &counters_command, &load_command,
	&unload_command, &restore_command, &dump_command, &record_command, &import_command, &train_command,
	&show_command, &predict_command, &evaluate_command, &compare_command, &select_command, &cluster_command, nullptr
};

static void print_usage(FILE *out)
{
	fputs("usage: kwatt COMMAND [OPTION]... [OPERAND]...\n\n", out);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(out, "  %-11s%s\n", (*command)->name, (*command)->summary);
	fputs("\n'kwatt COMMAND --help' lists a command's options.\n", out);
}

static bool takes_value(const struct command *command, const char *option)
{
	for (size_t i = 0; i < G_N_ELEMENTS(command->options) && command->options[i]; i++) {
		for (const GOptionEntry *entry = command->options[i]; entry->long_name; entry++) {
			if (option[0] == '-' ? !strcmp(option + 1, entry->long_name) : option[0] == entry->short_name)
				return entry->arg != G_OPTION_ARG_NONE;
		}
	}
	return false;
}

/* GLib does not take a value that is attached to its letter, as in "top -bn1", so this parts them. */
static char **part_values(const struct command *command, char **argv)
{
	GPtrArray *words = g_ptr_array_new_null_terminated(0, nullptr, true);

	g_ptr_array_add(words, *argv++);
	for (; *argv && strcmp(*argv, "--") && (**argv == '-' || !command->wraps_command); argv++) {
		char *letter = *argv + (**argv == '-' ? 1 : strlen(*argv));

		while (*letter && !takes_value(command, letter))
			letter += *letter == '-' ? strlen(letter) : 1;
		bool attached = *letter && *letter != '-' && letter[1];
		g_ptr_array_add(words, attached ? g_strndup(*argv, letter + 1 - *argv) : *argv);
		if (attached || (*letter && argv[1]))
			g_ptr_array_add(words, attached ? letter + 1 : *++argv);
	}
	while (*argv)
		g_ptr_array_add(words, *argv++);
	return (char **)g_ptr_array_free(words, false);
}

/* Leaves the operands in @argv, after the command's name. */
static bool parse_options(const struct command *command, int *argc, char ***argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
	g_autofree char *program = g_strconcat("kwatt ", command->name, nullptr);
	g_autofree char *description = command->describe ? command->describe() : nullptr;

	*argv = part_values(command, *argv);
	*argc = g_strv_length(*argv);
	g_set_prgname(program);
	g_option_context_set_strict_posix(context, command->wraps_command);
	g_option_context_set_summary(context, command->summary);
	g_option_context_set_description(context, description);
	for (size_t i = 0; i < G_N_ELEMENTS(command->options) && command->options[i]; i++)
		g_option_context_add_main_entries(context, command->options[i], nullptr);
	if (!g_option_context_parse(context, argc, argv, error))
		return false;
	if (*argc > 1 && !strcmp((*argv)[1], "--")) {
		--*argc;
		++*argv;
	}
	if (*argc - 1 < command->fewest_operands || *argc - 1 > command->most_operands)
		return fail(error, "usage: %s [OPTION]... %s", program, command->operands);
	return true;
}

static int run(const struct command *command, int argc, char **argv)
{
	g_autoptr(GError) error = nullptr;
	int status = 2;

	cmd_show_progress();
	if (parse_options(command, &argc, &argv, &error)) {
		status = !command->run(argv + 1, argc - 1, &error);
		if (!status && (fflush(stdout) || ferror(stdout)))
			status = !fail_errno(&error, "standard output");
	}
	if (error)
		cmd_note("%s", error->message);
	return cmd_exit_status ?: status ? command->failure_status ?: status : 0;
}

int main(int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "";

	setlocale(LC_CTYPE, "");
	memory_init();
	for (const struct command *const *command = commands; *command; command++) {
		if (!strcmp(name, (*command)->name))
			return run(*command, argc - 1, argv + 1);
	}
	if (!strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help")) {
		print_usage(stdout);
		return 0;
	}
	if (!strcmp(name, "--version")) {
		puts("kwatt " KWATT_VERSION);
		return 0;
	}
	if (name[0])
		cmd_note("no command '%s'", name);
	print_usage(stderr);
	return 2;
}
