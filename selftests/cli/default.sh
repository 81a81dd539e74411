#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The default method.
# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

# The meter trails by a row, and power depends on the ratio of two counters.
lagging_trace() {
	generate 3000 time_s,workload,watts,cycles,instructions,llc_misses,branches,branch_misses,context_switches '
		before = x; x = rand(); ratio = rand(); miss = rand()
		w = 20 + 10 * sqrt(x) * (ratio > 0.5 ? 1.6 : 1) + 5 * before + 4 * miss
		print i, "w" int(i / 100) % 6, w, x * 1e9, x * ratio * 2e9, miss * 1e6, rand() * 1e8, rand() * 1e5, rand() * 1e3'
}

it_beats_the_papers_methods_on_held_out_workloads() {
	lagging_trace >trace.csv
	kwatt compare trace.csv --features all --json >out.json
	equal "the best" "$(jq -r '.results[0].method' out.json)" layered
	holds "the margin" "$(jq '.results | .[0].mape_pct / .[1].mape_pct' out.json) < 0.5"
	train trace.csv -o model.json
	says "[0-9]% seen .* [0-9.]+% unseen \(held-out workloads\)" cat train.out
	near "the stored error" "$(jq .held_out_error_pct.unseen model.json)" "$(jq '.results[0].mape_pct' out.json)" 50
}

wild_inputs_stay_in_bounds_and_are_flagged() {
	lagging_trace >trace.csv
	train trace.csv -o model.json --no-validate
	{
		head -n 1 trace.csv
		echo 0,w,1,-1e9,0,0,0,0,0
		for column in 4 5 6 7 8 9; do
			sed -n 9p trace.csv | awk -F, -v OFS=, -v c=$column '{ $1 = c; $c = 1000 * 2e9; print }'
		done
	} >wild.csv
	read -r low high < <(jq -r '.components[0].bounds_watts | join(" ")' model.json)
	equal "rows in bounds and flagged" "$(with_estimates model.json wild.csv |
		over - "{ n += v(\"watts_estimate\") >= $low && v(\"watts_estimate\") <= $high && v(\"out_of_range\") == 1 } END { print n }")" 7
}

an_estimate_uses_neither_the_clock_nor_later_rows() {
	lagging_trace >trace.csv
	train trace.csv -o model.json --no-validate
	head -n 500 trace.csv | awk -F, -v OFS=, 'NR > 1 { $1 += 7777; $2 = "other"; $3 = 1 } 1' >early.csv
	cmp <(kwatt predict model.json trace.csv 2>&- | head -n 500) <(kwatt predict model.json early.csv 2>&-)
}

max_counters_picks_the_best_events() {
	used() {
		train "$@" -o model.json --no-validate
		sed -n 's/^features: *//p' train.out
	}
	lagging_trace >trace.csv
	equal "three" "$(used trace.csv --max-counters 3)" "cycles instructions llc_misses context_switches"
	equal "none" "$(used trace.csv --max-counters 0)" "context_switches"
	sed '1s/$/,pmu_slots/; 2,$s/$/,4/' trace.csv >recorded.csv
	equal "of four slots" "$(used recorded.csv)" "cycles instructions llc_misses context_switches"
}

one_glitch_does_not_spoil_the_model() {
	lagging_trace >trace.csv
	awk -F, -v OFS=, 'NR == 52 { $4 = "1.8e19" } 1' trace.csv >glitch.csv
	train trace.csv -o clean.json --no-validate
	train glitch.csv -o model.json
	near "error" "$(error_pct model.json trace.csv)" "$(error_pct clean.json trace.csv)" 30
}

a_column_may_look_like_a_history() {
	generate 100 time_s,watts,x,x@1 'y = rand(); print i, 10 + y, rand(), y' >trace.csv
	train trace.csv -o model.json
	holds "error" "$(error_pct model.json trace.csv) < 0.1"
}

a_wide_trace_fits_the_limits() {
	generate 400 "time_s,watts,$(seq -s, -f f%g 200)" 'x = rand(); printf "%d,%g", i, 10 + 9 * x
		for (f = 1; f <= 200; f++) printf ",%g", f == 150 ? x : rand(); print ""' >trace.csv
	train trace.csv -o model.json --no-validate
	holds "error" "$(error_pct model.json trace.csv) < 1"
}

validation_does_not_depend_on_the_threads() {
	lagging_trace >trace.csv
	OMP_NUM_THREADS=1 train trace.csv -o one.json
	OMP_NUM_THREADS=3 train trace.csv -o three.json
	cmp one.json three.json
}

run_test it_beats_the_papers_methods_on_held_out_workloads
run_test wild_inputs_stay_in_bounds_and_are_flagged
run_test an_estimate_uses_neither_the_clock_nor_later_rows
run_test max_counters_picks_the_best_events
run_test one_glitch_does_not_spoil_the_model
run_test a_column_may_look_like_a_history
run_test a_wide_trace_fits_the_limits
run_test validation_does_not_depend_on_the_threads
finish
