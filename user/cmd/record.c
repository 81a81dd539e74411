// SPDX-License-Identifier: GPL-2.0-or-later

#include "cmd/counting.h"
#include "cmd/metering.h"

static char *output_path, *workload;
static double duration_s;

static const GOptionEntry options[] = {
	{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path, "Write to a file", "TRACE" },
	{ "duration", 'd', 0, G_OPTION_ARG_DOUBLE, &duration_s, "Stop after this long", "SECONDS" },
	{ "workload", 0, 0, G_OPTION_ARG_FILENAME, &workload, "Label the rows, so that training can hold them out", "NAME" },
	{ "os-counters", 0, 0, G_OPTION_ARG_NONE, &counting_os, "Count CPU time, memory, disks and the network too", nullptr },
	{}
};

static char *describe(void)
{
	return g_strdup("It counts the running model's events, those given, and as many of the default ones\n"
			"as this machine has room for. It ends with COMMAND, --duration or Ctrl-C.\n"
			"--meter none records without a meter.\n");
}

static bool start_meter(struct follower *f, struct trace_writer *writer, GError **error)
{
	if (!g_strcmp0(metering_choice, "none"))
		return true;
	if (!metering_start(f, nullptr, error))
		return fail_in(error, "no meter (--meter none records without): ");
	writer->meter_scope = f->meter->scope;
	if (f->meter->is_manual)
		cmd_note("type the watts whenever the load is about to change; each number covers the time since the last");
	return true;
}

static bool run(char **command, int, GError **error)
{
	g_auto(TraceWriter) writer = { .path = output_path ?: "-" };
	g_auto(Follower) f = { .workload = workload, .take = trace_writer_add, .data = &writer };

	if (duration_s < 0)
		return fail(error, "--duration must be positive");
	f.stream = start_meter(&f, &writer, error) ? counting_start(&writer, error) : nullptr;
	if (!f.stream || !trace_writer_open(&writer, error))
		return false;
	/* The lag shows only at the end, and a stream cannot be written again. */
	f.kept = writer.partial_path && f.meter ? follow_new_kept() : nullptr;

	bool ok = follow_command(&f, command, duration_s, !output_path || !strcmp(output_path, "-"), error);
	if (f.kept && metering_remove_lag(&f) && !trace_writer_rewrite(&writer, f.kept, ok ? error : nullptr))
		return false;
	if (!trace_writer_close(&writer, ok ? error : nullptr))
		return false;
	if (f.meter)
		metering_report(f.meter);
	if (output_path && writer.nr_windows)
		cmd_note("wrote %zu windows to %s", writer.nr_windows, output_path);
	if (ok && !writer.nr_windows && f.meter && f.meter->period_s && !cmd_interrupted)
		return fail(error, "%s is slow, and no whole reading of it falls within the recording: record for longer", f.meter->name);
	return ok;
}

const struct command record_command = {
	.name = "record",
	.operands = "[-- COMMAND...]",
	.summary = "Record counters beside a meter, as a trace to train on",
	.options = { options, metering_entries, counting_entries },
	.fewest_operands = 0,
	.most_operands = G_MAXINT,
	.run = run,
	.describe = describe,
};
