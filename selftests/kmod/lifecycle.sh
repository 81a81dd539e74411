#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# Hotplug, suspend and removal. This guest runs in real time, so the margins are wide.
# shellcheck source=selftests/kmod/lib.sh
. "$(dirname "$0")/lib.sh"

set_online() {
	echo "$2" >"$CPUS/cpu$1/online"
}

# A busy CPU counts 1e9 a second, which the model makes 1 W.
load_counting_model() {
	set_rates per_second 0,0,0,0,1000000000
	load_linear 10 spare 1e-9
}

counts_on() {
	local before_uj

	before_uj=$(energy_at_boundary)
	start_tracing kwatt_tick
	echo "cpu == $1" >$TRACING/events/kwatt/kwatt_tick/filter
	spin "$1" 400
	near "CPU $1" "$(traced uw | sort -n | awk '{ uw[NR] = $1 } END { print uw[int(NR / 2)] + 0 }')" 1000000 10
	holds "energy" "$(fine energy_uj) > $before_uj"
}

counters_follow_hotplug() {
	fresh "$1"
	set_online 3 0
	load_counting_model
	before_uj=$(fine energy_uj)
	set_online 2 0
	refuses "No data available" cat $FINE/cpu2/power_uw
	holds "energy with a CPU gone" "$(energy_at_boundary) > $before_uj"
	set_online 2 1
	set_online 3 1
	counts_on 2
	counts_on 3
}

a_lost_counter_is_no_number_until_it_is_back() {
	fresh "$1"
	load_linear 10 instructions 1e-9 cycles 1e-9
	before_uj=$(fine energy_uj)
	set_online 1 0
	echo 1 >$RIG/slots
	set_online 1 1
	refuses "No data available" cat "$(hwmon power1_input)"
	refuses "No data available" cat $FINE/power_uw
	says "no data: counter 'cycles' does not fit in CPU 1" kwatt status
	echo 4 >$RIG/slots
	usleep 300000
	holds "energy once it is back" "$(fine energy_uj) >= $before_uj && $(hwmon_read power1_input) >= 10000000"
}

# sleeps_without_energy MODE STATE: it sleeps for at least two seconds.
sleeps_without_energy() {
	fresh "$1"
	load_counting_model
	if [ "$2" = freeze ]; then
		echo 2 >/sys/module/suspend/parameters/pm_test_delay
		echo devices >/sys/power/pm_test
	else
		echo none >/sys/power/pm_test
		echo +4 >/sys/class/rtc/rtc0/wakealarm
	fi
	before_uj=$(energy_at_boundary)
	echo "$2" >/sys/power/state
	after_uj=$(energy_at_boundary)
	holds "energy" "$after_uj > $before_uj && $after_uj - $before_uj < 15000000"
	near "power" "$(hwmon_read power1_input)" 12000000 20
	counts_on 0
	counts_on 3
}

the_module_can_go_at_any_time() {
	fresh fast
	load "$HINGES"
	kwatt record --meter none -o run.csv 2>record.err &
	recorder=$!
	(while cat $FINE/power_uw $FINE/cpu1/power_uw; do :; done) >/dev/null 2>&1 &
	sleep 2
	refuses "another program is recording" kwatt record --meter none -d 1
	load --default
	until rmmod kwatt; do :; done
	! wait $recorder || fail "the recorder did not notice"
	wait
	says "no longer answers" cat record.err
	holds "rows kept" "$(wc -l <run.csv) > 1"
	rmmod kwatt_rig
}

in_each_mode counters_follow_hotplug
in_each_mode a_lost_counter_is_no_number_until_it_is_back
for mode in $MODES; do
	run_test sleeps_without_energy "$mode" freeze
done
run_test sleeps_without_energy fast mem
run_test the_module_can_go_at_any_time
finish
