// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Stands in for stress-ng where guest time is counted in instructions, since that never
 * passes the turn to another CPU. It takes the same options, and loads the same CPUs for
 * the same share of the time. Its workers have stress-ng's names, which the rig goes by.
 */

#include <string.h>
#include <sys/prctl.h>

#include "guest.h"
#include "kernel/cpus.h"

static long long option(char **argv, const char *name, long long otherwise)
{
	for (; *argv; argv++) {
		if (!strcmp(*argv, name))
			return atoll(argv[1]);
	}
	return otherwise;
}

/* kwatt's arguments start with --quiet --taskset CPUS --temp-path DIRECTORY --STRESSOR. */
int main(int, char **argv)
{
	long long busy_ns = option(argv, "--cpu-load-slice", 10) * 1000000;
	long long period_ns = busy_ns * 100 / option(argv, "--cpu-load", 100);
	GArray *cpus = cpus_parse(argv[3]);
	guint worker = 0;

	prctl(PR_SET_NAME, g_strconcat("stress-ng", argv[6] + 1, nullptr));
	while (worker + 1 < cpus->len && fork())
		worker++;
	pin_to(g_array_index(cpus, guint32, worker));
	for (long long start = now_ns();; start += period_ns) {
		sleep_until(start);
		spin_until(start + busy_ns);
	}
}
