// SPDX-License-Identifier: GPL-2.0-or-later

#include <math.h>
#include <unistd.h>

#include "cmd/counting.h"
#include "cmd/loading.h"
#include "cmd/metering.h"
#include "cmd/reading.h"
#include "cmd/stepping.h"
#include "cmd/training.h"
#include "kernel/hardware.h"
#include "output.h"
#include "saved.h"

constexpr int DEFAULT_BUDGET_S = 600;
/* A slow meter gives one reading a step, so by default it gets this many, however long they take. */
constexpr int SLOW_STEPS = 40;
constexpr int FEWEST_STEPS = 16;
constexpr int MOST_BUDGET_S = 7 * 24 * 3600;
/* A person needs this long for each load. */
constexpr int MANUAL_STEP_S = 15;

static struct training_job job = { .output_path = SAVED_MODEL, .name = "calibrated" };
static char *trace_path, *temporary_directory = "/var/tmp";
static double budget_s = NAN;
static gboolean restart;

static gboolean parse_budget(const char *option, const char *text, void *, GError **error)
{
	return cmd_parse_seconds(option, text, &budget_s, error);
}

static const GOptionEntry options[] = {
	{ "budget", 0, 0, G_OPTION_ARG_CALLBACK, parse_budget, "How long to take, such as 90s, 10m (the default, but for a slow meter) or 1h", "TIME" },
	{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &job.output_path, "Where to write the model (default " SAVED_MODEL ")", "MODEL" },
	{ "trace", 0, 0, G_OPTION_ARG_FILENAME, &trace_path, "Where to keep the trace (default: beside the model)", "TRACE" },
	{ "name", 0, 0, G_OPTION_ARG_FILENAME, &job.name, "The model's name (default: calibrated)", "NAME" },
	{ "temp-dir", 0, 0, G_OPTION_ARG_FILENAME, &temporary_directory, "On the disk to load (default /var/tmp)", "DIRECTORY" },
	{ "restart", 0, 0, G_OPTION_ARG_NONE, &restart, "Discard an interrupted calibration", nullptr },
	{}
};

static char *describe(void)
{
	return g_strdup("It runs stress-ng's loads, or else COMMAND again and again, at each of several\n"
			"frequencies and unpinned. Run it again after an interruption, and it goes on.\n");
}

static bool probes(const struct calibration *c)
{
	return isnan(metering_lag_s) && !c->f.meter->is_manual;
}

static void show_step(const struct calibration *c, guint index, const struct step *step)
{
	guint left_s = (c->sweep->nr_steps - index) * c->step_s;
	g_autoptr(GString) text = g_string_new(nullptr);

	g_string_printf(text, "step %u of %u, %u:%02u left: %s", index + 1, c->sweep->nr_steps, left_s / 60, left_s % 60,
			c->command && step->load.kind != LOAD_IDLE ? "the command" : load_name(&step->load));
	if (!c->command && step->load.kind != LOAD_IDLE)
		g_string_append_printf(text, " on %d of the CPUs", CPU_COUNT(&step->load.cpus));
	for (guint t = 0; t < c->sweep->nr_types && step->khz[t]; t++)
		g_string_append_printf(text, t ? "/%u" : " at %u", step->khz[t] / 1000);
	cmd_status_line("%s%s", text->str, step->khz[0] ? " MHz" : c->sweep->nr_pinned > 1 ? ", unpinned" : "");
}

static bool run_steps(struct calibration *c, guint first, GError **error)
{
	/* Steps keep to a timetable, so that slow starts do not add up past the budget. */
	double start_s = monotonic_s() - first * c->step_s;

	c->f.take = trace_writer_add;
	c->f.data = &c->writer;
	for (guint index = first; index < c->sweep->nr_steps; index++) {
		struct step step = sweep_step(c->sweep, index);

		/* The command is stopped only once, so each P-state's idle step comes first. */
		if (c->command)
			step.load.kind = index < c->sweep->nr_states ? LOAD_IDLE : LOAD_MIXED;
		c->f.workload = c->command ? "command" : load_name(&step.load);
		c->f.run = index + 1;
		show_step(c, index, &step);
		if (!step_start(c, &step, error))
			return false;
		if (c->f.meter->is_manual || c->f.meter->period_s ? !step_hold_for_reading(c, &step, error) :
		    !step_hold(c, &step, fmax(start_s + (index + 1) * c->step_s - monotonic_s(), c->step_s / 2), error))
			return false;
	}
	return follow_finish(&c->f, error);
}

static bool plan_steps(struct calibration *c, GError **error)
{
	const struct meter *meter = c->f.meter;
	double least_s, steps;

	c->step_s = meter->is_manual ? MANUAL_STEP_S : fmax(meter->period_s, STEP_WINDOWS * c->f.stream->window_ms / 1e3);
	least_s = (probes(c) ? PULSES_S : 0) + FEWEST_STEPS * c->step_s;
	if (budget_s < least_s || budget_s > MOST_BUDGET_S)
		return fail(error, "--budget must be from %.0f s to a week%s", least_s, meter->period_s ? ", as this meter is slow" : "");
	steps = ((isnan(budget_s) ? DEFAULT_BUDGET_S : budget_s) - (probes(c) ? PULSES_S + EDGES_S : 0)) / c->step_s;
	g_clear_pointer(&c->sweep, sweep_free);
	c->sweep = sweep_new(c->writer.domains, fmax(steps, isnan(budget_s) && meter->period_s ? SLOW_STEPS : FEWEST_STEPS));
	return true;
}

/* Probing may change the meter, or find it slow, so the steps are planned again. */
static bool prepare_meter(struct calibration *c, GError **error)
{
	if ((probes(c) && !probe_meters(c, error)) || !plan_steps(c, error))
		return false;
	c->writer.meter_scope = c->f.meter->scope;
	cmd_note("measuring %s power with %s", c->f.meter->scope, c->f.meter->name);
	if (c->f.meter->period_s)
		cmd_note("it is slow, and needs about %.0f s for each load", c->step_s);
	return true;
}

static bool measure(struct calibration *c, GError **error)
{
	guint run;

	c->f.stream = counting_start(&c->writer, error);
	if (!c->f.stream || !plan_steps(c, error) || !trace_writer_resume(&c->writer, restart, &run, error))
		return false;
	if (run)
		cmd_note("resuming at step %u, from %s", run, c->writer.partial_path);
	if (!prepare_meter(c, error) || !run_steps(c, run ? run - 1 : 0, error)) {
		if (c->writer.nr_windows || run)
			cmd_note("the rows so far are in %s, and the same command resumes", c->writer.partial_path);
		else
			unlink(c->writer.partial_path);
		return false;
	}
	metering_report(c->f.meter);
	return trace_writer_close(&c->writer, error);
}

static bool train_and_load(GError **error)
{
	g_autoptr(Trace) trace = reading_trace(&trace_path, 1, error);
	g_autoptr(Dataset) dataset = trace ? fitting_dataset(trace, "useful", error) : nullptr;

	job.event_options = counting_events;
	job.chose_loads = true;
	fitting.method = method_find(nullptr, nullptr);
	g_autoptr(Model) model = dataset ? training_run(dataset, &job, error) : nullptr;
	if (!model)
		return false;
	printf("files:     %s and %s\n", job.output_path, trace_path);
	return loading_run(model, error);
}

/* The recording would have the running model's windows and core types, so that goes, and comes back if this fails. */
static bool set_model_aside(struct link *link, GBytes **image, GError **error)
{
	g_autoptr(GError) refusal = nullptr;
	g_autoptr(GArray) types = hardware_core_types(counting_core_types, error);
	struct kwatt_tables m;
	g_autoptr(GBytes) running = types ? control_read_back(link, &m, &refusal) : nullptr;

	if (!running)
		return types && (refusal->code == ENODATA || fail(error, "%s", refusal->message));
	if (!counting_core_types && m.image->window_ms == (guint)(counting_window_ms ?: KWATT_MAX_WINDOW_MS) &&
	    kwatt_count(&m, KWATT_DOMAINS) == types->len && !memcmp(m.domains, types->data, types->len * sizeof(*m.domains)))
		return true;
	cmd_note("the running model has other windows or core types, and is unloaded meanwhile");
	*image = g_steal_pointer(&running);
	return control_unload(link, error);
}

static bool check_start(struct link *link, int count, GError **error)
{
	struct status status;
	g_autofree char *program = g_find_program_in_path(LOAD_PROGRAM);
	g_autofree char *directory = g_path_get_dirname(job.output_path);
	size_t stem = strlen(job.output_path) - (g_str_has_suffix(job.output_path, ".json") ? strlen(".json") : 0);

	trace_path = trace_path ?: g_strdup_printf("%.*s.trace.csv", (int)stem, job.output_path);
	if (output_is_stream(job.output_path) || output_is_stream(trace_path) || !strcmp(trace_path, job.output_path))
		return fail(error, "the model and the trace must be two files");
	if (!control_status(link, &status, error))
		return false;
	if (status.cap.state != KWATT_CAP_OFF)
		return fail(error, "a cap would keep the sweep from full power: run 'kwatt cap off' first");
	if (!count && !program)
		return fail(error, "the loads need " LOAD_PROGRAM ": install it, or give your own after --");
	if (!strcmp(job.output_path, SAVED_MODEL))
		g_mkdir_with_parents(directory, 0755);
	if (access(directory, W_OK))
		return fail_errno(error, directory) || (geteuid() && fail_in(error, "this needs root: "));
	return count || !access(temporary_directory, W_OK) || fail_errno(error, temporary_directory);
}

static bool run(char **command, int count, GError **error)
{
	g_autoptr(Link) link = link_open(error);
	struct calibration c = { .command = count ? command : nullptr, .temporary_directory = temporary_directory };
	g_autoptr(GBytes) set_aside = nullptr;

	counting_os = true;
	bool ok = link && check_start(link, count, error) && metering_start(&c.f, nullptr, error);
	cmd_catch_signals();
	c.link = ok && set_model_aside(link, &set_aside, error) ? link_open(error) : nullptr;
	c.writer = (struct trace_writer){ .path = trace_path, .resumable = true };
	ok = c.link && measure(&c, error);

	g_clear_pointer(&c.load, group_end);
	g_clear_pointer(&c.last_load, group_end);
	g_clear_pointer(&c.link, link_close);
	g_clear_pointer(&c.sweep, sweep_free);
	follow_clear(&c.f);
	trace_writer_clear(&c.writer);
	ok = ok && train_and_load(error);
	if (!ok && set_aside && !control_load(link, set_aside, nullptr))
		cmd_note("the earlier model could not be loaded again");
	return ok;
}

const struct command calibrate_command = {
	.name = "calibrate",
	.operands = "[-- COMMAND...]",
	.summary = "Measure this machine beside a meter, then train and load a model",
	.options = { options, metering_entries, counting_entries },
	.fewest_operands = 0,
	.most_operands = G_MAXINT,
	.run = run,
	.describe = describe,
};
