// SPDX-License-Identifier: GPL-2.0-or-later

#include <math.h>

#include "cmd/loading.h"
#include "kernel/cpus.h"
#include "kernel/hardware.h"

/* Guesses, for a machine of which nothing is known but its architecture and size. */
#ifdef __aarch64__
#define IDLE_WATTS		2.0
#define IDLE_WATTS_PER_CPU	0.2
#define BUSY_WATTS_PER_CPU	1.2
#else
#define IDLE_WATTS		8.0
#define IDLE_WATTS_PER_CPU	1.0
#define BUSY_WATTS_PER_CPU	4.0
#endif

static gboolean use_default, force;
static double idle_watts = NAN, max_watts = NAN;
static int window_ms;
static char **event_options;

static const GOptionEntry options[] = {
	{ "default", 0, 0, G_OPTION_ARG_NONE, &use_default, "Load an uncalibrated utilisation model", NULL },
	{ "idle-watts", 0, 0, G_OPTION_ARG_DOUBLE, &idle_watts, "For --default: the power when idle", "W" },
	{ "max-watts", 0, 0, G_OPTION_ARG_DOUBLE, &max_watts, "For --default: the power under full load", "W" },
	{ "event", 'e', 0, G_OPTION_ARG_STRING_ARRAY, &event_options, "Count SPEC for the feature NAME", "NAME=SPEC" },
	{ "window", 0, 0, G_OPTION_ARG_INT, &window_ms, "Override the model's window (20 to 1000)", "MS" },
	{ "force", 0, 0, G_OPTION_ARG_NONE, &force, "Load a model from other hardware, as uncalibrated", NULL },
	{ 0 }
};

static struct model *make_default(GError **error)
{
	g_autoptr(GArray) grid_khz = cpus_grid_khz(-1);
	guint cpus = cpus_count("online");
	double guessed_idle = IDLE_WATTS + cpus * IDLE_WATTS_PER_CPU;
	double guessed_ratio = 1 + cpus * BUSY_WATTS_PER_CPU / guessed_idle;

	if (isnan(idle_watts))
		idle_watts = isnan(max_watts) ? guessed_idle : max_watts / guessed_ratio;
	if (isnan(max_watts))
		max_watts = idle_watts * guessed_ratio;
	if (idle_watts >= 0 && idle_watts < max_watts && max_watts <= KWATT_MAX_UW / 1e6)
		return model_default(idle_watts, max_watts, grid_khz,
				     100.0 * cpus / cpus_count("present"));
	fail(error, "--idle-watts must be at least 0 and under --max-watts, which is at most 100000");
	return NULL;
}

static bool check_hardware(struct model *model, GError **error)
{
	g_autofree char *here = hardware_name();

	model->other_hardware = model->hardware && !hardware_is_among(here, model->hardware);
	return !model->other_hardware || force ||
	       fail(error, "it was made on %s, and this is %s: run 'kwatt calibrate' here, or use --force",
		    model->hardware, here);
}

static bool run(char **operands, int count, GError **error)
{
	g_autoptr(Model) model = NULL;

	if (count == !!use_default)
		return fail(error, "give either a model or --default");
	if (!use_default && (!isnan(idle_watts) || !isnan(max_watts)))
		return fail(error, "--idle-watts and --max-watts go with --default");
	model = use_default ? make_default(error) : model_read(operands[0], error);
	if (!model)
		return false;
	model->window_ms = window_ms ?: (int)model->window_ms;
	return (check_hardware(model, error) && loading_name_events(model, event_options, true, error) &&
		loading_run(model, error)) ||
	       fail_in(error, "%s is not loaded: ", use_default ? "the default model" : operands[0]);
}

const struct command load_command = {
	"load", "MODEL | --default", "Make the kernel run a model", { options }, 0, 1, run, NULL
};
