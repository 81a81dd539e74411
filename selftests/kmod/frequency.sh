#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# Counts and time go to the P-state in which they happened.
# shellcheck source=selftests/kmod/lib.sh
. "$(dirname "$0")/lib.sh"

# Of a window that begins after now.
next_window_uw() {
	energy_at_boundary >/dev/null
	energy_at_boundary >/dev/null
	fine window_power_uw
}

watts_of_two_states() {
	calc "$1 < 1e6 ? 10 : $1 > 1.6e6 ? 20 : 10 + ($1 - 1e6) / 6e4"
}

# One event goes with cycles and another with busy time, so their ratio gives away the frequency.
# It takes the rig's driver, a parameter of the rig, and how often to change the frequency each way.
counts_go_to_the_state_they_happened_in() {
	rounds=${3-2}
	fresh "$1" "$2"
	set_rates per_second 0,0,0,0,1000000000
	spin 1 1500 &
	kwatt record -e instructions -e spare --meter none --window 400 -o run.csv -- sh -c ". $top/selftests/kmod/lib.sh
		for khz in $(yes 1000000 1800000 | head -n "$rounds" | xargs); do
			pin_khz \$khz; usleep $((800000 / rounds / rounds))
		done" \
		"$top/selftests/kmod/x" 2>/dev/null
	wait
	for khz in "$(real_khz 1000000)" "$(real_khz 1800000)"; do
		near "the frequency that the counts at $khz kHz imply" "$(over run.csv "
			v(\"freq_khz\") > $khz - 2e5 && v(\"freq_khz\") < $khz + 2e5 {
				cycles += v(\"share\") * v(\"instructions\") / 1.2
				busy += v(\"share\") * v(\"spare\") / 1e9
			} END { print cycles / busy / 1000 }")" "$khz" 3
	done
}

the_estimate_is_interpolated_between_states_and_flat_outside() {
	fresh "$1"
	load_two_states
	says "measured by cycles" kwatt status
	for khz in 600000 1400000 1800000; do
		pin_khz $khz
		for cpu in 0 1 2 3; do
			spin $cpu 30
		done
		near "at $khz kHz" "$(next_window_uw)" "1e6 * $(watts_of_two_states "$(real_khz $khz)")" 1
	done
}

short_bursts_add_up_to_a_measurement() {
	fresh skewed shared=0
	load_two_states
	pin_khz 1000000 2
	spin 2 600 20 &
	usleep 100000
	taskset 1 sh -c "echo 1800000 | tee $CPUS/cpufreq/policy2/scaling_m[ai][xn]_freq >/dev/null; usleep 300000"
	near "frequency" "$(fine cpu2/freq_khz)" 1400000 5
	wait
}

a_spoilt_measurement_does_not_stand_for_a_sleep() {
	fresh skewed
	load_two_states 500
	pin_khz 1400000
	for cpu in 0 1 2 3; do
		spin $cpu 2000 300 &
	done
	echo 11 >"$RIG/stall_every"
	usleep 1200000
	# Unfiltered, they add 15%. Now and then two in a row get through.
	near "power" "$(fine window_power_uw)" 10000000 5
	wait
}

with_no_pmu_the_report_is_believed() {
	fresh "$1" slots=0
	load_two_states
	says "reported by cpufreq" kwatt status
	pin_khz 1400000
	near "power" "$(next_window_uw)" 16666667 0.1
}

sleeping_cpus_follow_their_policy() {
	fresh "$1" slots=0
	pin_khz 1000000
	load_two_states 1000
	# A bin's frequency is that of its busy time. With next to none, the one sample that the change splits would set it.
	spin 1 2200 &
	energy_at_boundary >/dev/null
	usleep 500000
	pin_khz 1800000
	energy_at_boundary >/dev/null
	near "half a window in each state" "$(fine window_power_uw)" 14800000 4
	wait
}

each_policy_has_its_own_state() {
	fresh "$1" shared=0 slots=0
	pin_khz 1000000
	pin_khz 1800000 2
	load_two_states
	# A CPU that is awake as the window ends may leave a tick of its time to the next.
	near "one CPU of four in the top state" "$(next_window_uw)" 12500000 1
}

the_governor_is_not_disturbed() {
	fresh fast
	load "$HINGES"
	before=$(cat $RIG/fast_switches)
	spin 1 300
	holds "fast switches" "$(cat $RIG/fast_switches) > $before"
	# Fast switching also starts after kwatt has.
	kwatt unload
	rmmod kwatt_rig
	load_linear 1 cpu_util_pct 1
	modprobe kwatt_rig driver=fast
	spin 1 300
	holds "fast switches of a later driver" "$(cat $RIG/fast_switches) > 0"
	says "reported by cpufreq" kwatt status
}

with_no_cpufreq_there_is_one_state() {
	fresh none slots=0
	load --default --idle-watts 10 --max-watts 50
	equal "P-states" "$(kwatt dump | grep -c freq_khz)" 1
	says "frequency: +none" kwatt status
	spin 1 300 &
	usleep 200000
	near "one busy CPU" "$(fine cpu1/power_uw)" 10000000 1
	wait
}

measuring_leaves_a_slot_free() {
	fresh notify slots=1
	load_two_states
	says "reported by cpufreq" kwatt status
}

for mode in $MODES; do
	run_test counts_go_to_the_state_they_happened_in "$mode" shared=1
	run_test counts_go_to_the_state_they_happened_in "$mode" shared=0
done
run_test counts_go_to_the_state_they_happened_in fast slots=2
run_test counts_go_to_the_state_they_happened_in fast slots=2 16
in_each_mode the_estimate_is_interpolated_between_states_and_flat_outside
for mode in notify fast; do
	run_test with_no_pmu_the_report_is_believed $mode
	run_test sleeping_cpus_follow_their_policy $mode
	run_test each_policy_has_its_own_state $mode
done
run_test short_bursts_add_up_to_a_measurement
run_test a_spoilt_measurement_does_not_stand_for_a_sleep
run_test the_governor_is_not_disturbed
run_test with_no_cpufreq_there_is_one_state
run_test measuring_leaves_a_slot_free
finish
