// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * spin CPU MS [BUSY_US]: keeps a CPU busy. With BUSY_US it is busy for only that
 * long in every second tick period, starting just after a tick.
 */

#include "guest.h"

int main(int argc, char **argv)
{
	long long end = now_ns() + argument(argc, argv, 2, 1000) * 1000000;
	long long busy_ns = argument(argc, argv, 3, 0) * 1000, period = 2 * tick_ns();

	pin_to(argument(argc, argv, 1, 0));
	while (busy_ns && now_ns() < end) {
		sleep_until(now_ns() / period * period + period + period / 16);
		spin_until(now_ns() + busy_ns);
	}
	spin_until(end);
	return 0;
}
