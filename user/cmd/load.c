// SPDX-License-Identifier: GPL-2.0-or-later

#include <math.h>

#include "cmd/loading.h"
#include "saved.h"

static gboolean use_default, force, save;
static double idle_watts = NAN, max_watts = NAN;
static int window_ms;
static char **event_options;

static const GOptionEntry options[] = {
	{ "default", 0, 0, G_OPTION_ARG_NONE, &use_default, "Load an uncalibrated utilisation model", nullptr },
	{ "idle-watts", 0, 0, G_OPTION_ARG_DOUBLE, &idle_watts, "For --default: the power when idle", "W" },
	{ "max-watts", 0, 0, G_OPTION_ARG_DOUBLE, &max_watts, "For --default: the power under full load", "W" },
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
	if (!use_default && (!isnan(idle_watts) || !isnan(max_watts)))
		return fail(error, "--idle-watts and --max-watts go with --default");
	model = use_default ? model_default(idle_watts, max_watts, error) : model_read(operands[0], error);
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
	.options = { options },
	.fewest_operands = 0,
	.most_operands = 1,
	.run = run,
	.describe = nullptr,
};
