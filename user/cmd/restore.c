// SPDX-License-Identifier: GPL-2.0-or-later

#include <unistd.h>

#include "cmd/guessing.h"
#include "cmd/loading.h"
#include "report/cap.h"
#include "saved.h"

static char *describe(void)
{
	return g_strdup("They are in " SAVED_DIRECTORY ", from calibrate, load --save and cap --save. With no\n"
			"saved model it loads what kwatt learn has made, or else a guess. kwatt.service runs this at boot.\n");
}

/* A learned model is nobody's work, so one that no longer fits the machine just gives way. */
static bool load_learned(void)
{
	g_autoptr(GError) error = nullptr;
	g_autoptr(Model) model = access(SAVED_LEARNED, F_OK) ? nullptr : model_read(SAVED_LEARNED, &error);

	if (model && loading_check_hardware(model, false, &error) && loading_run(model, &error))
		return true;
	if (error)
		cmd_note(SAVED_LEARNED " is not loaded: %s", error->message);
	return false;
}

static bool load_best(GError **error)
{
	bool is_saved = saved_has_model();

	if (!is_saved && load_learned())
		return true;
	g_autoptr(Model) model = is_saved ? model_read(SAVED_MODEL, error) : guessing_model_here(error);
	return model && ((loading_check_hardware(model, false, error) && loading_run(model, error)) ||
			 fail_in(error, "%s is not loaded: ", is_saved ? SAVED_MODEL : "the default model"));
}

static bool run(char **, int, GError **error)
{
	g_autoptr(Link) link = link_open(error);
	struct cap_request cap;
	struct status status;

	if (!link || !load_best(error))
		return false;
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
