// SPDX-License-Identifier: GPL-2.0-or-later

#include "cmd/reading.h"
#include "cmd/training.h"
#include "output.h"

static struct training_job job;
static char *method_name, *feature_set;

static const GOptionEntry options[] = {
	{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &job.output_path, "Where to write the model", "MODEL" },
	{ "method", 'm', 0, G_OPTION_ARG_STRING, &method_name, "One of those below (default: the first)", "NAME" },
	{ "features", 0, 0, G_OPTION_ARG_FILENAME, &feature_set, "What to train on (default all)", "SET" },
	{ "name", 0, 0, G_OPTION_ARG_FILENAME, &job.name, "The model's name (default: the trace's)", "NAME" },
	{ "window", 0, 0, G_OPTION_ARG_INT, &job.window_ms, "The kernel's window (default: the trace's, up to 1000)", "MS" },
	{ "cpus", 0, 0, G_OPTION_ARG_STRING_ARRAY, &job.domain_cpus, "The CPUs of a core type", "COMPONENT=LIST" },
	{ "no-validate", 0, 0, G_OPTION_ARG_NONE, &job.skip_validation, "Measure no held-out error; the model counts as uncalibrated", nullptr },
	{ "force", 0, 0, G_OPTION_ARG_NONE, &job.accept_idle, "Train even on a machine that was idle throughout", nullptr },
	{ "json", 0, 0, G_OPTION_ARG_NONE, &cmd_wants_json, "Print JSON, for scripts", nullptr },
	{}
};

static bool check_options(char **paths, int count, GError **error)
{
	if (!job.output_path)
		return fail(error, "say where to write the model, with -o MODEL");
	if (job.window_ms && (job.window_ms < KWATT_MIN_WINDOW_MS || job.window_ms > KWATT_MAX_WINDOW_MS))
		return fail(error, "--window must be from %d to %d ms", KWATT_MIN_WINDOW_MS,
			    KWATT_MAX_WINDOW_MS);
	fitting.method = method_find(method_name, error);
	return fitting.method && fitting_check(error) && output_spares(job.output_path, paths, count, error);
}

static bool run(char **paths, int count, GError **error)
{
	g_autoptr(Trace) trace = check_options(paths, count, error) ? reading_trace(paths, count, error) : nullptr;
	g_autoptr(Dataset) dataset = trace ? fitting_dataset(trace, feature_set, error) : nullptr;
	g_autoptr(Model) model = dataset ? training_run(dataset, &job, error) : nullptr;

	return model;
}

const struct command train_command = {
	.name = "train",
	.operands = "TRACE... -o MODEL",
	.summary = "Train a model on traces of counters and measured watts",
	.options = { options, fitting_entries, reading_entries },
	.fewest_operands = 1,
	.most_operands = G_MAXINT,
	.run = run,
	.describe = fitting_describe,
};
