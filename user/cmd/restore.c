// SPDX-License-Identifier: GPL-2.0-or-later

#include <unistd.h>

#include "cmd/loading.h"
#include "report/cap.h"
#include "saved.h"

static char *describe(void)
{
	return g_strdup("They are in " SAVED_DIRECTORY ", from calibrate, load --save and cap --save. With no\n"
			"saved model it loads the uncalibrated default. kwatt.service runs this at boot.\n");
}

static bool run(char **, int, GError **error)
{
	bool is_saved = !access(SAVED_MODEL, F_OK) || errno != ENOENT;
	g_autoptr(Model) model = is_saved ? model_read(SAVED_MODEL, error) : model_default(NAN, NAN, error);
	g_autoptr(Link) link = model ? link_open(error) : nullptr;
	struct cap_request cap;
	struct status status;

	if (!link)
		return false;
	if (!loading_check_hardware(model, false, error) || !loading_run(model, error))
		return fail_in(error, "%s is not loaded: ", is_saved ? SAVED_MODEL : "the default model");
	if (!saved_read_cap(&cap, error))
		return false;
	if (cap.watts && !control_cap(link, &cap, error))
		return fail_in(error, "the saved cap of %g W is not set: ", cap.watts);
	if (cap.watts && control_status(link, &status, nullptr))
		cap_print(&status.cap);
	return true;
}

const struct command restore_command = {
	.name = "restore",
	.operands = "",
	.summary = "Load the saved model and cap",
	.options = { nullptr },
	.fewest_operands = 0,
	.most_operands = 0,
	.run = run,
	.describe = describe,
};
