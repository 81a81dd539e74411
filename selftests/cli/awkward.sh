#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The default method on what people really record: too little, too narrow, or with a faulty meter.
# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

# machine ROWS BUSY GHZ: the awk expressions give the share of the CPUs that is busy, and their frequency.
machine() {
	generate "$1" time_s,workload,freq_khz,watts,cpu_util_pct,cycles,instructions "
		u = $2; f = $3; ipc = 0.5 + int(i / 25) % 4 / 2; v = 0.8 + f / 4
		w = 20 + 8 * v + 12 * sqrt(u) + u * f * v * v * (10 + 8 * sqrt(ipc))
		print i, \"w\" ipc, f * 1e6, w * (0.99 + 0.02 * rand()), 100 * u, 16e9 * u * f, 16e9 * u * f * ipc"
}

# worst_pct MODEL TRACE
worst_pct() {
	with_estimates "$1" "$2" | over - '{ e = v("watts_estimate") / v("watts") - 1; if (e * e > most) most = e * e } END { print 100 * sqrt(most) }'
}

flagged() {
	with_estimates "$1" "$2" | over - '{ sum += v("out_of_range") } END { print sum / (NR - 1) }'
}

rare_pstates_follow_the_common_ones() {
	train "$top/selftests/inputs/schedutil.csv" -o model.json
	generate 4 freq_khz,watts,instructions,cycles,llc_misses,llc_references,page_faults,context_switches,cpu_migrations,cpu_util_pct '
		split("8.88 11.95 15.97 21.07", w, " "); khz = 6e5 + 4e5 * i; c = 4000 * khz
		print khz, w[i + 1], 1.2 * c, c, c / 500, c / 50, 0, 20, 0, 100' >full.csv
	holds "the worst P-state" "$(worst_pct model.json full.csv) < 5"
}

a_pstate_that_was_never_visited_is_between_its_neighbours() {
	machine 600 'rand()' '1 + i % 2' >trace.csv
	machine 100 0.9 1.5 >middle.csv
	train trace.csv -o model.json --no-validate
	holds "error" "$(error_pct model.json middle.csv) < 3"
}

power_keeps_rising_past_the_trained_load() {
	machine 600 'rand() / 4' 2 >trace.csv
	train trace.csv -o model.json --no-validate
	for busy in 0.5 1; do
		machine 100 $busy 2 >busy.csv
		holds "error at $busy" "$(error_pct model.json busy.csv) < 15"
		equal "flagged" "$(flagged model.json busy.csv)" 1
	done
}

less_load_than_was_recorded_is_in_range() {
	machine 600 '0.02 + 0.98 * rand()' 2 >trace.csv
	machine 100 0.001 2 >idle.csv
	train trace.csv -o model.json --no-validate
	equal "flagged" "$(flagged model.json idle.csv)" 0
	holds "error" "$(error_pct model.json idle.csv) < 3"
}

# faulty_readings_are_left_out NOTE AWK
faulty_readings_are_left_out() {
	machine 1200 'rand()' 2 >all.csv
	head -n 601 all.csv >trace.csv
	sed 2,601d all.csv >later.csv
	awk -F, -v OFS=, "$2 1" trace.csv >faulty.csv
	for method in layered pooled; do
		train trace.csv -o clean.json -m $method --no-validate
		train faulty.csv -o model.json -m $method --no-validate
		says "left out .* $1.* faulty.csv:[0-9]+" cat train.out
		near "$method's error" "$(error_pct model.json later.csv)" "$(error_pct clean.json later.csv)" 10
	done
}

# The quietest rows ran for an eighth of their windows, and were 8% busy in that time.
a_machine_that_rested_between_bursts_has_seen_idling() {
	generate 300 share,busy_share,watts,cpu_util_pct 'u = 1 + 29 * rand() * (i % 3 > 0); print 1, u < 3 ? 0.125 : 1, 3 + u / 5, u' |
		awk -F, -v OFS=, 'NR > 1 && $2 == 1 && $4 < 8 { $4 = 8; $3 = 4.6 } 1' >trace.csv
	generate 1 share,busy_share,watts,cpu_util_pct 'print 1, 0.125, 3, 0.01' >idle.csv
	train trace.csv -o model.json --no-validate
	equal "the time out of range" "$(flagged model.json idle.csv)" 0
}

one_glitch_in_a_real_trace_costs_nothing() {
	need_trace xeon-e5-2640.csv
	awk 'NR == 1 || int(NR / 20) % 2' "$trace" >clean.csv
	awk 'NR == 1 || !(int(NR / 20) % 2)' "$trace" >test.csv
	awk -F, -v OFS=, 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == "watts") at = i } NR == 500 { $at = 0.1 } 1' clean.csv >faulty.csv
	for method in layered pooled; do
		train clean.csv -o clean.json -m $method --no-validate
		train faulty.csv -o model.json -m $method --no-validate
		near "$method's error" "$(error_pct model.json test.csv)" "$(error_pct clean.json test.csv)" 10
	done
}

few_rows_give_a_simple_model_and_a_remedy() {
	generate 64 time_s,watts,cpu_util_pct,noise 'u = rand(); print i, (10 + 30 * u) * (0.97 + 0.06 * rand()), 100 * u, rand()' >trace.csv
	kwatt train trace.csv -o model.json --json >out.json 2>notes
	says "64 windows are little to learn from: record 200" cat notes
	holds "layers" "$(jq .shape.layers out.json) <= 10"
	printf 'watts,cpu_util_pct,noise\n10,0,0.5\n' >idle.csv
	holds "the error when idle" "$(error_pct model.json idle.csv) < 5"
}

five_rows_make_no_claim() {
	machine 5 '(i * 3 % 5) / 4' 2 >trace.csv
	train trace.csv -o model.json
	says "too few to measure an error" cat train.out
	equal "the error" "$(jq .held_out_error_pct.unseen model.json)" null
}

a_poor_fit_is_named() {
	generate 300 watts,cpu_util_pct 'u = rand(); print 10 + 5 * u + 20 * rand(), 100 * u' >trace.csv
	says "the fit is poor.*Check that it measures this machine alone" kwatt train trace.csv -o model.json
}

running_totals_are_refused() {
	machine 300 'rand()' 2 | awk -F, -v OFS=, -v OFMT=%.0f -v CONVFMT=%.0f 'NR > 1 { $7 = sum += $7 } 1' >trace.csv
	refuses "instructions only ever rises, so it is a running total" kwatt train trace.csv -o model.json
}

run_test rare_pstates_follow_the_common_ones
run_test a_pstate_that_was_never_visited_is_between_its_neighbours
run_test power_keeps_rising_past_the_trained_load
run_test less_load_than_was_recorded_is_in_range
run_test a_machine_that_rested_between_bursts_has_seen_idling
# shellcheck disable=SC2016
{
	run_test faulty_readings_are_left_out "far from all others" 'NR % 200 == 50 { $4 = 0.1 }'
	run_test faulty_readings_are_left_out "far from all others" 'NR % 200 == 50 { $4 = 6553.5 }'
	run_test faulty_readings_are_left_out "stuck" 'NR == 200 { last = $4 } NR > 200 && NR < 320 { $4 = last }'
}
run_test one_glitch_in_a_real_trace_costs_nothing
run_test few_rows_give_a_simple_model_and_a_remedy
run_test five_rows_make_no_claim
run_test a_poor_fit_is_named
run_test running_totals_are_refused
finish
