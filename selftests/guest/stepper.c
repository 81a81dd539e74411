// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * stepper MILLIWATTS: the usual cap in user space, to compare with. Every 100 ms it
 * reads the rig's true energy, and moves scaling_max_freq one P-state down if the
 * mean was over the cap, or one up if it was a tenth under.
 */

#include "guest.h"

constexpr long long PERIOD_NS = 100000000;
#define ENERGY		"/sys/module/kwatt_rig/parameters/energy_uj"

int main(int argc, char **argv)
{
	static const int khz[] = { 600000, 1000000, 1400000, 1800000 };
	int ceiling = open("/sys/devices/system/cpu/cpufreq/policy0/scaling_max_freq", O_WRONLY);
	long long cap_mw = argument(argc, argv, 1, 10000), uj = read_number(ENERGY);
	int state = 3;

	for (long long ns = now_ns();; ns += PERIOD_NS) {
		long long before_uj = uj, mw;

		dprintf(ceiling, "%d", khz[state]);
		sleep_until(ns + PERIOD_NS);
		uj = read_number(ENERGY);
		mw = (uj - before_uj) * 1000000 / PERIOD_NS;
		state += mw > cap_mw ? -(state > 0) : mw < cap_mw * 9 / 10 && state < 3;
	}
}
