#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# Needs nohz_full=3: that CPU is left alone, and still counts.
# shellcheck source=selftests/kmod/lib.sh
. "$(dirname "$0")/lib.sh"

interrupts_in_a_second() {
	before=$(interrupts_on 3)
	for _ in 1 2 3 4 5; do
		cat $FINE/power_uw $FINE/cpu3/power_uw >/dev/null 2>&1 || true
		usleep 200000
	done
	echo $(($(interrupts_on 3) - before))
}

an_isolated_cpu_is_left_alone() {
	fresh "$1" shared=0
	rmmod kwatt
	modprobe kwatt "$2"
	pin_khz 1800000
	spin 3 20000 &
	usleep 500000
	without=$(interrupts_in_a_second)
	load_linear 5 instructions 1e-15
	usleep 200000
	with=$(interrupts_in_a_second)
	holds "interrupts" "$with <= $without + 1"
	# The model's 40 W for all CPUs busy, times a quarter.
	near "power" "$(fine window_power_uw)" 15000000 1
	near "the CPU's own" "$(fine cpu3/power_uw)" 10000000 1
	says "isolated: +6[0-9]\.[0-9]% .* 1 nohz_full CPU" kwatt status
	kill $!
}

a_cap_and_attribution_leave_it_alone_too() {
	fresh fast shared=0
	load_linear 5 cpu_util_pct 0.4
	spin 3 20000 &
	isolated=$!
	usleep 500000
	without=$(interrupts_in_a_second)
	echo 1 >$FINE/attribution
	kwatt cap 22 --force >/dev/null
	spin 1 3000 &
	sleep 1
	says "forced idle" kwatt cap
	holds "interrupts" "$(interrupts_in_a_second) <= $without + 1"
	equal "its ceiling" "$(cat "$CPUS/cpufreq/policy3/scaling_max_freq")" 1800000
	! grep kwatt_idle/3 /proc/[0-9]*/comm || fail "it has a thread"
	kill $isolated
	wait
}

its_work_is_seen_with_no_reader() {
	fresh fast shared=0
	load_linear 5
	start_tracing kwatt_window
	taskset 8 spin 3 2000
	holds "windows that saw it" "$(traced uw | awk '$1 > 14000000' | wc -l) >= 15"
}

# With no cpufreq it counts as in the top state, in the open window too.
its_unknown_frequency_is_not_zero() {
	fresh none
	load_two_states 1000
	energy_at_boundary >/dev/null
	near "power by the zone's energy" "$(zone_watts 600)" 20 5
}

# The open window must not take it for as busy as it was in the last one.
energy_goes_on_after_its_work_ends() {
	fresh fast shared=0
	linear_model 5 >model.json
	load model.json --window 1000
	taskset 8 spin 3 20000 &
	sleep 2
	energy_at_boundary >/dev/null
	kill $!
	near "power by the zone's energy" "$(zone_watts 600)" 5 5
}

predict_agrees_about_an_isolated_cpu() {
	fresh fast shared=0
	load "$HINGES"
	agrees_with_predict "$HINGES" 'spin 3 600 & spin 1 300; wait'
}

# Or the scheduler would move this script there while the others are forced idle.
taskset -p 7 $$ >/dev/null
for mode in $MODES; do
	run_test an_isolated_cpu_is_left_alone "$mode" use_timer=0
done
run_test an_isolated_cpu_is_left_alone fast use_timer=1
run_test a_cap_and_attribution_leave_it_alone_too
run_test its_work_is_seen_with_no_reader
run_test its_unknown_frequency_is_not_zero
run_test energy_goes_on_after_its_work_ends
run_test predict_agrees_about_an_isolated_cpu
finish
