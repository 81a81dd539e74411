// SPDX-License-Identifier: GPL-2.0-or-later

#include "cmd/loading.h"

static char *output_path;

static const GOptionEntry options[] = {
	{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path, "Write to a file", "MODEL" },
	{}
};

static bool run(char **, int, GError **error)
{
	g_autoptr(Model) model = loading_read_back(error);

	return model && model_write(model, output_path ?: "-", error);
}

const struct command dump_command = {
	.name = "dump",
	.operands = "",
	.summary = "Read the running model back from the kernel, as JSON",
	.options = { options },
	.fewest_operands = 0,
	.most_operands = 0,
	.run = run,
	.describe = nullptr,
};
