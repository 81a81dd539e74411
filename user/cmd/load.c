// SPDX-License-Identifier: GPL-2.0-or-later

#include "cmd/guessing.h"
#include "cmd/loading.h"
#include "saved.h"

static gboolean use_default, force, save;
static int window_ms;
static char **event_options;

static const GOptionEntry options[] = {
	{ "default", 0, 0, G_OPTION_ARG_NONE, &use_default, "Load a guess for this machine, as kwatt guess makes it", nullptr },
	{ "event", 'e', 0, G_OPTION_ARG_STRING_ARRAY, &event_options, "Count SPEC for the feature NAME", "NAME=SPEC" },
	{ "window", 0, 0, G_OPTION_ARG_INT, &window_ms, "Override the model's window (20 to 1000)", "MS" },
	{ "force", 0, 0, G_OPTION_ARG_NONE, &force, "Load a model from other hardware, as uncalibrated", nullptr },
	{ "save", 0, 0, G_OPTION_ARG_NONE, &save, "Also keep it as " SAVED_MODEL ", for the next boot", nullptr },
	{}
};

static bool run(char **operands, int count, GError **error)
{
	g_autoptr(Model) model = nullptr;

	if (count == !!use_default) {
		cmd_exit_status = 2;
		return fail(error, "give either a model or --default");
	}
	if (!use_default && guessing_is_overridden())
		return fail(error, "--idle-watts, --max-watts and --curve go with --default");
	model = use_default ? guessing_model_here(error) : model_read(operands[0], error);
	if (!model)
		return false;
	model->window_ms = window_ms ?: (int)model->window_ms;
	if (!loading_check_hardware(model, force, error) || !loading_name_events(model, event_options, true, error) ||
	    !loading_run(model, error))
		return fail_in(error, "%s is not loaded: ", use_default ? "the default model" : operands[0]);
	return !save || saved_write_model(model, error);
}

const struct command load_command = {
	.name = "load",
	.operands = "MODEL | --default",
	.summary = "Make the kernel run a model",
	.options = { options, guessing_entries },
	.fewest_operands = 0,
	.most_operands = 1,
	.run = run,
	.describe = nullptr,
};
