// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * neighbours MS SLICE_US: two tasks, alpha and beta, each in the cgroup of its name.
 * With a slice they share CPU 1 and take turns; without, beta has CPU 2. Each
 * prints its name and the seconds for which it ran.
 */

#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "guest.h"

static void work(const char *name, int cpu, long long start, long long end, long long slice_ns)
{
	struct timespec before, after;
	char path[64];

	snprintf(path, sizeof(path), "/sys/fs/cgroup/%s/cgroup.procs", name);
	if (write(open(path, O_WRONLY), "0", 1) != 1)
		err(1, "%s", path);
	prctl(PR_SET_NAME, name);
	pin_to(cpu);
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 });
	sleep_until(start);
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &before);
	while (now_ns() < end) {
		spin_until(slice_ns ? now_ns() + slice_ns : end);
		sched_yield();
	}
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &after);
	printf("%s %.6f\n", name, after.tv_sec - before.tv_sec + (after.tv_nsec - before.tv_nsec) / 1e9);
	exit(0);
}

int main(int argc, char **argv)
{
	long long start = now_ns() + 100000000, end = start + argument(argc, argv, 1, 1000) * 1000000;
	long long slice_ns = argument(argc, argv, 2, 0) * 1000;

	if (!fork())
		work("alpha", 1, start, end, slice_ns);
	if (!fork())
		work("beta", slice_ns ? 1 : 2, start, end, slice_ns);
	while (wait(nullptr) > 0)
		;
	return 0;
}
