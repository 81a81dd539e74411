// SPDX-License-Identifier: GPL-2.0-or-later

#include <math.h>

#include "cmd/cmd.h"
#include "json.h"
#include "report/cap.h"
#include "report/model.h"
#include "report/table.h"
#include "saved.h"

static const GOptionEntry options[] = {
	{ "json", 0, 0, G_OPTION_ARG_NONE, &cmd_wants_json, "Print JSON, for scripts", nullptr },
	{}
};

static const char *or_null(const char *text)
{
	return text[0] ? text : nullptr;
}

static json_t *check_json(struct check check)
{
	return isnan(check.error_pct) ? json_null() :
	       json_pack("{s:o s:o s:o s:b}", "error_pct", json_figure(check.error_pct), "bias_pct", json_figure(check.bias_pct),
			 "time_s", json_number(check.time_s), "passed", check.passed);
}

static json_t *learning_json(struct learning l)
{
	return !l.state[0] ? json_null() :
	       json_pack("{s:s s:s? s:o s:o s:i}", "state", l.state, "meter", or_null(l.meter), "live_error_pct", json_figure(l.error_pct),
			 "meter_seen_s", json_number(l.meter_seen_s), "windows", l.windows);
}

static void print_json(const struct status *s)
{
	json_t *components = json_array(), *model = json_null();
	g_autofree char *text = nullptr;

	for (const struct channel_status *c = s->components; c < s->components + s->nr_components; c++)
		json_array_append_new(components, json_pack("{s:s s:o s:o}", "name", c->name,
							    "watts", json_number(c->watts),
							    "joules", json_number(c->joules)));
	if (s->name[0])
		model = json_pack("{s:s s:s s:b s:o s:s? s:b s:s? s:o s:b s:o}", "name", s->name, "origin", s->origin,
				  "uncalibrated", isnan(s->error_pct),
				  "held_out_error_pct", json_number(s->error_pct),
				  "hardware", or_null(s->hardware), "other_hardware", s->other_hardware,
				  "meter_scope", or_null(s->meter_scope), "band_pct", json_number(s->band_pct),
				  "known_hardware", s->hardware[0] && !s->other_hardware,
				  "verified", check_json(saved_read_check(s->model_hash)));
	text = json_to_text(json_pack("{s:o s:o s:s? s:o s:o s:o s:i s:i s:o s:o s:s? s:s? s:o s:o}",
				      "watts", json_number(s->total.watts),
				      "joules", json_number(s->total.joules),
				      "no_data", or_null(s->no_data), "model", model,
				      "components", components,
				      "out_of_range_pct", json_number(s->out_of_range_pct),
				      "uncovered_cpus", s->uncovered_cpus,
				      "isolated_cpus", s->isolated_cpus,
				      "isolated_energy_pct", json_number(s->isolated_pct),
				      "window_ms", json_number(s->window_ms ? s->window_ms : NAN),
				      "tick_hook", or_null(s->tick_hook),
				      "frequency", or_null(s->frequency_source), "cap", cap_json(&s->cap),
				      "learning", learning_json(saved_read_learning())));
	fputs(text, stdout);
}

static void print_reading(const struct status *s)
{
	printf("power:        %g W%s\n", s->total.watts, isnan(s->error_pct) ? " (uncalibrated)" : "");
	for (guint i = 0; s->nr_components > 1 && i < s->nr_components; i++)
		printf("              %g W %s\n", s->components[i].watts, s->components[i].name);
	printf("energy:       %.10g J\n", s->total.joules);
	printf("out of range: %.1f%% of the time\n", s->out_of_range_pct);
	if (s->uncovered_cpus)
		printf("not counted:  %u of the CPUs, which the model does not cover\n", s->uncovered_cpus);
	if (s->isolated_cpus)
		printf("isolated:     %.1f%% of the energy is from the busy time of %u nohz_full CPU%s\n",
		       s->isolated_pct, s->isolated_cpus, s->isolated_cpus == 1 ? "" : "s");
}

/* The text lasts until the next call. */
static const char *time_since(double time_s)
{
	static char text[32];
	double s = fmax(g_get_real_time() / 1e6 - time_s, 0);

	snprintf(text, sizeof(text), "%.0f %s ago", s / (s < 120 ? 1 : s < 7200 ? 60 : s < 172800 ? 3600 : 86400),
		 s < 120 ? "s" : s < 7200 ? "min" : s < 172800 ? "h" : "days");
	return text;
}

static void print_model(const struct status *s)
{
	struct check check = saved_read_check(s->model_hash);

	printf("model:        %s (%s)\n", s->name, s->origin);
	if (s->hardware[0])
		printf("made on:      %s%s\n", s->hardware, s->other_hardware ? ", which is OTHER HARDWARE than this" : "");
	else if (!isnan(s->error_pct))
		puts("made on:      " NOT_FROM_HERE);
	if (s->meter_scope[0])
		printf("covers:       %s power\n", s->meter_scope);
	if (!isnan(s->error_pct))
		printf("error:        %.2f%% on held-out data\n", s->error_pct);
	else if (!isnan(s->band_pct))
		printf("error:        uncalibrated, and likely within %.0f%%\n", s->band_pct);
	else
		puts("error:        uncalibrated");
	if (!isnan(check.error_pct))
		printf("verified:     %.2f%% beside a meter, %s%s\n", check.error_pct, time_since(check.time_s), check.passed ? "" : "; it FAILED");
}

static void print_learning(struct learning l)
{
	if (l.state[0])
		printf("learner:      %s\n", printable(l.state));
	if (!isnan(l.error_pct))
		printf("live error:   %.2f%% beside the meter, which was last seen %s\n", l.error_pct, time_since(l.meter_seen_s));
}

static void print_text(const struct status *s)
{
	if (s->no_data[0])
		printf("power:        no data: %s\n", s->no_data);
	else
		print_reading(s);
	if (s->name[0])
		print_model(s);
	print_learning(saved_read_learning());
	if (s->cap.state != KWATT_CAP_OFF)
		cap_print(&s->cap);
	if (s->window_ms)
		printf("sampling:     %u ms windows, %s hook\nfrequency:    %s\n", s->window_ms,
		       s->tick_hook, s->frequency_source);
}

static bool run(char **, int, GError **error)
{
	g_autoptr(Link) link = link_open(error);
	struct status status;

	if (!link || !control_status(link, &status, error))
		return false;
	(cmd_wants_json ? print_json : print_text)(&status);
	return true;
}

const struct command status_command = {
	.name = "status",
	.operands = "",
	.summary = "Show the reading, the model behind it, and its quality",
	.options = { options },
	.fewest_operands = 0,
	.most_operands = 0,
	.run = run,
	.describe = nullptr,
};
