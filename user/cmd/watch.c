// SPDX-License-Identifier: GPL-2.0-or-later

#include <math.h>

#include "cmd/cmd.h"
#include "cmd/metering.h"
#include "gauge/gauge.h"
#include "kernel/cpus.h"

static char *meter_name;
static double duration_s;

static const GOptionEntry options[] = {
	{ "meter", 0, 0, G_OPTION_ARG_FILENAME, &meter_name, "Show a meter beside the estimate, or auto", "METER" },
	{ "duration", 'd', 0, G_OPTION_ARG_DOUBLE, &duration_s, "Stop after this long", "SECONDS" },
	{}
};

static void print_figure(int width, int decimals, double value)
{
	if (isnan(value))
		printf(" %*s", width, "-");
	else
		printf(" %*.*f", width, decimals, value);
}

static bool print_line(double time_s, double watts, double meter_watts, double mhz, double util_pct,
		       GError **error)
{
	printf("%7.1f", time_s);
	print_figure(10, 3, watts);
	if (meter_name) {
		print_figure(10, 3, meter_watts);
		print_figure(8, 1, 100 * (watts / meter_watts - 1));
	}
	print_figure(6, 0, mhz);
	print_figure(7, 1, util_pct);
	putchar('\n');
	return !fflush(stdout) || fail_errno(error, "standard output");
}

static bool show_window(const struct window *window, void *data, GError **error)
{
	double *time_s = data;

	*time_s += window->seconds;
	return print_line(*time_s, window->watts, window->meter_watts, window_khz(window) / 1000 ?: NAN,
			  window_util_pct(window), error);
}

/* Without privilege there is only the coarse reading, and without the module a guess. */
static bool poll_gauge(struct gauge *gauge, struct meter *meter, GError **error)
{
	cmd_catch_signals();
	if (!gauge_start(gauge, error))
		return false;
	for (int second = 1; !cmd_interrupted && (!duration_s || second < duration_s + 1); second++) {
		double meter_watts = NAN;
		struct lap lap;

		g_usleep(G_USEC_PER_SEC);
		if (!(gauge->link ? control_status(gauge->link, &gauge->status, error) : gauge_lap(gauge, 0, &lap, error)) ||
		    (meter && !meter_poll(meter, error)))
			return false;
		if (meter) {
			meter_watts = series_mean(meter->series, series_end_s(meter->series) - 1, series_end_s(meter->series));
			series_forget(meter->series, monotonic_s() - 1);
		}
		if (!print_line(second, gauge->link ? gauge->status.total.watts : lap.joules / lap.seconds, meter_watts, NAN,
				gauge->link ? NAN : 100 * lap.busy_s / lap.seconds / cpus_count("online"), error))
			return false;
	}
	return true;
}

static bool run(char **operands, int, GError **error)
{
	g_autoptr(Gauge) gauge = gauge_open(false, error);
	double time_s = 0;
	g_auto(Follower) f = { .take = show_window, .data = &time_s };

	if (!gauge)
		return false;
	if (gauge->kind == GAUGE_GUESS)
		cmd_note("with no module, this is from CPU times: %s, and likely within %.0f%%", gauge->status.origin, gauge->status.band_pct);
	f.spare_meters = meter_name ? meter_candidates(meter_name, nullptr, nullptr, error) : nullptr;
	if (meter_name && (!f.spare_meters || !metering_next(&f, error)))
		return false;
	f.stream = gauge->kind == GAUGE_FINE ? stream_open(nullptr, error) : nullptr;
	if (*error)
		return false;

	printf("%7s %10s%s %6s %7s%s\n", "time_s", "watts", f.meter ? "      meter  error_%" : "", "MHz",
	       "util_%", isnan(gauge->status.error_pct) ? "  (uncalibrated)" : "");
	return f.stream ? follow_command(&f, operands, duration_s, true, error) : poll_gauge(gauge, f.meter, error);
}

const struct command watch_command = {
	.name = "watch",
	.operands = "",
	.summary = "Print the estimate as it changes",
	.options = { options },
	.fewest_operands = 0,
	.most_operands = 0,
	.run = run,
	.describe = nullptr,
};
