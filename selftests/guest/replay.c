// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * replay TRACE: makes the rig run at each row's frequency and count at its rates,
 * with feature i as event 4 + i, while every CPU is kept busy. For each row it
 * prints the watts of hwmon, of the last window, and of the last tick.
 */

#include "guest.h"
#include "sysfs.h"
#include "trace/trace.h"

#define RIG "/sys/module/kwatt_rig/parameters/"
/* Two of hwmon's shortest intervals and their windows, so that one lies wholly inside. */
constexpr long long ROW_NS = 260000000;

static void write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		err(1, "%s", path);
	close(fd);
}

static void program_rig(const struct trace *trace, size_t row)
{
	g_autofree char *khz = g_strdup_printf("%.0f", trace->khz[row]);
	g_autoptr(GString) rates = g_string_new("0,0,0,0");

	for (guint f = 0; f < trace->features->len; f++)
		g_string_append_printf(rates, ",%.0f",
				       ((struct column *)trace->features->pdata[f])->values[row] /
				       sysconf(_SC_NPROCESSORS_ONLN));
	write_text("/sys/devices/system/cpu/cpufreq/policy0/scaling_setspeed", khz);
	write_text(RIG "per_second", rates->str);
	write_text(RIG "apply", "1");
}

int main(int, char **argv)
{
	GStrv hwmon = sysfs_glob(FINE "hwmon/*/power1_input");
	GError *error = nullptr;
	struct trace *trace = trace_read(argv + 1, 1, nullptr, &error);

	if (!trace)
		errx(1, "%s", error->message);
	for (size_t row = 0; row < trace->nr_rows; row++) {
		program_rig(trace, row);
		spin_until(now_ns() + ROW_NS);
		printf("%.6f,", read_number(hwmon[0]) / 1e6);
		printf("%.6f,", read_number(FINE "window_power_uw") / 1e6);
		printf("%.6f\n", read_number(FINE "power_uw") / 1e6);
	}
	return 0;
}
