// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * spin CPU MS [BUSY_US [LATE_US]]: keeps a CPU busy. With BUSY_US it is busy for only that
 * long in every second tick period or 8 ms, starting just after a tick or that much later.
 */

#include "guest.h"

int main(int argc, char **argv)
{
	long long end = now_ns() + argument(argc, argv, 2, 1000) * 1000000;
	long long busy_ns = argument(argc, argv, 3, 0) * 1000, period = tick_ns() < 4000000 ? 8000000 : 2 * tick_ns();
	long long late_ns = argument(argc, argv, 4, 0) * 1000;

	pin_to(argument(argc, argv, 1, 0));
	/* The rig looks at a task's name when it is switched in. */
	usleep(1);
	while (busy_ns && now_ns() < end) {
		sleep_until((now_ns() - late_ns) / period * period + period + period / 16 + late_ns);
		spin_until(now_ns() + busy_ns);
	}
	spin_until(end);
	return 0;
}
