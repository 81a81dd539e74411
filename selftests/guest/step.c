// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * step: goes from sleep to full load on CPU 1, and prints the machine's fine
 * reading before, after two ticks, after 100 ms, at the end, and asleep again;
 * then the CPU's own after two ticks, after 100 ms and at the end.
 */

#include "guest.h"

constexpr long long MS = 1000000;

int main(void)
{
	const long long delays[] = { 2 * tick_ns(), 100 * MS, 2500 * MS };
	long long before, machine[3], own[3], start;

	pin_to(1);
	/* Just after a tick, or the next could take our own waking for the idle load. */
	sleep_until((now_ns() + 1500 * MS) / tick_ns() * tick_ns() + tick_ns() / 16);
	before = read_number(FINE "power_uw");
	sleep_until(now_ns() + 200 * MS);

	start = now_ns();
	for (int i = 0; i < 3; i++) {
		spin_until(start + delays[i]);
		own[i] = read_number(FINE "cpu1/power_uw");
		machine[i] = read_number(FINE "power_uw");
	}
	sleep_until(now_ns() + 3 * tick_ns());
	printf("%lld %lld %lld %lld %lld %lld %lld %lld\n", before, machine[0], machine[1], machine[2],
	       read_number(FINE "power_uw"), own[0], own[1], own[2]);
	return 0;
}
