#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# The cap while the machine changes under it. Hotplug needs a guest in real time.
# shellcheck source=selftests/kmod/capping.sh
. "$(dirname "$0")/capping.sh"

it_holds_while_the_machine_changes() {
	fresh fast
	load_states
	kwatt cap 13 >/dev/null
	busy 0 1 2 3
	is_held "at first" 13
	echo 0 >"$CPUS/cpu3/online"
	is_held "with a CPU offline" 13
	echo 1 >"$CPUS/cpu3/online"
	spin 3 600000 &
	echo performance >"$POLICY/scaling_governor"
	is_held "with it back, under another governor" 13
	load_states 6
	is_held "with another model" 13
	equal "its guard band" "$(cap_field guard_pct)" 7.5
	echo 0 >"$RIG/cpufreq"
	is_held "with no cpufreq driver" 13
	holds "forced idle time" "$(cap_field idle_pct) > 10"
	echo 1 >"$RIG/cpufreq"
	is_held "with the driver back" 13
	holds "time throttled, and over" "$(cap_field throttled_s) > 10 && $(cap_field over_s) < $(cap_field throttled_s) / 3"

	rmmod kwatt
	holds "power after rmmod" "$(true_watts) > 18"
	equal "the ceiling, and threads" "$(cat "$POLICY/scaling_max_freq") $(threads)" "1800000 0"
}

run_test it_holds_while_the_machine_changes
finish
