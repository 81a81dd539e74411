#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# The kernel gives what the tool gives, and both follow what the CPUs did.
# shellcheck source=selftests/kmod/lib.sh
. "$(dirname "$0")/lib.sh"

each_window_has_the_microwatts_of_predict() {
	fresh "$1" shared=0
	load "$HINGES"
	start_tracing kwatt_window
	kwatt record --meter none -o run.csv -- sh -c 'spin 1 500 & spin 2 900 2000; wait' 2>/dev/null
	with_estimates "$HINGES" run.csv >both.csv
	over both.csv 'v("window") != last { last = v("window"); printf "%.0f\n", v("watts_estimate") * 1e6 }' >predicted
	traced uw >booked
	holds "windows" "$(wc -l <predicted) >= 4"
	# The trace rounds its rates to nine digits, which can move the last microwatt.
	while read -r uw; do
		grep -qxE "$((uw - 1))|$uw|$((uw + 1))" booked || fail "the kernel booked no $uw uW in: $(xargs <booked)"
	done <predicted
}

energy_agrees_with_one_busy_cpu_under_schedutil() {
	fresh "$1"
	equal governor "$(cat $CPUS/cpufreq/policy0/scaling_governor)" schedutil
	load "$HINGES"
	agrees_with_predict "$HINGES" 'spin 1 700; usleep 300000; spin 3 500'
	holds "P-states seen" "$(over run.csv '{ seen[int(v("freq_khz") / 400000)] } END { print length(seen) }') > 1"
}

energy_agrees_with_bursts_between_ticks() {
	fresh "$1" shared=0
	load "$HINGES"
	agrees_with_predict "$HINGES" 'spin 1 1000 1500 & spin 2 1000 3000; wait'
}

# Sets uj and busy_ns for one moment. The sleep outlasts a window, and no program starts between the two.
read_totals() {
	usleep 250000
	read -r uj <"$FINE/energy_uj"
	read -r busy_ns <"$RIG/busy_ns"
}

# At 1 nJ an instruction and 1.2 instructions a cycle, against the rig's own busy time.
no_count_is_left_behind_when_the_tick_stops() {
	fresh "$1"
	pin_khz 1400000
	load_linear 0 instructions 1e-9
	read_totals
	start_uj=$uj start_ns=$busy_ns
	spin 2 3000 2500
	read_totals
	near "energy" $((uj - start_uj)) "$((busy_ns - start_ns)) * 1.2e-9 * $(real_khz 1400000)" 1
}

utilisation_sees_bursts_between_ticks() {
	fresh "$1"
	load_linear 0 cpu_util_pct 1
	spin 2 700 2000 &
	usleep 500000
	# 2 ms in 8 on one CPU of four, and the cost of waking.
	read -r uw <"$FINE/window_power_uw"
	holds "utilisation" "$uw / 1e6 > 6.2 && $uw / 1e6 < 9"
	wait
}

energy_does_not_depend_on_reading_it() {
	fresh "$1"
	load_linear 10
	start_uj=$(energy_at_boundary)
	sleep 20
	near "energy" $(($(energy_at_boundary) - start_uj)) 201000000 1
}

a_load_step_shows_at_once() {
	fresh "$1"
	pin_khz 1800000
	load "$HINGES" --window 1000
	# shellcheck disable=SC2046
	set -- $(step)
	echo "machine: $1 idle, $2 after 2 ticks, $3 after 100 ms, $4 in the end, $5 idle; CPU: $6, $7, $8"
	holds "after 2 ticks" "$2 - $1 > ($4 - $1) / 2 && $4 > 1.5 * $1"
	near "after 100 ms" "$3" "$4" 10
	holds "idle again" "$5 - $1 < ($4 - $1) / 4"
	holds "the CPU after 2 ticks" "$6 > $8 / 2"
	near "the CPU after 100 ms" "$7" "$8" 10
	near "idle and the CPU together" $(($1 + $8)) "$4" 5
}

the_tick_has_a_tracepoint_and_files() {
	fresh "$1"
	pin_khz 1800000
	load "$HINGES"
	spin 1 900 &
	usleep 500000
	start_tracing kwatt_tick
	echo 'cpu == 1' >$TRACING/events/kwatt/kwatt_tick/filter
	usleep 100000
	echo 0 >$TRACING/events/enable
	holds "estimates in 100 ms" "$(traced uw | wc -l) >= 24"
	near "the tracepoint" "$(traced uw | sort -n | sed -n 12p)" "$(fine cpu1/power_uw)" 25
	near "frequency" "$(fine cpu1/freq_khz)" "$(real_khz 1800000)" 1
	equal "P-state and region" "$(fine cpu1/pstate) $(fine cpu1/region)" "1 1"
	wait
	# An idle CPU whose tick has not stopped yet still works a little. Busy, it read over 5 W.
	holds "a sleeping CPU" "$(taskset 1 sh -c "for _ in 1 2 3 4 5 6; do usleep 37000; read -r uw <$FINE/cpu1/power_uw
		echo \$uw; done" | sort -n | head -n 1) < 200000"
}

the_timer_can_stand_in_for_the_tick() {
	fresh "$1"
	rmmod kwatt
	modprobe kwatt use_timer=1
	pin_khz 1000000
	load_linear 1 instructions 1e-9
	says "timer hook" kwatt status
	start_tracing kwatt_tick
	echo 'cpu == 1' >$TRACING/events/kwatt/kwatt_tick/filter
	spin 1 600 &
	usleep 400000
	near "power" "$(fine cpu1/power_uw)" "1.2 * $(real_khz 1000000)" 1
	wait
	holds "estimates in 600 ms" "$(traced uw | wc -l) >= 140"
}

# The load is new, so the model's history of it is still that of idle.
the_open_window_has_the_models_history() {
	fresh none
	linear_model 10 cpu_util_pct 1 | sed 's/cpu_util_pct/&@1/g' >model.json
	load model.json --window 1000
	sleep 3
	energy_at_boundary >/dev/null
	for cpu in 1 2 3; do
		spin $cpu 1500 &
	done
	watts=$(zone_watts 600)
	energy_at_boundary >/dev/null
	near "the open window's power" "$watts" "$(fine window_power_uw) / 1e6" 5
	wait
}

a_recording_leaves_the_history_as_it_is() {
	fresh none
	linear_model 10 cpu_util_pct 1 | sed 's/cpu_util_pct/&@100/g' >model.json
	load model.json
	sleep 2
	spin 1 3000 &
	spin 2 3000 &
	sleep 1
	read -r before_uw <"$FINE/window_power_uw"
	kwatt record --meter none -o run.csv -d 0.3 2>/dev/null
	usleep 300000
	read -r uw <"$FINE/window_power_uw"
	wait
	holds "power, which was $before_uw uW" "$uw < $before_uw + 10000000"
}

# By the API, which ends no window. The ticks of three busy CPUs add 7.5 W to the last one before the sleep.
the_last_windows_os_rates_do_not_last() {
	fresh notify
	linear_model 10 interrupts 0.01 | sed 's/1e1[01]/1e5/g' >model.json
	load model.json
	modprobe kwatt_stepper limit_mw=100000
	spin 1 450 &
	spin 2 450 &
	spin 3 450
	wait
	sleep 8
	read -r _ live_uj _ </sys/module/kwatt_stepper/parameters/readings
	read -r booked_uj <"$FINE/energy_uj"
	echo "$live_uj uJ live, $booked_uj booked"
	near "the energy" "$live_uj" "$booked_uj" 3
}

# schedutil gives the watchers' real-time thread the top frequency, which must not wake that thread again.
a_watcher_leaves_an_idle_machine_alone() {
	fresh "$1"
	load_linear 10 instructions 1e-9
	modprobe kwatt_stepper limit_mw=100000
	status=/proc/$(pidof kwatt_watch)/status
	for _ in 1 2 3; do
		spin 1 450 &
		spin 2 450
		wait
		before=$(awk '/^voluntary/ { print $2 }' "$status")
		sleep 3
		sleeps=$(($(awk '/^voluntary/ { print $2 }' "$status") - before))
		echo "$sleeps wake-ups in 3 s"
		holds "the thread's wake-ups" "$sleeps > 0 && $sleeps < 40"
	done
}

the_hook_outlasts_ftrace_enabled() {
	fresh notify
	load --default
	refuses "busy|not supported" sh -c 'echo 0 >/proc/sys/kernel/ftrace_enabled'
}

# Three CPUs' time taken for four's would read a third too high.
the_window_after_an_unplug_is_not_inflated() {
	fresh none
	set_rates per_second 0,0,0,0,1000000000
	linear_model 0 spare 1e-9 >model.json
	load model.json --window 1000
	start_tracing kwatt_window
	spin 1 2500 &
	echo 0 >$CPUS/cpu3/online
	wait
	near "the first full window" "$(traced uw | sed -n 2p)" 1000000 5
}

# The kernel's own statistics take most of it for both.
forced_idle_time_is_neither_busy_nor_system_time() {
	fresh none
	load_linear 1 cpu_util_pct 0.1 cpu_system_pct 0.1
	kwatt cap 5 --guard 0 --force >/dev/null
	for cpu in 0 1 2 3; do
		spin $cpu 3200 &
	done
	usleep 500000
	before_uj=$(energy_at_boundary)
	read -r before_ns <"$RIG/busy_ns"
	read -r before_s _ </proc/uptime
	sleep 2
	uj=$(energy_at_boundary)
	read -r ns <"$RIG/busy_ns"
	read -r s _ </proc/uptime
	wait
	busy_pct=$(calc "($ns - $before_ns) / 4e7 / ($s - $before_s)")
	watts=$(calc "($uj - $before_uj) / 1e6 / ($s - $before_s)")
	echo "$watts W with the CPUs $busy_pct% busy"
	near "the true busy time" "$busy_pct" 40 10
	# This script's own system time adds a few percent.
	near "power" "$watts" "1 + 0.1 * $busy_pct" 10
}

in_each_mode each_window_has_the_microwatts_of_predict
in_each_mode energy_agrees_with_one_busy_cpu_under_schedutil
in_each_mode energy_agrees_with_bursts_between_ticks
in_each_mode no_count_is_left_behind_when_the_tick_stops
in_each_mode a_load_step_shows_at_once
in_each_mode the_tick_has_a_tracepoint_and_files
run_test utilisation_sees_bursts_between_ticks fast
run_test energy_does_not_depend_on_reading_it notify
run_test the_timer_can_stand_in_for_the_tick fast
run_test the_open_window_has_the_models_history
run_test a_recording_leaves_the_history_as_it_is
run_test the_last_windows_os_rates_do_not_last
run_test a_watcher_leaves_an_idle_machine_alone notify
run_test a_watcher_leaves_an_idle_machine_alone fast
run_test the_hook_outlasts_ftrace_enabled
# Last, since the CPU cannot come back under --icount.
run_test the_window_after_an_unplug_is_not_inflated
run_test forced_idle_time_is_neither_busy_nor_system_time
finish
