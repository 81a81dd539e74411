// SPDX-License-Identifier: GPL-2.0-or-later
/* two-functions ROUNDS: spends 200 ms in light() and 200 ms in heavy(), so many times. The rig gives each name its own rates. */

#include <sys/prctl.h>

#include "guest.h"

static volatile long counter;

/* The rig looks at a task's name when it is switched in. */
static inline __attribute__((always_inline)) void work_as(const char *name)
{
	long long end = now_ns() + 200000000;

	prctl(PR_SET_NAME, name);
	usleep(1);
	while (now_ns() < end) {
		for (int i = 0; i < 20000; i++)
			counter++;
		pass_turn();
	}
}

__attribute__((noinline)) static void light(void)
{
	work_as("light");
}

__attribute__((noinline)) static void heavy(void)
{
	work_as("heavy");
}

int main(int argc, char **argv)
{
	pin_to(1);
	for (long long round = argument(argc, argv, 1, 1); round--;) {
		light();
		heavy();
	}
	return 0;
}
