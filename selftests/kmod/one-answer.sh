#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2016
# One estimate, whichever CPUs are busy, however it is read, and however often.
# shellcheck source=selftests/kmod/capping.sh
. "$(dirname "$0")/capping.sh"

# load_concave FEATURE ROOT-OF-ITS-MOST [WINDOW_MS]:
# In two P-states alike, 10 W idle, 50 W at a quarter of the most, and 90 W at it.
load_concave() {
	regions="\"busy_watts\": 80, \"regions\": [{\"intercept\": 10, \"terms\": [{\"coefficient\": $(calc "80 / $2"),
		\"factors\": [{\"feature\": \"$1\", \"root_above\": 0}]}]}]"
	echo "{\"kwatt_model\": 1, \"name\": \"concave\", \"window_ms\": ${3:-200}, \"held_out_error_pct\": {\"unseen\": 1},
		\"features\": [{\"name\": \"$1\", \"range\": [0, $(($2 * $2))]}],
		\"components\": [{\"name\": \"cpu\", \"bounds_watts\": [0, 100], \"pstates\": [
		{\"freq_khz\": 600000, $regions}, {\"freq_khz\": 1800000, $regions}]}]}" >concave.json
	load concave.json
}

idle_cpus_clocks_do_not_matter() {
	fresh fast shared=0
	load_concave cpu_util_pct 10
	for khz in 600000 1800000; do
		for cpu in 0 2 3; do
			pin_khz $khz $cpu
		done
		spin 1 1200 &
		usleep 900000
		read -r window_uw <"$FINE/window_power_uw"
		read -r cpu_uw <"$FINE/cpu1/power_uw"
		near "with the others at $khz kHz" "$window_uw" 50000000 1
		near "the busy CPU's" "$cpu_uw" 40000000 2
		wait
	done
}

# Takes the cap, the watts that are then expected, and the rig's parameters.
every_interface_agrees() {
	cap=$1 expected=$2
	shift 2
	fresh fast "$@"
	load_concave cpu_util_pct 10
	modprobe kwatt_stepper limit_mw=1000000
	kwatt cap "$cap" --guard 0 >/dev/null
	busy 0 1 2 3
	sleep 2
	before_s=$(cap_field over_s)
	read-energy all 5000 >readings
	xargs <readings
	zone=$(sed -n 's/^powercap //p' readings)
	while read -r name watts; do
		near "$name" "$watts" "$zone" 1
		near "$name, against the cap" "$watts" "$expected" 1.5
	done <readings
	near "hwmon's power" "$(hwmon_read power1_input) / 1e6" "$expected" 3
	# Under forced idle time, a tick is all or nothing.
	[ "$cap" != "$expected" ] || return 0
	near "the latest tick" "$(fine power_uw) / 1e6" "$zone" 1
	equal "the time over the cap" "$(cap_field over_s)" "$before_s"
}

# No idle time can hold the second cap.
time_over_the_cap_is_by_the_energy_that_users_read() {
	fresh none
	load_concave cpu_util_pct 10
	kwatt cap 50 >/dev/null
	busy 0 1 2 3
	sleep 2
	# The ends of the span cut through stretches of forced idle time, and the clock has steps of 10 ms.
	holds "power under a cap of 50 W" "$(zone_watts 5000) <= 50"
	kwatt cap 24 --guard 0 >/dev/null
	sleep 1
	before_s=$(cap_field over_s)
	near "power with the most idle time" "$(zone_watts 2000)" 26 5
	holds "the time over" "$(cap_field over_s) - $before_s >= 2"
}

the_same_cap_can_be_forced_afterwards() {
	fresh notify
	load_states
	kwatt cap 12 >/dev/null
	kwatt cap 12 --force >/dev/null
	load_states ''
	echo 500000 >"$ZONE/constraint_0_time_window_us"
}

joules_of_neighbours() {
	kwatt metrics | awk '/^kwatt_cgroup_energy.*"\/(alpha|beta)"/ { printf "%s ", $2 }'
}

# Prints the joules of alpha and beta, and the windows' mean watts and number, while the two run.
# The joules are of the median of five spans. Now and then one window is divided a few percent
# otherwise, also with no readers, while readers would move them all.
# Setting up a trace waits for every CPU, which the two never give up, so it is done first.
run_neighbours() {
	start_tracing kwatt_window
	echo 0 >"$TRACING/tracing_on"
	neighbours 11000 0 >/dev/null &
	both=$!
	usleep 1200000
	echo "$(joules_of_neighbours) 0" >joules
	echo 1 >"$TRACING/tracing_on"
	# Readers slow the loop down, so the windows are counted over a time of their own: 13.5 of them.
	(usleep 6750000 && echo 0 >"$TRACING/tracing_on") &
	for span in 1 2 3 4 5; do
		usleep 1400000
		echo "$(joules_of_neighbours) $span" >>joules
	done
	awk '$3 { print ($1 - a) / ($2 - b), $1 - a, $2 - b } { a = $1; b = $2 }' joules | sort -n | tee -a spans | awk 'NR == 3 { printf "%s %s ", $2, $3 }'
	wait $both $!
	echo 0 >"$TRACING/events/enable"
	echo 1 >"$TRACING/tracing_on"
	traced uw | awk '{ sum += $1 } END { print sum / NR / 1e6, NR }'
}

# Only the two tasks count instructions, and the readers' CPU is busy anyway, so their own work adds nothing.
readers_change_nothing() {
	fresh notify tasks=alpha:2400:5:1,beta:400:60:15
	set_rates per_kcycle 1000,0,0,0
	pin_khz 1800000
	mkdir -p /sys/fs/cgroup/alpha /sys/fs/cgroup/beta
	echo -1 >/proc/sys/kernel/sched_rt_runtime_us
	# Or this script could be left waiting behind the two.
	read -r shell _ </proc/self/stat
	taskset -p 1 "$shell" >/dev/null
	load_concave instructions 100000 500
	echo 1 >"$FINE/attribution"
	busy 0
	read -r alpha beta watts windows <<-EOM
	$(run_neighbours)
	EOM
	read-energy pester &
	pester=$!
	read -r read_alpha read_beta read_watts read_windows <<-EOM
	$(run_neighbours)
	EOM
	kill $pester
	cut -d' ' -f1 spans | xargs
	echo "unread: $alpha and $beta J, $watts W; read: $read_alpha and $read_beta J, $read_watts W"
	near "power while both run" "$watts" 66.8 1
	near "power" "$read_watts" "$watts" 0.5
	near "alpha's share" "$read_alpha / ($read_alpha + $read_beta)" "$alpha / ($alpha + $beta)" 0.5
	near "beta's share" "$read_beta / ($read_alpha + $read_beta)" "$beta / ($alpha + $beta)" 0.5
	holds "windows" "$read_windows <= $windows + 1"
}

# At 10 W, a microjoule is a tenth of a microsecond. Slow reads of the PMU make a window's end take a while.
energy_keeps_time_as_windows_end() {
	fresh none
	load_linear 10 instructions 1e-30
	echo 1 >"$RIG/stall_every"
	spin 1 1500 &
	lag_uj=$(read-energy lag 1000 10000000)
	wait
	holds "the most that perf fell behind" "$lag_uj < 100"
}

energy_goes_on_when_a_counter_stops() {
	fresh none
	linear_model 10 instructions 1e-30 >model.json
	load model.json --window 1000
	energy_at_boundary >/dev/null
	taskset 2 sh -c "usleep 700000; echo 1 >$RIG/stop_counter; spin 1 500" &
	lag_uj=$(read-energy lag 2000 10000000)
	wait
	holds "the most that perf fell behind" "$lag_uj < 100"
}

run_test idle_cpus_clocks_do_not_matter
run_test every_interface_agrees 100 90 shared=0
run_test every_interface_agrees 50 50 shared=0
run_test time_over_the_cap_is_by_the_energy_that_users_read
run_test the_same_cap_can_be_forced_afterwards
run_test readers_change_nothing
run_test energy_keeps_time_as_windows_end
run_test energy_goes_on_when_a_counter_stops
finish
