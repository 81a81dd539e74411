#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2016,SC2119
# What a reading says of its own quality, and what happens beyond the trained range.
# shellcheck source=selftests/kmod/capping.sh
. "$(dirname "$0")/capping.sh"

a_model_of_unknown_origin_says_so() {
	fresh fast
	load_states
	says "not known to be from this machine" kwatt load states.json
	says "not known to be from this machine" kwatt status
	says "^kwatt_model_known_hardware 0" kwatt metrics --no-cgroups
	says "^kwatt_model_calibrated 0" kwatt metrics --no-cgroups
}

the_last_verify_is_kept_for_that_model() {
	fresh fast
	load_linear 40
	refuses "drifted" kwatt verify -d 4
	says "verified: +[0-9.]+% beside a meter, [0-9]+ s ago; it FAILED" kwatt status
	says "^kwatt_verify_passed 0" kwatt metrics --no-cgroups
	load_linear 41
	says '"verified": null' kwatt status --json
}

# With no cpufreq, so that the cap has to find its way by idle time.
a_cap_holds_beyond_the_trained_range() {
	fresh none
	kwatt record --window 100 -o quarter.csv -- sh -c 'sleep 2; for us in 800 2000 4000 6000 0; do spin 1 1200 $us; done' 2>/dev/null
	kwatt train quarter.csv -o model.json >/dev/null 2>&1
	load model.json
	sleep 4
	says "out of range: [0-9]\.[0-9]%" kwatt status
	busy 0 1 2 3
	uncapped=$(true_watts)
	near "the reading under full load" "$(zone_watts 1000)" "$uncapped" 25
	kwatt cap 14 >/dev/null
	watts=$(true_watts)
	echo "$uncapped W, and $watts W under a cap of 14"
	holds "power" "$watts < 14 * 1.02 && $watts > 14 * 0.75"
	says "beyond the model's trained range" kwatt cap
}

run_test a_model_of_unknown_origin_says_so
run_test the_last_verify_is_kept_for_that_model
run_test a_cap_holds_beyond_the_trained_range
finish
