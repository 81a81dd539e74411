// SPDX-License-Identifier: GPL-2.0-or-later

#include "cmd/cmd.h"
#include "kernel/control.h"

static bool run(char **, int, GError **error)
{
	g_autoptr(Link) link = link_open(error);

	return link && control_unload(link, error);
}

const struct command unload_command = {
	.name = "unload",
	.operands = "",
	.summary = "Stop estimating, and free the counters",
	.options = { nullptr },
	.fewest_operands = 0,
	.most_operands = 0,
	.run = run,
	.describe = nullptr,
};
