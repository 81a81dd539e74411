#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# A load is all or nothing.
# shellcheck source=selftests/kmod/lib.sh
. "$(dirname "$0")/lib.sh"

still_running() {
	energy_at_boundary >/dev/null
	says "model: +$1 " kwatt status
}

a_bad_upload_is_refused_with_a_reason() {
	fresh "$1"
	load "$HINGES"
	kwatt dump >before.json
	says "upload is truncated" bad-upload truncated-upload
	says "image is truncated" bad-upload truncated-image
	says "over 16 MiB" bad-upload oversized
	says "longer than its stated" bad-upload overlong
	says "does not continue" bad-upload gap
	says "term could overflow" bad-upload overflowing-term
	says "intercept could overflow" bad-upload overflowing-intercept
	says "1 to 64 regions" bad-upload too-many-regions
	says "unknown shape or feature" bad-upload unknown-feature
	says "another format or version" bad-upload wrong-version
	says "Unknown attribute" bad-upload stray-attribute
	bad-upload abandoned
	for privilege in none net_admin perfmon namespace; do
		refuses "CAP_SYS_ADMIN" as-user $privilege kwatt load --default
	done
	refuses "CAP_SYS_ADMIN" as-user net_admin kwatt unload
	still_running hinges
	kwatt dump | cmp - before.json
}

counters_must_fit_and_are_shared() {
	fresh "$1"
	load_linear 1 instructions 1e-9 cycles 1e-9 llc_misses 1e-9 llc_references 1e-9
	load_linear 2 llc_references 1e-9 cache-misses 1e-9 cycles 1e-9 instructions 1e-9
	linear_model 3 instructions 1e-9 spare 1e-9 | sed 's/"linear"/"fifth"/' >fifth.json
	refuses "counter 'spare' does not fit.*nmi_watchdog" kwatt load fifth.json
	still_running linear
	kwatt unload
	load fifth.json
}

only_events_of_one_cpu_are_counted() {
	fresh notify
	load "$HINGES"
	linear_model 1 uncore 1e-9 >uncore.json
	refuses "no counter is known for 'uncore'.*--event" kwatt load uncore.json
	refuses "package or device" kwatt load uncore.json --event uncore=rig_package/event=1/
	refuses "no PMU of CPU 0 has counter 'uncore'" kwatt load uncore.json --event uncore=branch-misses
	refuses "no event or field 'umask'" kwatt load uncore.json --event uncore=rig/umask=1/
	still_running hinges
}

raw_and_named_events_count() {
	fresh none
	set_rates per_second 0,0,0,0,3000000,5000000
	linear_model 0 spare 1e-6 other 1e-6 >events.json
	load events.json --event other=rig/event=5/
	spin 1 300 &
	usleep 200000
	near "power" "$(fine cpu1/power_uw)" 8000000 1
	wait
}

pigas_eight_are_recorded() {
	fresh notify
	kwatt record --window 300 -o run.csv -- sh -c 'spin 1 50; taskset 1 spin 2 50' 2>/dev/null
	for column in watts instructions cycles llc_references llc_misses page_faults context_switches \
		cpu_migrations cpu_util_pct; do
		holds "$column" "$(over run.csv "{ sum += v(\"$column\") } END { print sum }") > 0"
	done
	says "no model is loaded" kwatt status
	# With the recording over, the rig's counters are free.
	rmmod kwatt_rig
}

the_largest_model_arrives_whole() {
	fresh notify slots=0
	pin_khz 1400000
	# A CPU shows the region of its slopes, which stay while they fit. So no other region's may fit this one.
	largest_model 1 | sed 's/"intercept": 1305,/"intercept": 1355,/' >largest.json
	load largest.json
	spin 1 600 &
	usleep 400000
	# Starting any program would make this script a second busy CPU, which is another region.
	read -r uw <"$FINE/window_power_uw"
	read -r pstate <"$FINE/cpu1/pstate"
	read -r region <"$FINE/cpu1/region"
	# P-state 13, region 5 for a quarter busy, and a thousandth of that quarter.
	near "power" "$uw" 1355025000 0.1
	equal "P-state and region" "$pstate $region" "13 5"
	wait
	equal "regions read back" "$(kwatt dump | grep -c intercept)" 4096
}

a_model_reads_back() {
	fresh notify shared=0
	sed 's/"bounds_watts": .2, 60./&, "layers": [["instructions", 3, "llc_misses", 1e8, -2, ["cpu_util_pct", 9, 1, 4]]]/' \
		"$HINGES" >layered.json
	load layered.json --event llc_misses=rig/event=3/
	kwatt dump -o back.json
	load back.json
	kwatt record --meter none -o run.csv -- spin 1 500 2>/dev/null
	with_estimates layered.json run.csv | over - '{ print v("watts_estimate") }' >first
	with_estimates back.json run.csv | over - '{ print v("watts_estimate") }' | cmp - first
}

core_types_have_a_component_each() {
	fresh none
	cat >types.json <<-EOM
	{"kwatt_model": 1, "name": "types", "window_ms": 100,
	 "features": [{"name": "cpu_util_pct", "range": [0, 100]}],
	 "domains": [{"name": "little", "cpus": "0-2"}, {"name": "big", "cpus": "3"}],
	 "components": [
	  {"name": "little", "domain": "little", "bounds_watts": [0, 9], "pstates": [{"busy_watts": 1, "regions": [{"intercept": 1}]}]},
	  {"name": "big", "domain": "big", "bounds_watts": [0, 9], "pstates": [{"busy_watts": 5, "regions": [
	   {"intercept": 2, "terms": [{"coefficient": 0.05, "factors": ["cpu_util_pct"]}]}]}]}]}
	EOM
	load types.json
	echo 100 >"$(hwmon update_interval)"
	spin 3 600 &
	usleep 400000
	equal "big" "$(hwmon_read power3_label) $(hwmon_read power3_input)" "big (uncalibrated) 7000000"
	equal "total" "$(hwmon_read power1_input)" 8000000
	wait
	agrees_with_predict types.json 'spin 3 300; spin 0 300'
	sed 's/"0-2"/"0-3"/' types.json >overlap.json
	refuses "share only some CPUs" kwatt load overlap.json
	sed 's/"0-2"/"0-1"/' types.json >partial.json
	load partial.json
	says "not counted: +1 of the CPUs" kwatt status
	sed 's/"3"/"4-7"/' types.json >absent.json
	refuses "wants CPUs 4-7" kwatt load absent.json
}

in_each_mode a_bad_upload_is_refused_with_a_reason
in_each_mode counters_must_fit_and_are_shared
run_test only_events_of_one_cpu_are_counted
run_test raw_and_named_events_count
run_test pigas_eight_are_recorded
run_test the_largest_model_arrives_whole
run_test a_model_reads_back
run_test core_types_have_a_component_each
finish
