// SPDX-License-Identifier: GPL-2.0-or-later

#include <math.h>

#include "cmd/cmd.h"
#include "cmd/metering.h"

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

/* Without privilege there is only the coarse reading. */
static bool poll_status(struct link *link, struct meter *meter, GError **error)
{
	cmd_catch_signals();
	for (int second = 1; !cmd_interrupted && (!duration_s || second < duration_s + 1); second++) {
		double meter_watts = NAN;
		struct status status;

		g_usleep(G_USEC_PER_SEC);
		if (!control_status(link, &status, error) || (meter && !meter_poll(meter, error)))
			return false;
		if (meter) {
			meter_watts = series_mean(meter->series, series_end_s(meter->series) - 1, series_end_s(meter->series));
			series_forget(meter->series, monotonic_s() - 1);
		}
		if (!print_line(second, status.total.watts, meter_watts, NAN, NAN, error))
			return false;
	}
	return true;
}

static bool run(char **operands, int, GError **error)
{
	g_autoptr(Link) link = link_open(error);
	g_autoptr(GError) refusal = nullptr;
	struct status status;
	double time_s = 0;
	g_auto(Follower) f = { .take = show_window, .data = &time_s };

	if (!link || !control_status(link, &status, error))
		return false;
	if (status.no_data[0])
		return fail(error, "no reading: %s", status.no_data);
	f.spare_meters = meter_name ? meter_candidates(meter_name, nullptr, nullptr, error) : nullptr;
	if (meter_name && (!f.spare_meters || !metering_next(&f, error)))
		return false;
	f.stream = stream_open(nullptr, &refusal);
	if (!f.stream && refusal->code != EPERM)
		return fail(error, "%s", refusal->message);

	printf("%7s %10s%s %6s %7s%s\n", "time_s", "watts", f.meter ? "      meter  error_%" : "", "MHz",
	       "util_%", isnan(status.error_pct) ? "  (uncalibrated)" : "");
	return f.stream ? follow_command(&f, operands, duration_s, true, error) : poll_status(link, f.meter, error);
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
