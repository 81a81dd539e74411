// SPDX-License-Identifier: GPL-2.0-or-later

#include <math.h>

#include "cmd/cmd.h"
#include "kernel/control.h"
#include "kernel/cpus.h"
#include "kernel/events.h"
#include "model/model.h"
#include "trace/history.h"
#include "report/table.h"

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

static gboolean use_default;
static double idle_watts = NAN, max_watts = NAN;
static int window_ms;
static char **event_options;

static const GOptionEntry options[] = {
	{ "default", 0, 0, G_OPTION_ARG_NONE, &use_default, "Load an uncalibrated utilisation model", NULL },
	{ "idle-watts", 0, 0, G_OPTION_ARG_DOUBLE, &idle_watts, "For --default: the power when idle", "W" },
	{ "max-watts", 0, 0, G_OPTION_ARG_DOUBLE, &max_watts, "For --default: the power under full load", "W" },
	{ "event", 'e', 0, G_OPTION_ARG_STRING_ARRAY, &event_options, "Count SPEC for the feature NAME", "NAME=SPEC" },
	{ "window", 0, 0, G_OPTION_ARG_INT, &window_ms, "Override the model's window (20 to 1000)", "MS" },
	{ 0 }
};

static struct model *make_default(GError **error)
{
	g_autoptr(GArray) grid_khz = cpus_grid_khz();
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

static bool apply_event_options(struct model *model, GError **error)
{
	for (char **option = event_options; option && *option; option++) {
		g_autofree char *name = NULL;
		const char *spec;
		bool used = false;

		if (!event_split_option(*option, &name, &spec, error))
			return false;
		if (!spec)
			return fail(error, "--event '%s' is not NAME=SPEC", *option);
		for_each_item(feature, feature, model->features) {
			g_autofree char *base = history_base_name(feature->name);

			if (strcmp(base, name))
				continue;
			g_free(feature->event);
			feature->event = g_strdup(spec);
			used = true;
		}
		if (!used)
			cmd_note("the model does not use '%s'", name);
	}
	return true;
}

static GBytes *make_image(struct model *model, GError **error)
{
	struct kwatt_event events[KWATT_MAX_FEATURES], *event = events;

	if (!apply_event_options(model, error))
		return NULL;
	for_each_item(feature, feature, model->features) {
		if (!event_resolve(feature->name, feature->event, event++, error))
			return NULL;
	}
	model->window_ms = window_ms ?: (int)model->window_ms;
	return model_quantise(model, events, error);
}

static bool run(char **operands, int count, GError **error)
{
	g_autoptr(Model) model = NULL;
	g_autoptr(GBytes) image = NULL;
	g_autoptr(Link) link = NULL;

	if (count == !!use_default)
		return fail(error, "give either a model or --default");
	if (!use_default && (!isnan(idle_watts) || !isnan(max_watts)))
		return fail(error, "--idle-watts and --max-watts go with --default");
	model = use_default ? make_default(error) : model_read(operands[0], error);
	if (!model)
		return false;
	image = make_image(model, error);
	link = image ? link_open(error) : NULL;
	if (!link || !control_load(link, image, error))
		return fail_in(error, "%s is not loaded: ", use_default ? "the default model" : operands[0]);

	if (isnan(model_error_pct(model)))
		printf("loaded %s (uncalibrated)\n", printable(model->name));
	else
		printf("loaded %s (held-out error %.2f%%)\n", printable(model->name),
		       model_error_pct(model));
	return true;
}

const struct command load_command = {
	"load", "MODEL | --default", "Make the kernel run a model", { options }, 0, 1, run, NULL
};
