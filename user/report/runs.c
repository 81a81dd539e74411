// SPDX-License-Identifier: GPL-2.0-or-later
/* What kwatt run prints, as text or as JSON, and reading that JSON back as a baseline. */

#include "report/runs.h"
#include "report/table.h"

constexpr double JOULES_PER_KWH = 3.6e6;
constexpr int FEWEST_COMPARED = 3;

static const char *const gauge_names[] = { "fine", "coarse", "guess" };

void runs_add(struct runs *runs, const struct measurement *m)
{
	spread_add(&runs->seconds, m->seconds);
	spread_add(&runs->machine_joules, m->machine.joules);
	spread_add(&runs->command_joules, m->command.joules);
	runs->machine_peak_watts = fmax(runs->machine_peak_watts, fmax(m->machine.peak_watts, m->machine.joules / m->seconds));
	runs->command_peak_watts = fmax(runs->command_peak_watts, fmax(m->command.peak_watts, m->command.joules / m->seconds));
}

/* The command's own energy is free of what else the machine did, so it is compared wherever it is known. */
static bool compares_commands(const struct runs_report *r)
{
	return r->runner->gauge->kind != GAUGE_COARSE;
}

static bool has_change(const struct runs_report *r)
{
	return fmin(r->runs.seconds.count, r->baseline.seconds.count) >= FEWEST_COMPARED;
}

static struct change change_of(const struct runs_report *r)
{
	return compares_commands(r) ? spread_compare(r->runs.command_joules, r->baseline.command_joules) :
				      spread_compare(r->runs.machine_joules, r->baseline.machine_joules);
}

/* Only if the whole interval is over the threshold, so that noise fails no job. */
bool runs_regressed(const struct runs_report *r)
{
	return has_change(r) && change_of(r).low_pct > r->threshold_pct;
}

static void add_usage_line(GString *text, const char *title, struct spread joules, double seconds, double peak_watts, const char *remark)
{
	if (isnan(joules.mean))
		return;
	g_string_append_printf(text, "%-8s %10.*f J", title, joules.mean < 1 ? 5 : 3, joules.mean);
	if (joules.count > 1)
		g_string_append_printf(text, " +- %4.1f%%", 100 * spread_deviation(joules) / joules.mean);
	g_string_append_printf(text, " %9.3f W mean %9.3f W peak%s\n", joules.mean / seconds, peak_watts, remark);
}

static void add_runs(GString *text, const struct runs *runs, const struct gauge *gauge)
{
	if (isnan(runs->machine_joules.mean))
		g_string_append(text, "machine  the command is too short to measure without privilege: use --repeat, or sudo\n");
	add_usage_line(text, "machine", runs->machine_joules, runs->seconds.mean, runs->machine_peak_watts,
		       gauge->kind == GAUGE_COARSE ? "  (by hwmon's 1 s means)" : "");
	add_usage_line(text, "command", runs->command_joules, runs->seconds.mean, runs->command_peak_watts, "  (above idle)");
	g_string_append_printf(text, "%-8s %10.3f s", "elapsed", runs->seconds.mean);
	if (runs->seconds.count > 1)
		g_string_append_printf(text, " +- %4.1f%%  (mean and standard deviation of %.0f runs)",
				       100 * spread_deviation(runs->seconds) / runs->seconds.mean, runs->seconds.count);
	g_string_append_c(text, '\n');
}

static void add_bill(GString *text, const struct runs_report *r, const char *title, double joules)
{
	if (isnan(joules) || (isnan(r->grams_per_kwh) && isnan(r->price_per_kwh)))
		return;
	g_string_append_printf(text, "%-8s %10.4g kWh", title, joules / JOULES_PER_KWH);
	if (!isnan(r->grams_per_kwh))
		g_string_append_printf(text, ", %.4g g CO2e", joules / JOULES_PER_KWH * r->grams_per_kwh);
	if (!isnan(r->price_per_kwh))
		g_string_append_printf(text, ", cost %.4g", joules / JOULES_PER_KWH * r->price_per_kwh);
	g_string_append_c(text, '\n');
}

static void add_model(GString *text, const struct gauge *gauge)
{
	struct status s = gauge->status;

	if (gauge->kind == GAUGE_GUESS)
		g_string_append_printf(text, "model    with no module, from CPU times: %s; uncalibrated", printable(s.origin));
	else if (isnan(s.error_pct))
		g_string_append_printf(text, "model    %s: the model is uncalibrated", printable(s.name));
	else
		g_string_append_printf(text, "model    %s, with a held-out error of %.1f%%", printable(s.name), s.error_pct);
	g_string_append_printf(text, isnan(s.band_pct) ? "\n" : ", and likely within %.0f%%\n", s.band_pct);
}

char *runs_text(const struct runs_report *r)
{
	GString *text = g_string_new(nullptr);

	add_runs(text, &r->runs, r->runner->gauge);
	add_bill(text, r, "machine", r->runs.machine_joules.mean);
	add_bill(text, r, "command", r->runs.command_joules.mean);
	if (has_change(r)) {
		struct change c = change_of(r);

		g_string_append_printf(text, "baseline %10.4g J\nchange   %+10.1f%%, and from %+.1f%% to %+.1f%% with 95%% confidence: %s\n",
				       (compares_commands(r) ? r->baseline.command_joules : r->baseline.machine_joules).mean, c.pct, c.low_pct,
				       c.high_pct, c.low_pct > 0 ? "it takes more" : c.high_pct < 0 ? "it takes less" : "no clear difference");
	}
	add_model(text, r->runner->gauge);
	if (r->runner->left_running)
		g_string_append(text, "note     the command left a process running, whose energy after its end is not counted\n");
	return g_string_free(text, false);
}

static json_t *usage_json(const struct runs_report *r, struct spread joules, double seconds, double peak_watts)
{
	double kwh = joules.mean / JOULES_PER_KWH;

	if (isnan(kwh))
		return json_null();
	json_t *json = json_pack("{s:o s:o s:o}", "joules", json_figure(joules.mean), "mean_watts", json_figure(joules.mean / seconds),
				 "peak_watts", json_figure(peak_watts));
	if (joules.count > 1)
		json_object_set_new(json, "deviation_joules", json_number(spread_deviation(joules)));
	if (!isnan(r->grams_per_kwh) || !isnan(r->price_per_kwh))
		json_object_update_new(json, json_pack("{s:o s:o s:o}", "kwh", json_number(kwh), "co2e_grams", json_number(kwh * r->grams_per_kwh),
						       "cost", json_number(kwh * r->price_per_kwh)));
	return json;
}

static json_t *change_json(const struct runs_report *r)
{
	struct change c = change_of(r);

	return !has_change(r) ? json_null() : json_pack("{s:o s:o s:o s:b}", "pct", json_figure(c.pct), "low_pct", json_figure(c.low_pct),
							"high_pct", json_figure(c.high_pct), "regressed", runs_regressed(r));
}

char *runs_json(const struct runs_report *r)
{
	const struct gauge *gauge = r->runner->gauge;
	const struct runs *runs = &r->runs;

	return json_to_text(json_pack("{s:o s:o s:o s:b s:i s:i s:s s:I s:o s:o s:b s:b s:o}", "seconds", json_figure(runs->seconds.mean),
				      "machine", usage_json(r, runs->machine_joules, runs->seconds.mean, runs->machine_peak_watts),
				      "command", usage_json(r, runs->command_joules, runs->seconds.mean, runs->command_peak_watts),
				      "uncalibrated", isnan(gauge->status.error_pct), "status", r->runner->status, "runs", (int)runs->seconds.count,
				      "source", gauge_names[gauge->kind], "model_id", (json_int_t)(gauge->status.model_hash ?: g_str_hash(gauge->status.origin)),
				      "model_error_pct", json_number(gauge->status.error_pct), "model_band_pct", json_number(gauge->status.band_pct),
				      "too_short", isnan(runs->machine_joules.mean), "left_running", r->runner->left_running, "change", change_json(r)));
}

/* Another model would differ by more than any regression. */
bool runs_read(struct runs *runs, const char *path, const struct gauge *gauge, GError **error)
{
	json_error_t cause;
	json_auto_t *json = json_load_file(path, 0, &cause);
	double joules, deviation;
	const char *source;
	json_int_t model_id;
	int count;

	if (!json)
		return fail(error, "%s:%d: %s", path, MAX(cause.line, 1), cause.text);
	if (json_unpack(json, "{s:i s:s s:I}", "runs", &count, "source", &source, "model_id", &model_id) || count < FEWEST_COMPARED)
		return fail(error, "%s: a baseline is what 'kwatt run --repeat N --json' writes, with N at least %d", path, FEWEST_COMPARED);
	if (strcmp(source, gauge_names[gauge->kind]) || model_id != (gauge->status.model_hash ?: g_str_hash(gauge->status.origin)))
		return fail(error, "%s: it was measured with another model or privilege: measure it again, or use --against", path);
	if (json_unpack(json, "{s:{s:F s:F}}", gauge->kind == GAUGE_COARSE ? "machine" : "command", "joules", &joules,
			"deviation_joules", &deviation) || !(joules > 0))
		return fail(error, "%s: it has no energy to compare with", path);
	runs->seconds.count = count;
	runs->command_joules = (struct spread){ count, joules, deviation * deviation * (count - 1) };
	runs->machine_joules = runs->command_joules;
	return true;
}
