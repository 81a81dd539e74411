// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Readers of energy, which run on CPU 0 above any forced idle time.
 *
 *	read-energy all MS	prints each interface's mean watts over that time
 *	read-energy lag MS UW	reads perf without pause, and prints by how many microjoules
 *				it ever fell short of a constant power
 *	read-energy pester	reads everything 100 times a second, until it is killed
 *	read-energy time	prints the least nanoseconds for a read of perf
 */

#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "guest.h"
#include "kernel/accounts.h"
#include "sysfs.h"

constexpr long long MS = 1000000;
#define ZONE		"/sys/class/powercap/kwatt:0/"
#define STEPPER		"/sys/module/kwatt_stepper/parameters/readings"

static int perf;

static long long read_perf(const char *)
{
	long long uj;

	if (read(perf, &uj, sizeof(uj)) != sizeof(uj))
		err(1, "perf");
	return uj;
}

static long long read_api(const char *path)
{
	g_autofree char *text = nullptr;
	long long uj;

	if (!g_file_get_contents(path, &text, nullptr, nullptr) || sscanf(text, "%*d %lld", &uj) != 1)
		errx(1, "cannot read %s", path);
	return uj;
}

/* Some move in steps, so each is taken from its first change to its last. */
static void compare_all(long long end_ns)
{
	struct {
		const char *name, *path;
		long long (*read)(const char *path);
		long long first_ns, first_uj, ns, uj;
	} all[] = {
		{ .name = "hwmon", .path = sysfs_glob(FINE "hwmon/*/energy1_input")[0], .read = read_number },
		{ .name = "sysfs", .path = FINE "energy_uj", .read = read_number },
		{ .name = "powercap", .path = ZONE "energy_uj", .read = read_number },
		{ .name = "perf", .read = read_perf },
		{ .name = "api", .path = STEPPER, .read = read_api },
	};

	for (long long ns = now_ns(); ns < end_ns; sleep_until(ns += 7 * MS)) {
		for (auto one = all; one < all + G_N_ELEMENTS(all); one++) {
			long long uj = one->read(one->path);

			if (one->ns && uj == one->uj)
				continue;
			if (one->ns && !one->first_ns) {
				one->first_ns = now_ns();
				one->first_uj = uj;
			}
			one->ns = now_ns();
			one->uj = uj;
		}
	}
	for (auto one = all; one < all + G_N_ELEMENTS(all); one++)
		printf("%s %.4f\n", one->name, 1e3 * (one->uj - one->first_uj) / (one->ns - one->first_ns));
}

static void find_lag(long long end_ns, long long uw)
{
	long long start_uj = read_perf(nullptr), start_ns = now_ns(), most_uj = 0;

	for (long long ns = start_ns; ns < end_ns; ns = now_ns()) {
		long long lag_uj = (ns - start_ns) / 1000 * uw / 1000000 - (read_perf(nullptr) - start_uj);

		most_uj = MAX(most_uj, lag_uj);
		spin_until(now_ns() + 20000);
	}
	printf("%lld\n", most_uj);
}

static void pester(void)
{
	struct link *link = link_open(nullptr);

	for (long long ns = now_ns(); link && accounts_hold(link, true, nullptr); sleep_until(ns += 10 * MS)) {
		g_autoptr(Accounts) accounts = accounts_read(link, nullptr);

		read_number(FINE "power_uw");
		read_number(FINE "cpu1/power_uw");
		read_number(ZONE "energy_uj");
		read_perf(nullptr);
	}
	errx(1, "the module refuses attribution");
}

static void time_perf(void)
{
	long long least_ns = 1000 * MS;

	for (int i = 0; i < 50; i++) {
		long long ns = now_ns();

		read_perf(nullptr);
		ns = now_ns() - ns;
		least_ns = MIN(least_ns, ns);
	}
	printf("%lld\n", least_ns);
}

int main(int argc, char **argv)
{
	struct perf_event_attr attr = {
		.type = read_number("/sys/bus/event_source/devices/kwatt/type"),
		.size = sizeof(attr),
		.config = 1,
	};
	long long end_ns = now_ns() + argument(argc, argv, 2, 0) * MS;

	pin_to(0);
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 99 });
	perf = syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0);
	if (!g_strcmp0(argv[1], "all"))
		compare_all(end_ns);
	else if (!g_strcmp0(argv[1], "lag"))
		find_lag(end_ns, argument(argc, argv, 3, 0));
	else if (!g_strcmp0(argv[1], "time"))
		time_perf();
	else
		pester();
	return 0;
}
