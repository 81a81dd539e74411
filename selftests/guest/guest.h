/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the guest's helper programs share. They exit on any failure. */
#ifndef KWATT_GUEST_H
#define KWATT_GUEST_H

#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define FINE "/sys/devices/platform/kwatt/"

static inline long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* The kernel's coarse clocks advance once a tick. */
static inline long long tick_ns(void)
{
	struct timespec resolution;

	clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
	return resolution.tv_nsec;
}

static inline void sleep_until(long long ns)
{
	struct timespec until = { ns / 1000000000, ns % 1000000000 };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, nullptr);
}

/* Under -icount the guest's CPUs take turns on one thread, and the hint passes the turn on. */
static inline void pass_turn(void)
{
#ifdef __x86_64__
	asm volatile("pause");
#else
	asm volatile("yield");
#endif
}

static inline void spin_until(long long ns)
{
	while (now_ns() < ns) {
		for (volatile int i = 0; i < 200; i++)
			;
		pass_turn();
	}
}

static inline void pin_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "CPU %d", cpu);
}

static inline long long read_number(const char *path)
{
	int fd = open(path, O_RDONLY);
	char text[32] = "";

	if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0)
		err(1, "%s", path);
	close(fd);
	return strtoll(text, nullptr, 10);
}

static inline long long argument(int argc, char **argv, int index, long long otherwise)
{
	return index < argc ? strtoll(argv[index], nullptr, 10) : otherwise;
}

#endif /* KWATT_GUEST_H */
