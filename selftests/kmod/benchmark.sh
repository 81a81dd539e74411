#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2016
# kwatt run with the module. At 1.8 GHz, a CPU that spins takes 2.52 W by these models.
# shellcheck source=selftests/kmod/lib.sh
. "$(dirname "$0")/lib.sh"

# figure OBJECT KEY
figure() {
	tr -d '\n' <figures | sed -n "s/.*\"$1\": {[^}]*\"$2\": \([0-9.]*\).*/\1/p"
}

seconds() {
	sed -n 's/.*"seconds": \([0-9.]*\).*/\1/p' figures
}

it_is_like_time() {
	load_linear 5 instructions 1e-9 llc_misses 1e-7
	kwatt run --json -o figures sh -c 'spin 1 1000 & spin 0 500; wait; echo out' >out
	equal "its output" "$(cat out)" out
	near "the command and its children" "$(figure command joules)" "1.5 * 2.52" 1.5
	near "their peak" "$(figure command peak_watts)" 5.04 3
	near "the machine" "$(figure machine mean_watts)" "5 + 1.5 * 2.52" 1.5
	says "^command .* J .* W mean .* W peak" as-user perfmon kwatt run true
}

a_neighbour_that_draws_more_is_not_charged_to_it() {
	load_linear 5 instructions 1e-9 llc_misses 1e-7
	ln -s /usr/bin/spin alpha
	./alpha 1 900 &
	usleep 100000
	kwatt run --json -o figures spin 0 500
	wait
	near "the command" "$(figure command joules)" "0.5 * 2.52" 2
	near "the machine" "$(figure machine mean_watts)" "5 + 2.52 + 4.5" 2
}

a_new_model_meanwhile_loses_nothing() {
	load_linear 5 instructions 1e-9 llc_misses 1e-7
	{ usleep 400000; load linear.json; } &
	kwatt run --json -o figures spin 1 1000
	near "the command" "$(figure command joules)" 2.52 2
	near "the machine" "$(figure machine mean_watts)" 7.52 2
	{ usleep 100000; kwatt unload; } &
	kwatt run spin 1 600 2>err || status=$?
	equal "the status, with no model left" "$status" 125
}

# The model bends, and half of its power comes late, as a slow meter's would.
ten_milliseconds_are_right_whatever_ran_before() {
	cat >late.json <<-EOM
	{"kwatt_model": 1, "name": "late", "features": [{"name": "instructions", "range": [0, 1e10]}, {"name": "instructions@3", "range": [0, 1e10]}],
	 "components": [{"name": "cpu", "bounds_watts": [0, 100], "pstates": [{"busy_watts": 5, "regions": [{"intercept": 5, "terms": [
	  {"coefficient": 5.8333e-10, "factors": ["instructions"]}, {"coefficient": 5.8333e-10, "factors": ["instructions@3"]},
	  {"coefficient": -5e-10, "factors": [{"feature": "instructions", "above": 3e9}]}]}]}]}]}
	EOM
	load late.json
	for before in 'sleep 3' 'spin 0 2500 & spin 1 2500; wait'; do
		eval "$before"
		kwatt run --json -o figures noisy 10000
		echo "after $before: $(seconds) s, machine $(figure machine joules) J, command $(figure command joules) J"
		holds "its time" "$(seconds) > 0.010 && $(seconds) < 0.011"
		near "the machine" "$(figure machine joules)" "7.52 * $(seconds)" 2
		near "the command" "$(figure command joules)" 0.0252 4
	done
}

without_privilege_it_repeats_or_says_too_short() {
	load_linear 5 instructions 1e-9 llc_misses 1e-7
	as-user none kwatt run --json -- spin 1 3000 2>figures
	near "the machine" "$(figure machine joules)" "3 * 7.52" 1.5
	says '"command": null' cat figures
	says "too short to measure without privilege" as-user none kwatt run -- spin 1 100
	as-user none kwatt run --repeat 1 --json -- spin 1 10 2>figures
	near "the machine, by repeating" "$(figure machine joules)" "7.52 * $(seconds)" 5
	holds "its time" "$(seconds) > 0.010 && $(seconds) < 0.0125"
}

# regressions PERCENT: of 20 tries, in which each run's length has a deviation of 3%, beside a neighbour that comes and goes.
regressions() {
	found=0
	for seed in $(seq 20); do
		kwatt run --against "noisy 10000 $seed" --threshold 1 noisy $((10000 + 100 * $1)) "$seed" 2>err || found=$((found + ($? == 123)))
	done
	echo $found
}

a_regression_is_found_and_noise_is_not() {
	load_linear 5 instructions 1e-9 llc_misses 1e-7
	spin 1 600000 700 &
	true=$(regressions 5)
	false=$(regressions 0)
	kill $!
	cat err
	echo "$true of 20 regressions found, and $false false ones"
	holds "both" "$true >= 19 && $false <= 1"
}

fresh notify tasks=alpha:2400:5:1
pin_khz 1800000
run_test it_is_like_time
run_test a_neighbour_that_draws_more_is_not_charged_to_it
run_test a_new_model_meanwhile_loses_nothing
run_test ten_milliseconds_are_right_whatever_ran_before
run_test without_privilege_it_repeats_or_says_too_short
run_test a_regression_is_found_and_noise_is_not
finish
