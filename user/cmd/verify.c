// SPDX-License-Identifier: GPL-2.0-or-later

#include <math.h>

#include "cmd/metering.h"
#include "saved.h"

constexpr int DEFAULT_DURATION_S = 60;
constexpr int SLOW_DURATION_S = 240;
constexpr int LEAST_TOLERANCE_PCT = 3;
constexpr int UNCALIBRATED_TOLERANCE_PCT = 10;
constexpr int FEWEST_WINDOWS = 3;
/* Few meters resolve less. */
constexpr double COMPARED_S = 0.9;

static double duration_s, tolerance_pct = NAN;

static const GOptionEntry options[] = {
	{ "duration", 'd', 0, G_OPTION_ARG_DOUBLE, &duration_s, "Stop after this long (default 60, 240 with a slow meter, or when COMMAND ends)", "SECONDS" },
	{ "tolerance", 0, 0, G_OPTION_ARG_DOUBLE, &tolerance_pct, "The most mean error that passes (default: twice the held-out one, from 3)", "PERCENT" },
	{ "json", 0, 0, G_OPTION_ARG_NONE, &cmd_wants_json, "Print JSON, for scripts", nullptr },
	{}
};

struct comparison {
	guint windows;
	double seconds, model_joules, meter_joules, error_pct;
};

static struct comparison compare(const GPtrArray *windows)
{
	struct comparison c = { 0 }, compared = {};

	for (guint i = 0; i < windows->len; i++) {
		const struct window *w = windows->pdata[i];

		if (!(w->meter_watts > 0) || isnan(w->watts))
			continue;
		c.windows++;
		c.seconds += w->seconds;
		c.model_joules += w->watts * w->seconds;
		c.meter_joules += w->meter_watts * w->seconds;
		if (c.seconds - compared.seconds < COMPARED_S)
			continue;
		c.error_pct += 100 * (c.seconds - compared.seconds) *
			       fabs((c.model_joules - compared.model_joules) / (c.meter_joules - compared.meter_joules) - 1);
		compared = c;
	}
	c.error_pct /= compared.seconds;
	return c;
}

static bool judge(const struct follower *f, guint32 model_hash, GError **error)
{
	struct comparison c = compare(f->kept);
	double bias_pct = 100 * (c.model_joules / c.meter_joules - 1);
	const struct check check = { c.error_pct, bias_pct, g_get_real_time() / 1e6, c.error_pct <= tolerance_pct };
	g_autofree char *summary = nullptr;
	g_autoptr(GError) unsaved = nullptr;

	if ((c.windows < FEWEST_WINDOWS && !f->meter->period_s) || isnan(c.error_pct))
		return fail(error, "only %u windows have both an estimate and a reading: run for longer", c.windows);
	summary = g_strdup_printf("meter:  %.4g W, by %s\nmodel:  %.4g W (%+.2f%%)\nerror:  %.2f%% in the mean, %s, over %.0f s; up to %.2f%% passes",
				  c.meter_joules / c.seconds, f->meter->name, c.model_joules / c.seconds, bias_pct,
				  c.error_pct, f->meter->period_s ? "reading by reading" : "second by second", c.seconds, tolerance_pct);
	cmd_show(json_pack("{s:i s:o s:o s:o s:o s:o s:o s:b}", "windows", c.windows,
			   "meter_watts", json_figure(c.meter_joules / c.seconds),
			   "model_watts", json_figure(c.model_joules / c.seconds), "bias_pct", json_figure(bias_pct),
			   "error_pct", json_figure(c.error_pct), "tolerance_pct", json_figure(tolerance_pct),
			   "lag_s", json_figure(f->lag_s), "passed", check.passed), nullptr, summary);
	if (!saved_write_check(model_hash, &check, &unsaved))
		cmd_note("the result is not kept for 'kwatt status': %s", unsaved->message);
	return check.passed || fail(error, "the model has drifted from the meter: run 'kwatt calibrate'");
}

static bool run(char **command, int count, GError **error)
{
	g_auto(Follower) f = { .kept = follow_new_kept() };
	g_autoptr(Link) link = link_open(error);
	struct status status;

	if (duration_s < 0 || tolerance_pct < 0)
		return fail(error, "--duration and --tolerance must be positive");
	if (!link || !control_status(link, &status, error))
		return false;
	if (status.no_data[0])
		return fail(error, "no reading: %s", status.no_data);
	if (!metering_start(&f, status.meter_scope, error))
		return false;
	if (status.meter_scope[0] && strcmp(status.meter_scope, f.meter->scope) && !strstr(status.meter_scope, METER_UNKNOWN) &&
	    strcmp(f.meter->scope, METER_UNKNOWN))
		return fail(error, "the model covers %s power, and %s covers %s power: choose another --meter, or give its --scope",
			    status.meter_scope, f.meter->name, f.meter->scope);
	if (isnan(tolerance_pct))
		tolerance_pct = isnan(status.error_pct) ? UNCALIBRATED_TOLERANCE_PCT :
							  fmax(2 * status.error_pct, LEAST_TOLERANCE_PCT);
	if (f.meter->is_manual)
		cmd_note("type the watts now and then; each number covers the time since the last");

	f.stream = stream_open(nullptr, error);
	if (!duration_s && !count)
		duration_s = f.meter->period_s ? SLOW_DURATION_S : DEFAULT_DURATION_S;
	if (!f.stream || !follow_command(&f, command, duration_s, true, error))
		return false;
	metering_remove_lag(&f);
	metering_report(f.meter);
	return judge(&f, status.model_hash, error);
}

const struct command verify_command = {
	.name = "verify",
	.operands = "[-- COMMAND...]",
	.summary = "Compare the running model with a meter, and fail if it has drifted",
	.options = { options, metering_entries },
	.fewest_operands = 0,
	.most_operands = G_MAXINT,
	.run = run,
	.describe = nullptr,
};
