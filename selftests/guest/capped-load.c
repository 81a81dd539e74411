// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * capped-load CPUS MS [BUSY_MS PERIOD_MS]: after a rest, loads the first CPUS at
 * once, steadily or in bursts, and rests again. Every 5 ms it notes what the rig
 * truly did, and at the end prints: ms since the step, joules, the load's millions
 * of cycles, and CPU 0's ceiling in MHz.
 */

#include <sys/prctl.h>
#include <sys/wait.h>

#include "guest.h"

constexpr long long MS = 1000000;
constexpr int STEP_MS = 5;
constexpr int REST_BEFORE_MS = 700;
constexpr int REST_AFTER_MS = 150;
#define RIG		"/sys/module/kwatt_rig/parameters/"
#define CEILING		"/sys/devices/system/cpu/cpufreq/policy0/scaling_max_freq"

struct note {
	long long ns, uj, cycles, khz;
};

static void work(int cpu, long long start, long long end, long long busy_ns, long long period_ns)
{
	pin_to(cpu);
	prctl(PR_SET_NAME, "worker");
	for (; start < end; start += period_ns) {
		sleep_until(start);
		spin_until(start + busy_ns < end ? start + busy_ns : end);
	}
	exit(0);
}

static long long read_again(int file)
{
	char text[32] = "";

	return pread(file, text, sizeof(text) - 1, 0) > 0 ? strtoll(text, nullptr, 10) : 0;
}

int main(int argc, char **argv)
{
	long long ms = argument(argc, argv, 2, 2000), count = (ms + REST_AFTER_MS) / STEP_MS + 1;
	long long start = now_ns() + REST_BEFORE_MS * MS;
	int energy = open(RIG "energy_uj", O_RDONLY), cycles = open(RIG "task_cycles", O_RDONLY);
	struct note *notes = calloc(count, sizeof(*notes));

	for (int cpu = 0; cpu < argument(argc, argv, 1, 1); cpu++) {
		if (!fork())
			work(cpu, start, start + ms * MS, argument(argc, argv, 3, ms) * MS, argument(argc, argv, 4, ms) * MS);
	}
	/* Above the forced idle time, or it would hide from us. */
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 99 });
	pin_to(0);
	for (long long i = 0; i < count; i++) {
		int ceiling;

		sleep_until(start + i * STEP_MS * MS);
		notes[i] = (struct note){ .ns = now_ns(), .uj = read_again(energy), .cycles = read_again(cycles) };
		ceiling = open(CEILING, O_RDONLY);
		notes[i].khz = read_again(ceiling);
		close(ceiling);
	}
	while (wait(nullptr) > 0)
		;
	for (struct note *n = notes; n < notes + count; n++)
		printf("%.2f %.6f %.3f %lld\n", (n->ns - start) / 1e6, (n->uj - notes->uj) / 1e6,
		       (n->cycles - notes->cycles) / 1e6, n->khz / 1000);
	return 0;
}
