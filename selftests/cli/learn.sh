#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016
# The learner, on made-up days of work.
# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

# day ROWS AWK: a load that changes every 7 s. The program may change its util, its misses, the true watts, and what is read.
day() {
	generate "$1" time_s,cpu_util_pct,llc_misses,watts '
		if (i % 7 == 0) level = rand()
		util = 100 * level; misses = 0; gain = 1; fault = ""
		'"$2"'
		truth = gain * (20 + 4 * sqrt(util) + 0.2 * util + misses / 1e6)
		print truth >"truth"
		print i, util, misses, fault == "" ? truth * (0.99 + 0.02 * rand()) : fault == "away" ? "" : fault' >day.csv
	kwatt learn --replay day.csv -o last.json 2>err | sed 1d | cut -d, -f1 | paste -d' ' - truth >both
}

# error_in FIRST LAST
error_in() {
	awk -v first="$1" -v last="$2" 'NR > first && NR <= last { e = $1 / $2 - 1; sum += e < 0 ? -e : e } END { print 100 * sum / (last - first) }' both
}

no_estimate_depends_on_a_later_row() {
	day 900 'if (int(i / 130) % 2) fault = "away"'
	head -n 556 day.csv >part.csv
	kwatt learn --replay part.csv 2>/dev/null | sed 1d | cut -d, -f1 | cmp - <(head -n 555 both | cut -d' ' -f1)
	holds "the error while the meter is away" "$(error_in 650 780) < 0.6"
}

it_follows_drift() {
	day 3600 'if (i >= 3000) gain = 1.15'
	holds "the error before" "$(error_in 2700 3000) < 0.5"
	holds "as it begins" "$(error_in 3000 3040) > 10"
	holds "and after five minutes" "$(error_in 3300 3600) < 1"
}

# The first is noticed while some of the recent windows are from before it. New loads hide the second for a while.
drift_is_restated_from_its_onset() {
	day 2000 'if (i >= 1005) gain = 1.15'
	holds "the error after an early notice" "$(error_in 1100 2000) < 0.15"
	day 2000 'if (i >= 1000) gain = 1.15; if (i < 1250) misses = util * 1e4 * rand()
		if (i >= 1000 && i < 1250 && i % 80 == 0) misses = 1e6 * 2 ^ ((i - 960) / 80)'
	holds "and after a late one" "$(error_in 1500 2000) < 0.12"
}

a_load_from_long_ago_is_not_forgotten() {
	day 30300 'if (i >= 600 && i < 900 || i >= 30000) misses = util * 4e5; if (i >= 30000) fault = "away"'
	holds "its error" "$(error_in 30000 30300) < 1.5"
	holds "the store" "$(sed -n 's/.*refits; \([0-9]*\) windows.*/\1/p' err) <= 7500"
}

a_faulty_meter_teaches_nothing() {
	day 3000 "if (i >= 1000) fault = $1"
	holds "the error" "$(error_in 2000 3000) < 0.7"
}

it_starts_from_a_model_and_says_when_it_learns_nothing() {
	day 30 ''
	says "nothing was learned" cat err
	kwatt guess --cpu x --idle-watts 10 --max-watts 10.5 -o start.json >/dev/null
	says '^10\.[0-9]+,' kwatt learn --replay day.csv --start start.json
}

run_test no_estimate_depends_on_a_later_row
run_test it_follows_drift
run_test drift_is_restated_from_its_onset
run_test a_load_from_long_ago_is_not_forgotten
run_test a_faulty_meter_teaches_nothing 47
run_test a_faulty_meter_teaches_nothing '4000 + rand()'
run_test a_faulty_meter_teaches_nothing '0.2 * rand()'
run_test it_starts_from_a_model_and_says_when_it_learns_nothing
finish
