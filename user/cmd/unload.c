// SPDX-License-Identifier: GPL-2.0-or-later

#include "cmd/cmd.h"
#include "kernel/control.h"

static bool run(char **operands, int count, GError **error)
{
	g_autoptr(Link) link = link_open(error);

	return link && control_unload(link, error);
}

const struct command unload_command = {
	"unload", "", "Stop estimating, and free the counters", { NULL }, 0, 0, run, NULL
};
