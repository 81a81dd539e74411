// SPDX-License-Identifier: GPL-2.0-or-later

#include <omp.h>

#include "cmd/learning.h"
#include "cmd/metering.h"
#include "cmd/reading.h"
#include "cmd/training.h"
#include "learn/replay.h"
#include "output.h"
#include "report/estimates.h"
#include "saved.h"

static char *trace_path, *start_path, *output_path;
static gboolean replace_saved;

static const GOptionEntry options[] = {
	{ "replace-saved", 0, 0, G_OPTION_ARG_NONE, &replace_saved, "Also improve on, and overwrite, a model that you saved", nullptr },
	{ "replay", 0, 0, G_OPTION_ARG_FILENAME, &trace_path, "Learn from a trace, and print each row's estimate as predict does", "TRACE" },
	{ "start", 0, 0, G_OPTION_ARG_FILENAME, &start_path, "For --replay: the model that runs at first (default: none)", "MODEL" },
	{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path, "For --replay: write the last model", "MODEL" },
	{}
};

static char *describe(void)
{
	return g_strdup("It runs until it is stopped, and keeps its work in " SAVED_DIRECTORY ".\n"
			"kwatt-learn.service runs it, and 'kwatt status' shows how it is doing.\n");
}

static bool replay(GError **error)
{
	g_autoptr(Trace) trace = output_spares(output_path, &trace_path, 1, error) ? reading_trace(&trace_path, 1, error) : nullptr;
	g_auto(Learner) learner = { .model = trace && start_path ? model_read(start_path, error) : nullptr };

	if (!trace || (start_path && !learner.model) || !trace_require_watts(trace, error))
		return false;
	g_autofree struct prediction *first = learner.model ? predict(learner.model, trace, nullptr, 1, error) : nullptr;
	if (learner.model && !first)
		return false;
	g_autofree struct prediction *estimates = learner_replay(&learner, trace);
	cmd_clear_progress();
	estimates_print(trace, estimates);
	if (!learner.model) {
		cmd_note("nothing was learned: %s", learner.obstacle ? learner.obstacle->message : "too few rows have watts");
		return !output_path || fail(error, "%s is not written", output_path);
	}
	cmd_note("%zu refits; %zu windows are in the store", learner.refits, learner.store->nr_windows);
	if (learner.refits)
		training_label_model(learner.model, learner.store);
	return !output_path || model_write(learner.model, output_path, error);
}

static bool run(char **, int, GError **error)
{
	if (!trace_path && (start_path || output_path))
		return fail(error, "--start and --output go with --replay");
	if (!g_strcmp0(metering_choice, "manual"))
		return fail(error, "learning needs a meter that reads by itself");
	/* Its fits are small, and a second thread would spin for longer than it works. */
	omp_set_num_threads(1);
	return trace_path ? replay(error) : learning_serve(replace_saved, error);
}

const struct command learn_command = {
	.name = "learn",
	.operands = "",
	.summary = "Calibrate in the background, on the machine's own work, beside any meter",
	.options = { options, metering_entries, reading_entries },
	.fewest_operands = 0,
	.most_operands = 0,
	.run = run,
	.describe = describe,
};
