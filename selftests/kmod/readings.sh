#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# Who may read what, what a reading says of itself, and what it costs an idle machine.
# shellcheck source=selftests/kmod/lib.sh
. "$(dirname "$0")/lib.sh"

with_no_model_there_is_no_number() {
	fresh "$1"
	for state in before after; do
		for file in "$(hwmon power1_input)" "$(hwmon energy1_input)" $FINE/power_uw $FINE/cpu0/power_uw; do
			refuses "No data available" cat "$file"
		done
		says '"no_data": "no model is loaded"' kwatt status --json
		[ $state = after ] || { load --default; hwmon_read power1_input >/dev/null; kwatt unload; }
	done
}

power_stays_inside_the_bounds() {
	fresh "$1"
	set_rates per_second 0,2000000000000
	for case in "1e-9 100000000" "-1e-9 0"; do
		load_linear 50 instructions "${case% *}"
		spin 1 400 &
		usleep 300000
		equal "readings" "$(fine power_uw) $(fine window_power_uw)" "${case#* } ${case#* }"
		holds "the CPU's" "$(fine cpu1/power_uw) <= 100000000"
		wait
	done
}

# A busy CPU counts 1e9 a second, which is 1 W. Each read also ends a window that is due.
fast_reads_make_no_spike() {
	fresh none
	set_rates per_second 0,0,0,0,1000000000
	linear_model 5 spare 1e-9 >model.json
	load model.json --window 20
	spin 1 60000 &
	usleep 200000
	for _ in $(seq 300); do
		read -r uw <$FINE/cpu1/power_uw && echo "$uw"
	done >readings
	kill $!
	near "the least" "$(sort -n readings | head -n 1)" 1000000 2
	near "the most" "$(sort -n readings | tail -n 1)" 1000000 2
}

# In instructions, which this guest's time counts. Those of other CPUs' chance work count too.
least_loop_ns() {
	for _ in 1 2 3; do
		taskset 2 loop 100
	done | sort -n | head -n 1
}

more_tasks_cost_nothing() {
	fresh none
	load "$HINGES" --window 20
	before_ns=$(least_loop_ns)
	bench-load tasks 200 &
	sleep 3
	near "a loop's time beside 200 sleeping tasks" "$(least_loop_ns)" "$before_ns" 1
	kill $!
}

energy_never_falls_across_swaps() {
	fresh "$1"
	last_fine=0 last_coarse=0
	for model in "$HINGES" "--default --idle-watts 900 --max-watts 5000" "--default --max-watts 0.5" "$HINGES"; do
		# shellcheck disable=SC2086
		load $model
		holds "energy" "$(fine energy_uj) > $last_fine && $(hwmon_read energy1_input) >= $last_coarse"
		last_fine=$(fine energy_uj) last_coarse=$(hwmon_read energy1_input)
	done
}

fine_readings_are_privileged() {
	fresh "$1"
	load "$HINGES"
	for file in power_uw window_power_uw energy_uj cpu1/power_uw cpu1/region; do
		refuses "not permitted" as-user none cat $FINE/$file
	done
	refuses "not permitted" as-user namespace cat $FINE/power_uw
	says "^[0-9]+$" as-user perfmon cat $FINE/power_uw $FINE/cpu1/power_uw
	says "^[0-9]+$" as-user none cat "$(hwmon power1_input)" "$(hwmon energy1_input)"
	refuses "denied" as-user perfmon sh -c "echo 100 >$(hwmon update_interval)"
	refuses "CAP_PERFMON" as-user net_admin kwatt record --meter none -d 1
	refuses "CAP_SYS_ADMIN" as-user perfmon kwatt record --meter none -d 1
	# Utilisation comes only in the stream.
	says "[0-9] +- +-$" as-user none kwatt watch -d 1
	says "[0-9]\.[0-9]$" as-user perfmon kwatt watch -d 0.2
}

hwmon_is_a_rounded_mean_once_an_interval() {
	fresh "$1"
	load "$HINGES" --window 20
	equal "interval" "$(hwmon_read update_interval)" 1000
	power=$(hwmon power1_input) energy=$(hwmon energy1_input)
	spin 1 2500 1000 &
	for _ in $(seq 100); do
		read -r uw <"$power" && read -r uj <"$energy"
		echo "$uj" >>energies
		holds "rounding" "$uw % 10000 == 0 && $uj % 10000 == 0"
		usleep 10000
	done
	wait
	holds "values in under three seconds" "$(uniq energies | wc -l) <= 4 && $(uniq energies | wc -l) >= 2"
	sleep 3
	hwmon_read power1_input >/dev/null
	sleep 1
	near "idle again" "$(hwmon_read power1_input)" 4500000 10
}

each_component_has_a_channel() {
	fresh notify
	load "$HINGES"
	equal "disk" "$(hwmon_read power3_label) $(hwmon_read power3_input)" "disk (uncalibrated) 1500000"
	near "the sum" $(($(hwmon_read power2_input) + 1500000)) "$(hwmon_read power1_input)" 0.5
	holds "the disk's energy" "$(hwmon_read energy3_input) > 0"
	load --default
	[ ! -e "$(hwmon power2_input)" ]
}

a_reading_states_its_quality() {
	fresh "$1"
	says "uncalibrated" kwatt load --default
	equal "labels" "$(hwmon_read power1_label), $(hwmon_read energy1_label)" "total (uncalibrated), total (uncalibrated)"
	says "W \(uncalibrated\)" kwatt status
	says '"uncalibrated": true' kwatt status --json
	says "uncalibrated" kwatt watch -d 0.1

	linear_model 1 cpu_util_pct 1 | sed 's/"range": .0, 100/"range": [0, 20/
		s/"window_ms"/"origin": "a test", "held_out_error_pct": {"unseen": 3.25}, &/' >rated.json
	load rated.json
	equal "label" "$(hwmon_read power1_label)" total
	says "model: +linear \(a test\)" as-user none kwatt status
	says "3.25% on held-out" kwatt status
	# The share is since the load, and up to an interval old.
	echo 100 >"$(hwmon update_interval)"
	load rated.json
	spin 1 2000
	sleep 2
	near "time out of range" "$(kwatt status --json | sed -n 's/.*"out_of_range_pct": \(.*\),/\1/p')" 50 15
}

an_idle_machine_is_not_woken() {
	fresh "$1"
	wakeups() {
		sleep 5
		before=$(($(interrupts_on 0) + $(interrupts_on 1) + $(interrupts_on 2) + $(interrupts_on 3)))
		# This script's own work ends windows too, so only its sleep is traced.
		echo 1 >"$TRACING/tracing_on"
		sleep 60
		echo 0 >"$TRACING/tracing_on"
		echo $(($(interrupts_on 0) + $(interrupts_on 1) + $(interrupts_on 2) + $(interrupts_on 3) - before))
	}
	without=$(wakeups)
	load "$HINGES" --window 20
	start_tracing kwatt_window
	with=$(wakeups)
	echo 1 >"$TRACING/tracing_on"
	echo "interrupts in a minute: $without without a model, $with with one, in $(traced uw | wc -l) windows"
	# The kernel's own vary by about 150. A timer for these windows would add 3000.
	holds "wake-ups" "$with < $without + 250"
	holds "windows that nobody asked for" "$(traced uw | wc -l) < 15"
}

a_recording_keeps_its_rows_and_the_old_file() {
	fresh notify
	echo old >run.csv
	refuses "own estimate" kwatt record --meter "$(hwmon power1_input)" -o run.csv
	refuses "choose a meter" kwatt record --meter kwatt -o run.csv
	equal "the old file" "$(cat run.csv)" old
	echo 7000000 >power1_input
	refuses "gives no reading" kwatt record --meter ./power1_input --window 100 --workload '=a,"b' -o run.csv -- \
		sh -c 'usleep 450000; rm power1_input; sleep 5'
	says "^[0-9.]+,\"'=a,\"\"b\",[0-9]+,cpu,[0-9.]+,[0-9]+,7," cat run.csv
}

in_each_mode with_no_model_there_is_no_number
in_each_mode power_stays_inside_the_bounds
in_each_mode energy_never_falls_across_swaps
in_each_mode fine_readings_are_privileged
in_each_mode hwmon_is_a_rounded_mean_once_an_interval
in_each_mode a_reading_states_its_quality
in_each_mode an_idle_machine_is_not_woken
run_test fast_reads_make_no_spike
run_test more_tasks_cost_nothing
run_test each_component_has_a_channel
run_test a_recording_keeps_its_rows_and_the_old_file
finish
