// SPDX-License-Identifier: GPL-2.0-or-later

#include <math.h>

#include "cmd/cmd.h"
#include "cmd/reading.h"
#include "fit/fleet.h"
#include "model/predict.h"
#include "report/table.h"

static char **model_options;
static double bound_pct = 1;
static int fleet_size;
static gboolean as_series;

static const GOptionEntry options[] = {
	{ "model", 'm', 0, G_OPTION_ARG_FILENAME_ARRAY, &model_options, "For the machines that match, or all; the first match wins", "[PATTERN=]MODEL" },
	{ "bound", 0, 0, G_OPTION_ARG_DOUBLE, &bound_pct, "The error to meter enough machines for (default 1)", "PERCENT" },
	{ "fleet", 0, 0, G_OPTION_ARG_INT, &fleet_size, "Machines of each kind in the fleet (default: very many)", "N" },
	{ "series", 0, 0, G_OPTION_ARG_NONE, &as_series, "Print the cluster's watts over time, as CSV", nullptr },
	{ "json", 0, 0, G_OPTION_ARG_NONE, &cmd_wants_json, "Print JSON, for scripts", nullptr },
	{}
};

struct cluster {
	const struct fleet *fleet;
	double *estimates;	/* for each window */
	bool *assigned;		/* for each machine */
	json_t *machines;
	json_t *kinds;
};

/* Adds the machine's row, and returns how much its meter reads above the estimate. */
static double add_machine(struct cluster *c, guint machine, const struct model *model)
{
	const struct fleet *fleet = c->fleet;
	double all = 0, count = 0, estimated = 0, measured = 0, errors = 0, metered = 0;

	for (size_t i = fleet->starts[machine]; i < fleet->starts[machine + 1]; i++) {
		double estimate = c->estimates[fleet->windows[i]];
		double watts = fleet->trace->watts ? window_watts(fleet->trace, fleet->windows[i]) : NAN;

		if (isnan(estimate))
			continue;
		all += estimate;
		count++;
		if (!(watts > 0))
			continue;
		estimated += estimate;
		measured += watts;
		errors += fabs(estimate / watts - 1);
		metered++;
	}
	json_array_append_new(c->machines, json_pack("{s:s s:s s:I s:o s:o s:o s:o}",
						     "machine", fleet->names->pdata[machine], "model", model->name,
						     "windows", (json_int_t)count,
						     "estimate_watts", json_figure(all / count),
						     "measured_watts", json_figure(measured / metered),
						     "bias_pct", json_figure(100 * (measured / estimated - 1)),
						     "mape_pct", json_figure(100 * errors / metered)));
	return 100 * (measured / estimated - 1);
}

static void add_kind(struct cluster *c, const struct model *model, const GArray *members)
{
	double sum = 0, squares = 0, low = NAN, high = NAN, spread;
	guint metered = 0;

	for (guint i = 0; i < members->len; i++) {
		double bias = add_machine(c, g_array_index(members, guint, i), model);

		if (isnan(bias))
			continue;
		sum += bias;
		squares += bias * bias;
		low = fmin(low, bias);
		high = fmax(high, bias);
		metered++;
	}
	spread = metered > 1 ? sqrt(fmax(squares - sum * sum / metered, 0) / (metered - 1)) : NAN;
	json_array_append_new(c->kinds, json_pack("{s:s s:b s:i s:i s:o s:o s:o}", "model", model->name,
						  "uncalibrated", isnan(model_error_pct(model)),
						  "machines", members->len, "metered", metered,
						  "deviation_pct", json_figure(spread), "range_pct", json_figure(high - low),
						  "to_meter", json_number(metered > 1 ?
						  machines_to_meter(spread, metered, bound_pct, fleet_size) : NAN)));
}

static bool apply_model(struct cluster *c, const char *option, GError **error)
{
	const struct fleet *fleet = c->fleet;
	const char *equals = g_file_test(option, G_FILE_TEST_EXISTS) ? nullptr : strchr(option, '=');
	g_autofree char *pattern = equals ? g_utf8_strdown(option, equals - option) : g_strdup("*");
	g_autoptr(Model) model = model_read(equals ? equals + 1 : option, error);
	g_autoptr(GArray) members = g_array_new(false, false, sizeof(guint));
	g_autoptr(GArray) windows = g_array_new(false, false, sizeof(guint32));
	g_autofree struct prediction *predictions = nullptr;

	if (!model)
		return false;
	for (guint machine = 0; machine < fleet->names->len; machine++) {
		g_autofree char *name = g_utf8_strdown(fleet->names->pdata[machine], -1);

		if (c->assigned[machine] || !g_pattern_match_simple(pattern, name))
			continue;
		c->assigned[machine] = true;
		g_array_append_val(members, machine);
		g_array_append_vals(windows, fleet->windows + fleet->starts[machine],
				    fleet->starts[machine + 1] - fleet->starts[machine]);
	}
	if (!members->len)
		return fail(error, "--model %s: no machine is left that matches", option);
	predictions = predict(model, fleet->trace, (guint32 *)windows->data, windows->len, error);
	for (guint i = 0; predictions && i < windows->len; i++)
		c->estimates[g_array_index(windows, guint32, i)] = predictions[i].watts;
	if (predictions)
		add_kind(c, model, members);
	return predictions;
}

static void print_series(const GArray *moments)
{
	cmd_clear_progress();
	puts("time_s,machines,watts_estimate,watts");
	for_each_item(moment, moment, moments) {
		printf("%.3f,%u,", moment->time_s, moment->machines);
		if (!isnan(moment->estimate))
			printf("%.6f", moment->estimate);
		putchar(',');
		if (!isnan(moment->measured))
			printf("%.6f", moment->measured);
		putchar('\n');
	}
}

static json_t *sum_json(const GArray *moments)
{
	double estimated = 0, complete = 0, measured = 0, errors = 0, squares = 0, metered = 0;
	double low = NAN, high = NAN;

	for_each_item(moment, m, moments) {
		if (isnan(m->estimate))
			continue;
		estimated += m->estimate;
		complete++;
		if (isnan(m->measured))
			continue;
		measured += m->measured;
		errors += fabs(m->estimate / m->measured - 1);
		squares += pow(m->estimate - m->measured, 2);
		low = fmin(low, m->measured);
		high = fmax(high, m->measured);
		metered++;
	}
	return json_pack("{s:I s:I s:o s:o s:o s:o}", "times", (json_int_t)complete,
			 "incomplete", (json_int_t)(moments->len - complete),
			 "estimate_watts", json_figure(estimated / complete),
			 "measured_watts", json_figure(measured / metered),
			 "mape_pct", json_figure(100 * errors / metered),
			 "dre_pct", json_figure(100 * sqrt(squares / metered) / (high - low)));
}

static bool check_machines(const struct cluster *c, GError **error)
{
	const struct fleet *fleet = c->fleet;
	const struct trace *trace = fleet->trace;

	for (guint machine = 0; machine < fleet->names->len; machine++) {
		const char *name = fleet->names->pdata[machine];
		bool estimated = false, timed = false;

		if (!c->assigned[machine])
			return fail(error, "no --model matches the machine '%s'", name);
		for (size_t i = fleet->starts[machine]; i < fleet->starts[machine + 1]; i++) {
			estimated |= !isnan(c->estimates[fleet->windows[i]]);
			timed |= !isnan(trace->time_s[trace->window_start[fleet->windows[i]]]);
		}
		if (!estimated || !timed)
			return trace_fail_at(trace, trace->window_start[fleet->windows[fleet->starts[machine]]], error,
					     "no row of the machine '%s' has %s", name,
					     timed ? "all the columns that its model needs" : "a time_s");
	}
	return true;
}

static bool show(struct cluster *c, GError **error)
{
	g_autofree char *summary = nullptr;

	if (!check_machines(c, error))
		return false;
	g_autoptr(GArray) moments = fleet_sum(c->fleet, c->estimates);
	if (as_series) {
		print_series(moments);
		return true;
	}
	json_t *sum = sum_json(moments);
	summary = g_strdup_printf("The last table is the sum over machines, at the times when none is missing; its minimum stands in\nfor idle. to_meter keeps the sum's bias within %g%%, 19 times in 20.",
				  bound_pct);
	cmd_show(json_pack("{s:O s:O s:o s:f}", "machines", c->machines, "kinds", c->kinds, "cluster", sum,
			   "bound_pct", bound_pct), json_pack("[O O [O]]", c->machines, c->kinds, sum), summary);
	return true;
}

static bool run(char **paths, int count, GError **error)
{
	g_autoptr(Fleet) fleet = nullptr;
	json_auto_t *machines = json_array();
	json_auto_t *kinds = json_array();

	if (!model_options || !(bound_pct > 0 && bound_pct <= 100) || fleet_size < 0)
		return fail(error, "it takes a --model, a --bound over 0 and up to 100, and a positive --fleet");
	if (as_series && cmd_wants_json)
		return fail(error, "--series prints CSV, and does not go with --json");
	g_autoptr(Trace) trace = reading_trace(paths, count, error);
	if (!trace)
		return false;
	if (!trace->time_s)
		return fail(error, "%s: no column 'time_s' to line the machines up by", paths[0]);
	fleet = fleet_new(trace);
	g_autofree double *estimates = g_new(double, trace->nr_windows);
	g_autofree bool *assigned = g_new0(bool, fleet->names->len);
	struct cluster c = (struct cluster){ fleet, estimates, assigned, machines, kinds };
	for (char **option = model_options; *option; option++) {
		if (!apply_model(&c, *option, error))
			return false;
	}
	return show(&c, error);
}

const struct command cluster_command = {
	.name = "cluster",
	.operands = "--model MODEL TRACE...",
	.summary = "Sum the power of many machines, and show how they differ",
	.options = { options, reading_entries },
	.fewest_operands = 1,
	.most_operands = G_MAXINT,
	.run = run,
	.describe = nullptr,
};
