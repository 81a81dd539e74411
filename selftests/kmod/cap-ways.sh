#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2016
# The cap on other machines, beside other tasks, and through its interfaces.
# shellcheck source=selftests/kmod/capping.sh
. "$(dirname "$0")/capping.sh"

what_cannot_be_held_is_refused() {
	fresh notify
	equal "threads" "$(threads)" 0
	refuses "needs an estimate" kwatt cap 12
	load_states ''
	refuses "uncalibrated.*--force" kwatt cap 12
	says "guard band of 10%" kwatt cap 12 --force
	load_states
	says "guard band of 5%" kwatt cap
	refuses "lowest cap is 3.369 W" kwatt cap 3
	refuses "CAP_SYS_ADMIN" as-user perfmon kwatt cap 20
	refuses "neither 'off' nor watts" kwatt cap 4,5
	refuses "window must be" kwatt cap 20 --window 99
	says "cap: +12 W" as-user none kwatt status
	says "held at 11.88 W" kwatt cap 12W --guard 1
	kwatt cap off >/dev/null
	equal "threads" "$(threads)" 0
}

it_holds_with_no_cpufreq_and_leaves_the_machine_usable() {
	fresh none
	load_states
	kwatt cap 12 >/dev/null
	busy 0 1 2 3
	is_held "by idle time" 12
	kwatt cap 3.5 >/dev/null
	sleep 2
	equal "the most idle time" "$(cap_field idle_pct)" 80
	holds "time over the cap" "$(cap_field over_s) > 0.5"
}

idle_policies_leave_their_share_to_busy_ones() {
	fresh fast shared=0
	load_states
	kwatt cap 13 >/dev/null
	busy 0
	sleep 2
	# Starting a program is a load too, so this looks several times.
	equal "one busy policy's ceiling" "$(for _ in 1 2 3 4 5 6; do usleep 300000; read -r khz <"$POLICY/scaling_max_freq"; echo "$khz"; done |
		sort -n | tail -n 1)" 1800000
	busy 1 2 3
	is_held "with all four" 13
}

with_no_estimate_it_falls_back_and_says_so() {
	fresh notify
	load_states
	start_tracing kwatt_cap
	kwatt cap 14 --follow --json >events &
	until [ -s events ]; do usleep 100000; done
	kwatt unload
	sleep 1
	equal "the ceiling at which the worst case fits" "$(cat "$POLICY/scaling_max_freq")" 1000000
	says "limit: +1000 MHz, for the model's worst case" kwatt status
	says "no estimate; holding the cap" dmesg
	load_states
	sleep 1
	# Starting cat would be a load, which the cap may answer.
	read -r khz <"$POLICY/scaling_max_freq"
	equal "the ceiling with a model again" "$khz" 1800000
	kwatt cap off >/dev/null
	usleep 300000
	kill $!
	says "blind.* waiting.* off" sh -c 'cut -d\" -f4 events | xargs'
	says "state=3 cap_uw=14000000 .* limit_khz=1000000" cat "$TRACING/trace"
}

a_task_that_cannot_be_stopped_is_made_up_for() {
	fresh none
	load_states
	kwatt cap 14 >/dev/null
	# On PREEMPT_RT, a sleep that began on the urgent task's CPU would never end.
	read -r shell _ </proc/self/stat
	taskset -p 7 "$shell" >/dev/null
	busy 0 1 2 3
	chrt -f -p 60 $! >/dev/null
	# This model reads low with one CPU busy.
	is_held "beside an urgent task" 15
	kwatt cap off >/dev/null
	equal "threads" "$(threads)" 0
}

real_time_tasks_do_not_keep_the_ceiling_off() {
	fresh notify
	load_states
	kwatt cap 13 >/dev/null
	runtime_us=$(cat /proc/sys/kernel/sched_rt_runtime_us)
	echo -1 >/proc/sys/kernel/sched_rt_runtime_us
	chrt -f 70 sh -c 'for cpu in 0 1 2 3; do taskset $((1 << cpu)) chrt -f 10 spin $cpu 2000 & done; sleep 1; cat "$0"; wait' \
		"$POLICY/scaling_max_freq" >ceiling
	echo "$runtime_us" >/proc/sys/kernel/sched_rt_runtime_us
	holds "the ceiling" "$(cat ceiling) <= 1400000"
}

debians_powercap_tools_work() {
	fresh notify
	load_states
	powercap-set -p kwatt -z 0 -c 0 -l 13000000
	powercap-set -p kwatt -z 0 -c 0 -s 500000
	says "cap: +13 W over 0.5 s" kwatt cap
	powercap-info -p kwatt >info
	for expected in 'enabled: 1' 'energy_uj: [1-9]' 'max_energy_range_uj: [1-9]' ' power_uw: [1-9]' \
		'power_limit_uw: 13000000' 'time_window_us: 500000'; do
		says "$expected" cat info
	done
	refuses "denied" as-user none cat "$ZONE/energy_uj"
	powercap-set -p kwatt -z 0 -e 0
	says "off" kwatt cap
	powercap-set -p kwatt -z 0 -e 1
	! powercap-set -p kwatt -z 0 -c 0 -l 1000000 >/dev/null 2>&1 || fail "a cap under idle power was taken"
	says "cap: +13 W" kwatt cap
	powercap-set -p kwatt -z 0 -e 0
	kwatt cap 15 >/dev/null
	kwatt cap off >/dev/null
	equal "the limit with no cap" "$(cat "$ZONE/constraint_0_power_limit_uw")" 0
}

the_example_governor_works_on_the_api() {
	fresh notify
	load_states
	modprobe kwatt_stepper limit_mw=14000 cpu=1
	busy 0 1 2 3
	is_held "by the example" 14
	read -r _ before_uj _ before_cpu_uj _ </sys/module/kwatt_stepper/parameters/readings
	sleep 3
	read -r uw uj cpu_uw cpu_uj age_ns </sys/module/kwatt_stepper/parameters/readings
	near "power" "$uw" 12700000 10
	near "energy" $((uj - before_uj)) 38100000 15
	near "a CPU's power" "$cpu_uw" 2375000 25
	near "its energy" $((cpu_uj - before_cpu_uj)) 7125000 20
	holds "the age" "$age_ns < 1e8"
	rmmod kwatt_stepper
	sleep 1
	equal "the ceiling" "$(cat "$POLICY/scaling_max_freq")" 1800000
}

# The two share the thread that watches power.
the_cap_works_beside_another_governor() {
	fresh notify
	load_states
	kwatt cap 11 >/dev/null
	modprobe kwatt_stepper limit_mw=14000
	busy 0 1 2 3
	is_held "by the cap" 11
	kwatt cap off >/dev/null
	is_held "by the example, with the cap gone" 14
	kwatt cap 11 >/dev/null
	rmmod kwatt_stepper
	is_held "by the cap, with the example gone" 11
	kwatt cap off >/dev/null
	equal "threads" "$(threads)" 0
}

run_test what_cannot_be_held_is_refused
run_test it_holds_with_no_cpufreq_and_leaves_the_machine_usable
run_test a_task_that_cannot_be_stopped_is_made_up_for
run_test real_time_tasks_do_not_keep_the_ceiling_off
run_test idle_policies_leave_their_share_to_busy_ones
run_test with_no_estimate_it_falls_back_and_says_so
run_test debians_powercap_tools_work
run_test the_example_governor_works_on_the_api
run_test the_cap_works_beside_another_governor
finish
