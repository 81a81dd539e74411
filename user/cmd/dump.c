// SPDX-License-Identifier: GPL-2.0-or-later

#include "cmd/cmd.h"
#include "kernel/control.h"
#include "kernel/events.h"
#include "model/model.h"

static char *output_path;

static const GOptionEntry options[] = {
	{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path, "Write to a file", "MODEL" },
	{}
};

static bool run(char **, int, GError **error)
{
	g_autoptr(Link) link = link_open(error);
	struct kwatt_tables tables;
	g_autoptr(GBytes) image = link ? control_read_back(link, &tables, error) : nullptr;
	g_autoptr(Model) model = image ? model_from_image(&tables) : nullptr;

	if (!model)
		return false;
	for (guint i = 0; i < model->features->len; i++)
		item(model->features, feature, i)->event = event_spec(&tables.features[i].event);
	return model_write(model, output_path ?: "-", error);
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
