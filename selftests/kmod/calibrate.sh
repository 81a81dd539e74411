#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2016
# calibrate.sh TEST: kwatt calibrate against the rig's noisy meter, which is 2 s late. It needs stress-ng.
# shellcheck source=selftests/kmod/lib.sh
. "$(dirname "$0")/lib.sh"

OTHER_WORKLOAD='spin 0 5000 & spin 1 11000 & sleep 3; spin 2 6000 & spin 3 4000; sleep 5; spin 0 3000 & spin 3 5000'

calibrate() {
	kwatt calibrate -o model.json "$@" >out 2>&1 || fail "$(tail out)"
	grep -vE '^step|watts on the display' out
}

# tracks PERCENT RIG-PARAMETER...
tracks() {
	local most_pct="$1"

	shift
	fresh "$@" lag_ms=2000 $MIXES
	calibrate --budget 200 --window 500
	says "lags by (1\.9|2\.0)" cat out
	says "^step 2 of [0-9]+, 2:[0-9]+ left" cat out
	says "held-out workloads" cat out
	kwatt verify --tolerance "$most_pct" -- sh -c "$OTHER_WORKLOAD"
}

one_core_type() {
	tracks 3 fast
}

two_core_types() {
	tracks 3 fast little=2-3
	equal "channels" "$(hwmon_read power2_label) $(hwmon_read power3_label)" "rig rig_little"
}

no_pmu_and_no_cpufreq() {
	tracks 5 none slots=0
}

limits() {
	cat "$CPUS"/cpufreq/policy0/scaling_governor "$CPUS"/cpufreq/policy0/scaling_m??_freq | xargs
}

a_kill_leaves_nothing_and_the_run_resumes() {
	fresh notify
	echo 1000000 >"$CPUS/cpufreq/policy0/scaling_min_freq"
	sleep 1
	before=$(limits)
	mkdir temporary
	set -- --lag 0 --budget 32 --window 250 --temp-dir temporary
	kwatt calibrate -o model.json "$@" 2>first &
	until grep -q '^step 9 ' first && pidof stress-ng >/dev/null; do usleep 50000; done
	[ "$(limits)" != "$before" ] || fail "nothing is pinned"
	kill -9 $!
	sleep 4
	equal "governor and limits" "$(limits)" "$before"
	equal "loads and their files" "$(grep -l stress-ng /proc/[0-9]*/comm 2>/dev/null; ls temporary)" ""

	calibrate "$@"
	says "resuming at step [6-9]" cat out
	! grep '^step 2 ' out || fail "it started again"
	# Six loads, in four P-states and unpinned.
	holds "steps in the trace" "$(over model.trace.csv '!seen[v("run")]++ { n++ } END { print n }') >= 29"
	equal "files" "$(echo model.*)" "model.json model.trace.csv"
	equal "governor and limits" "$(limits)" "$before"
}

the_users_own_workload_is_swept() {
	fresh notify
	load --default
	refuses "false: .*code 1" kwatt calibrate -o model.json --lag 0 --budget 20 --window 250 -- false
	says "model: +default" kwatt status
	calibrate --lag 0 --budget 20 --window 250 -- sh -c 'spin 1 700; spin 2 500 & spin 3 300; wait'
	says " [4-6] P-states" cat out
	says "held-out runs" cat out
}

# Someone who reads the display when asked, and slips once.
a_person_can_be_the_meter() {
	fresh notify
	mkfifo keys
	: >out
	(
		echo five
		asked=0
		while usleep 100000; do
			[ "$(grep -cE 'display\?' out)" -gt $asked ] || continue
			asked=$((asked + 1))
			calc "$(cat /sys/devices/platform/kwatt_rig/hwmon/*/power1_input) / 1e6"
		done
	) >keys &
	calibrate --meter manual --budget 4m --window 100 -- spin 1 999999 <keys
	kill $!
	says "no number of watts" cat out
	equal "steps with a reading" "$(over model.trace.csv 'v("watts") && !seen[v("run")]++ { n++ } END { print n }')" 16
}

ip link set lo up
for test in "$@"; do
	run_test "$test"
done
finish
