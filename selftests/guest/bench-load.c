// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The benchmark's loads, and its peer.
 *
 *	bench-load switch	prints the nanoseconds for a context switch, by pipe
 *	bench-load ring N	the same, around N tasks in as many cgroups
 *	bench-load idle HZ	prints the busy nanoseconds for each of so many wake-ups a second
 *	bench-load read FILE	prints the least nanoseconds to read it once more
 *	bench-load command ...	prints the nanoseconds of CPU time that it takes
 *	bench-load tasks N	keeps N sleeping tasks until it is killed
 *	bench-load lean		the leanest user-space meter: sleep 4 ms, one group read
 */

#include <limits.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "guest.h"

constexpr int ROUNDS = 2000;

static void time_switches(void)
{
	int there[2], back[2];
	long long start;
	char byte = 0;

	if (pipe(there) || pipe(back))
		err(1, "pipe");
	if (!fork()) {
		close(there[1]);
		while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
			;
		_exit(0);
	}
	start = now_ns();
	for (int i = 0; i < 10 * ROUNDS; i++) {
		if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
			err(1, "pipe");
	}
	printf("%lld\n", (now_ns() - start) / (20 * ROUNDS));
}

static void join_cgroup(int number)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/fs/cgroup/ring%d", number);
	mkdir(path, 0755);
	if (write(open(strcat(path, "/cgroup.procs"), O_WRONLY), "0", 1) != 1)
		err(1, "%s", path);
}

/* Each task passes a byte to the next. Their start, and what it leaves to do, is not timed. */
static void time_ring(int count)
{
	int first[2], from, rounds = 200 * ROUNDS / count;
	long long start = 0;
	char byte = 0;

	if (pipe(first))
		err(1, "pipe");
	from = first[0];
	for (int i = 1; i < count; i++) {
		int next[2];

		if (pipe(next))
			err(1, "pipe");
		if (!fork()) {
			close(first[1]);
			join_cgroup(i);
			while (read(from, &byte, 1) == 1 && write(next[1], &byte, 1) == 1)
				;
			_exit(0);
		}
		close(from);
		close(next[1]);
		from = next[0];
	}
	join_cgroup(0);
	for (int round = -1; round < rounds; round++) {
		if (!round) {
			sleep(2);
			start = now_ns();
		}
		if (write(first[1], &byte, 1) != 1 || read(from, &byte, 1) != 1)
			err(1, "pipe");
	}
	printf("%lld\n", (now_ns() - start) / (rounds * count));
	close(first[1]);
	while (wait(nullptr) > 0)
		;
}

/* The rig's busy time includes kwatt's hooks on both sides of a sleep. */
static void time_idling(long long hz)
{
	const char *busy = "/sys/module/kwatt_rig/parameters/busy_ns";
	long long start = read_number(busy), ns = now_ns();

	prctl(PR_SET_TIMERSLACK, 1);
	for (int i = 0; i < 2 * hz; i++)
		sleep_until(ns += 1000000000 / hz);
	printf("%lld\n", (read_number(busy) - start) / (2 * hz));
}

static void time_reading(const char *path)
{
	int file = open(path, O_RDONLY);
	long long least_ns = LLONG_MAX;
	char text[64];

	for (int i = 0; i < 200; i++) {
		long long ns = now_ns();

		if (pread(file, text, sizeof(text), 0) < 0)
			err(1, "%s", path);
		ns = now_ns() - ns;
		least_ns = ns < least_ns ? ns : least_ns;
	}
	printf("%lld\n", least_ns);
}

static void time_command(char **argv)
{
	struct rusage used;

	if (!fork()) {
		dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
		dup2(STDOUT_FILENO, STDERR_FILENO);
		_exit(execvp(argv[0], argv));
	}
	wait3(nullptr, 0, &used);
	timeradd(&used.ru_utime, &used.ru_stime, &used.ru_utime);
	printf("%lld\n", used.ru_utime.tv_sec * 1000000000LL + used.ru_utime.tv_usec * 1000);
}

static void keep_tasks(int count)
{
	while (count--) {
		if (!fork()) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			break;
		}
	}
	pause();
}

static void read_counters(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_PAGE_FAULTS,
		.read_format = PERF_FORMAT_GROUP,
	};
	const struct timespec period = { 0, 4000000 };
	int leader = syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0);
	long long counts[3];

	attr.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
	if (leader < 0 || syscall(SYS_perf_event_open, &attr, -1, 0, leader, 0) < 0)
		err(1, "perf_event_open");
	while (!nanosleep(&period, nullptr) && read(leader, counts, sizeof(counts)) > 0)
		;
	err(1, "read");
}

int main(int argc, char **argv)
{
	const char *load = argc > 1 ? argv[1] : "";

	if (!strcmp(load, "switch"))
		time_switches();
	else if (!strcmp(load, "ring"))
		time_ring(argument(argc, argv, 2, 10));
	else if (!strcmp(load, "idle"))
		time_idling(argument(argc, argv, 2, 5000));
	else if (!strcmp(load, "read") && argc > 2)
		time_reading(argv[2]);
	else if (!strcmp(load, "command") && argc > 2)
		time_command(argv + 2);
	else if (!strcmp(load, "tasks"))
		keep_tasks(argument(argc, argv, 2, 500));
	else if (!strcmp(load, "lean"))
		read_counters();
	else
		errx(2, "unknown load '%s'", load);
	return 0;
}
