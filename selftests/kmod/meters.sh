#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2016
# Each kind of meter. Those that the rig lacks are files and scripts, mounted over their place in /sys.
# shellcheck source=selftests/kmod/lib.sh
. "$(dirname "$0")/lib.sh"

without_meters() {
	trap 'kill $(jobs -p) 2>/dev/null || true; umount -l /sys/class; rm -f /dev/ipmi0 /usr/bin/ipmitool' EXIT
	mount -t tmpfs none /sys/class
}

mean_watts() {
	over run.csv 'v("watts") != "" { sum += v("watts"); n++ } END { print sum / n }'
}

record() {
	kwatt record --window 500 -d 3 -o run.csv "$@" 2>err || fail "$(cat err)"
}

# zone PATH NAME
zone() {
	fake "/sys/class/powercap/$1" "name=$2" max_energy_range_uj=50000000 energy_uj=0
}

rapl_is_unwrapped_and_each_zone_counts_once() {
	without_meters
	zone intel-rapl:0 psys
	zone intel-rapl:1 package-0-die-0
	zone intel-rapl:1:0 core
	zone intel-rapl:1:1 dram
	zone intel-rapl:2 package-0-die-1
	zone intel-rapl:3 package-1
	zone intel-rapl-mmio:0 package-0
	cd /sys/class/powercap
	ln -sf ../intel-rapl:1/energy_uj intel-rapl:2/energy_uj
	# The counters wrap at 50 J, which must take well over the 0.2 s between two polls.
	count-energy intel-rapl:0 100 intel-rapl:1 40 intel-rapl:1:0 30 intel-rapl:1:1 5 intel-rapl:3 20 intel-rapl-mmio:0 40 &
	cd "$OLDPWD"
	# The counters are files, whose writer may wait for its turn. A zone too many or too few is 8% at least.
	record -d 6
	near "packages and memory" "$(mean_watts)" 65 4
	holds "the highest" "$(over run.csv 'v("watts") > most { most = v("watts") } END { print most }') < 90"
	says ",package," cat run.csv
	record -d 6 --meter psys
	near "the platform" "$(mean_watts)" 100 4
}

a_wrap_of_unknown_range_is_dropped_and_counted() {
	without_meters
	fake chip energy_uj=0
	ln -s energy_uj chip/energy1_input
	count-energy chip 30 &
	record -d 6 --meter chip/energy1_input
	says "dropped [0-9]+ of the meter's samples" cat err
	near "power" "$(mean_watts)" 30 5
}

hwmon_is_found_but_not_a_graphics_card() {
	without_meters
	refuses "no hwmon power chip" kwatt record -d 1
	fake /sys/class/hwmon/hwmon0 name=amdgpu power1_average=90000000
	fake /sys/class/hwmon/hwmon1/device name=power_meter power1_average=143000000
	record
	equal "ACPI" "$(mean_watts)" 143
	fake /sys/class/hwmon/hwmon2 name=ina226 power1_input=4200000
	record
	equal "the one that is known" "$(mean_watts)" 143
	record --meter INA226
	equal "INA226" "$(mean_watts)" 4.2
	fake /sys/class/hwmon/hwmon3 name=ina226 power1_input=5000000
	refuses "choose a meter" kwatt record -d 1 --meter ina226
}

# chooses WATTS SCOPE
chooses() {
	record
	equal "watts and scope" "$(mean_watts) $(over run.csv 'END { print v("meter_scope") }')" "$1 $2"
}

a_meter_is_chosen_by_what_it_covers() {
	without_meters
	fake /sys/class/hwmon/hwmon0 name=acpi_fan power1_input=3000000
	fake /sys/class/hwmon/hwmon1 name=sfp_eth0 power1_input=500 power1_label=TX_power
	fake /sys/class/hwmon/hwmon2 name=zenergy energy1_input=5 energy1_label=Ecore000
	refuses "no hwmon power chip" kwatt record -d 1
	fake /sys/class/hwmon/hwmon3 name=ina3221 in1_input=5000 curr1_input=100 in2_input=5000 curr2_input=700 in4_input=9000 curr4_input=800
	chooses 3.5 unknown
	for socket in 4 5; do
		fake /sys/class/hwmon/hwmon$socket name=apm_xgene power1_input=30000000 'power1_label=CPU power' power2_input=10000000
	done
	chooses 80 package
	for supply in 6 7; do
		fake /sys/class/hwmon/hwmon$supply name=pmbus fan1_input=4000 power1_input=115000000 power1_label=pin power2_input=99000000 power2_label=pout1
	done
	chooses 230 wall
}

what_is_no_reading_passes_on_to_the_next_meter() {
	without_meters
	fake /sys/class/hwmon/hwmon1 name=fam15h_power power1_input=40000000
	for uw in 0 4294967295000; do
		fake /sys/class/hwmon/hwmon0 name=power_meter power1_average=$uw
		chooses 40 package
		says "which is no reading; trying the next" cat err
	done
	fake /sys/class/hwmon/hwmon0 power1_average=90000000
	record -- sh -c 'sleep 1; echo 4294967295000 >/sys/class/hwmon/hwmon0/power1_average; usleep 100000
		echo 90000000 >/sys/class/hwmon/hwmon0/power1_average; sleep 1'
	equal "power beside a glitch" "$(mean_watts)" 90
}

a_field_is_picked_from_csv_or_json() {
	record --meter 'cmd:echo 1717164000,5.1,0.5,2.55' --meter-field 4
	equal "by number" "$(mean_watts)" 2.55
	record --meter 'cmd:echo "time;PS1 (mW);PS2 (mW)"; while usleep 300000; do echo "12:00:01;2500;1500,0"; done' --meter-field 'ps1 (mw),PS2 (mW)'
	equal "by name, and summed" "$(mean_watts)" 4
	echo '{"Time": "2027-01-05", "Control": [{"Limit": 500, "Watts": 212.5}]}' >reply
	record --meter 'cmd:cat reply' --meter-field Control.0.Watts
	equal "by key" "$(mean_watts)" 212.5
	refuses "no number at 'Power'" kwatt record --meter 'cmd:cat reply' --meter-field Power
	refuses "has 2 columns, and no column 3" kwatt record --meter 'cmd:echo 1,2' --meter-field 3
}

a_battery_is_a_meter_while_it_discharges() {
	without_meters
	fake /sys/class/power_supply/BAT0 type=Battery status=Discharging current_now=-1500000 voltage_now=12000000
	fake /sys/class/power_supply/mouse type=Battery scope=Device status=Discharging power_now=1000000
	refuses "no longer discharging" kwatt record --window 500 -o run.csv -- \
		sh -c 'sleep 2; echo Charging >/sys/class/power_supply/BAT0/status; sleep 9'
	equal "the rows so far" "$(mean_watts)" 18
}

ipmi_is_read_by_ipmitool() {
	without_meters
	touch /dev/ipmi0
	printf '%s\n' '#!/bin/sh' '[ "$*" = "dcmi power reading" ] || exit 1' \
		'printf "\n    Instantaneous power reading:     231 Watts\n    Minimum during sampling period:   9 Watts\n"' >/usr/bin/ipmitool
	chmod +x /usr/bin/ipmitool
	record
	equal "power" "$(mean_watts)" 231
	echo 'echo "    Power reading state is:    deactivated"' >>/usr/bin/ipmitool
	refuses "deactivated: run ipmitool dcmi power activate" kwatt record -d 1
}

commands_and_pipes_print_watts() {
	record --meter 'cmd:echo "5.1 V, 2400 mW"'
	equal "a command that ends" "$(mean_watts)" 2.4
	record --meter 'cmd:echo watts; while usleep 300000; do echo 7,5; done'
	equal "one that goes on" "$(mean_watts)" 7.5
	mkfifo pipe
	(while usleep 200000; do echo 'Power: 12 W'; done >pipe) 2>/dev/null &
	record --meter pipe
	equal "a pipe" "$(mean_watts)" 12
	refuses "neither one number" kwatt record --meter 'cmd:echo 1717164000 5.2'
	refuses "failed" kwatt record --meter cmd:false
	refuses "own estimate" kwatt record --meter 'cmd:kwatt status'
	ln -s "$(hwmon power1_input)" power1_input
	refuses "own estimate" kwatt record --meter ./power1_input
}

a_meter_that_goes_quiet_stops_the_run() {
	refuses "no new reading for 20 s" kwatt record -o run.csv --meter 'cmd:for i in 1 2 3 4 5 6; do echo 9; usleep 500000; done; sleep 99'
	equal "the rows so far" "$(mean_watts)" 9
}

a_stuck_meter_stops_the_run() {
	refuses "stuck: it has shown 9 W" kwatt record -o run.csv --meter 'cmd:while echo 9; do sleep 1; done' -- \
		sh -c 'sleep 3; spin 0 2000 & spin 1 2000 & spin 2 2000; exec sleep 200'
	holds "the rows from before the load" "$(over run.csv 'v("cpu_util_pct") * v("share") > 45 { n = -99 } { n++ } END { print n }') >= 2"
}

# A line through every window would be flat, since the load changes many times in each reading.
a_reading_that_averages_is_one_window() {
	fresh none sensors=server bmc_ms=3000,5000
	# Means of 3 s, one in every 5 s, can overlap 26 s only six times. The load falls, so no two are alike.
	record -d 26 --window 100 -- sh -c 'for ms in 900 750 550 400 250 100; do for i in 1 2 3 4 5; do
		for cpu in 0 1 2 3; do spin $cpu $ms & done; sleep 1; wait; done; done'
	holds "readings" "$(over run.csv '!seen[v("window")]++ { n++ } END { print n " >= 4 && " n " <= 6" }')"
	kwatt train run.csv --method pooled --features cpu_util_pct --no-validate -o model.json >/dev/null
	load model.json
	for cpu in 0 1 2 3; do spin $cpu 2500 & done
	sleep 1
	near "full load" "$(zone_watts 1000)" 21.06 8
	wait
}

# The load ends halfway through a reading, which therefore shows about half of it.
a_reading_that_outlasts_the_recording_is_left_out() {
	fresh none sensors=server bmc_ms=3000,3000
	record -d 20 --window 100 -- sh -c 'sleep 3; for cpu in 0 1 2 3; do spin $cpu 20000 & done
		until read -r uw <"$0" && [ "$uw" -ge 21000000 ]; do usleep 100000; done
		usleep 1500000; killall spin' /sys/class/hwmon/*/power1_average
	near "the last reading" "$(over run.csv '{ watts = v("watts") } END { print watts }')" 21 5
	refuses "no whole reading" kwatt record -d 2 --window 100 -o run.csv
}

a_meter_that_updates_each_minute_is_not_stuck() {
	says "updates seldom" kwatt record -o run.csv --meter 'cmd:for w in 3 8 5; do for s in $(seq 30); do echo $w; sleep 2; done; done' -- \
		sh -c 'sleep 3; spin 0 2000 & spin 1 2000 & spin 2 2000; exec sleep 125'
	equal "readings" "$(over run.csv 'v("watts") && !seen[v("window")]++ { print v("watts") }')" 5
}

pulses() {
	echo 'for ms in 700 300 1100 500 900 400; do spin 1 $ms & spin 2 $ms; wait; usleep $((1400000 - ms * 1000)); done; sleep 2'
}

a_coarse_meter_is_flagged() {
	says "too coarse: it moves in steps of [24] W" kwatt record -o run.csv --meter \
		"cmd:while usleep 200000; do read -r uw <$(echo /sys/devices/platform/kwatt_rig/hwmon/*/power1_input); echo \$((uw / 2000000 * 2)); done" \
		-- spin 1 1000
}

record_removes_a_meters_lag() {
	fresh notify lag_ms=1500
	pin_khz 1800000
	says "lags by 1\.(4[5-9]|5[0-5]) s" kwatt record --window 250 -o run.csv -- sh -c "$(pulses)"
	holds "the most when idle, and the least when busy" "$(over run.csv 'v("share") > 0.9 && v("watts") != "" {
		if (v("cpu_util_pct") < 8 && v("watts") > idle) idle = v("watts")
		if (v("cpu_util_pct") > 49 && (!busy || v("watts") < busy)) busy = v("watts")
	} END { print idle " < 0.7 * " busy }')"
	equal "files" "$(ls)" run.csv
}

verify_catches_drift() {
	load_linear 10
	says "error: +0.00%" kwatt verify --meter 'cmd:echo 10' -d 2
	refuses "drifted" kwatt verify --meter 'cmd:echo 12' -d 2
	says '"bias_pct": -16.66' kwatt verify --meter 'cmd:echo 12' -d 2 --tolerance 20 --json
	sed 's/"name": "linear"/&, "meter_scope": "package"/' linear.json >package.json
	load package.json
	refuses "covers package power" kwatt verify --meter 'cmd:echo 10' -d 2
}

fresh notify
run_test rapl_is_unwrapped_and_each_zone_counts_once
run_test a_wrap_of_unknown_range_is_dropped_and_counted
run_test hwmon_is_found_but_not_a_graphics_card
run_test a_meter_is_chosen_by_what_it_covers
run_test what_is_no_reading_passes_on_to_the_next_meter
run_test a_field_is_picked_from_csv_or_json
run_test a_battery_is_a_meter_while_it_discharges
run_test ipmi_is_read_by_ipmitool
run_test commands_and_pipes_print_watts
run_test a_meter_that_goes_quiet_stops_the_run
run_test a_stuck_meter_stops_the_run
run_test a_meter_that_updates_each_minute_is_not_stuck
run_test a_coarse_meter_is_flagged
run_test verify_catches_drift
run_test record_removes_a_meters_lag
run_test a_reading_that_averages_is_one_window
run_test a_reading_that_outlasts_the_recording_is_left_out
finish
