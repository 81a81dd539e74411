#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Training, on traces whose law is known.
# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

clusters_follow_a_bend_and_cfs_drops_noise() {
	bent_trace 600 >trace.csv
	train trace.csv --method cwspm -o clustered.json
	train trace.csv --method cwspm --clusters 1 -o straight.json
	equal "features" "$(jq -c '[.features[].name]' clustered.json)" '["instructions"]'
	equal "P-states" "$(jq -c '[.components[0].pstates[].freq_khz]' clustered.json)" '[1000000,2000000]'
	holds "error" "$(error_pct clustered.json trace.csv) < $(error_pct straight.json trace.csv) / 2"
	near "the held-out error" "$(jq .held_out_error_pct.unseen clustered.json)" "1.5 * $(error_pct clustered.json trace.csv)" 33
}

the_elbow_finds_three_groups() {
	generate 300 watts,x 'x = 10 * (i % 3) + rand(); print 5 + x * x, x' >trace.csv
	train trace.csv --method cwspm -o model.json
	equal "regions" "$(jq '.components[0].pstates[0].regions | length' model.json)" 3
}

# No window is in one P-state, so only their mixtures tell the states apart.
mixed_windows_give_each_state_its_law() {
	generate 300 window,share,freq_khz,watts,x 's = 0.1 + 0.8 * rand(); a = rand(); b = rand()
		w = s * (2 + 3 * a) + (1 - s) * (10 + 20 * b); print i, s, 1e6, w, a; print i, 1 - s, 2e6, w, b' >mixed.csv
	train mixed.csv -o model.json
	printf 'freq_khz,x,watts\n1000000,0.2,2.6\n1000000,0.9,4.7\n2000000,0.2,14\n2000000,0.9,28\n' >pure.csv
	holds "error" "$(error_pct model.json pure.csv) < 1"
}

core_types_train_from_one_meter() {
	generate 300 window,component,watts,x 'a = rand(); b = rand(); w = 4 + 2 * a + 9 * b
		print i, "little", w, a; print i, "big", w, b' >types.csv
	train types.csv --cpus little=0-3 --cpus big=4,5 -o model.json
	equal "domains" "$(jq -c .domains model.json)" '[{"name":"little","cpus":"0-3"},{"name":"big","cpus":"4,5"}]'
	holds "error" "$(error_pct model.json types.csv) < 0.5"
}

measured_frequencies_make_few_states() {
	generate 600 freq_khz,watts,x 'x = rand(); print int((1 + i % 3) * 1e6 * (i % 20 ? 0.998 + 0.004 * rand() : 1.03)), 1 + i % 3 + x, x' >trace.csv
	train trace.csv -o model.json
	equal "P-states" "$(jq -c '[.components[0].pstates[].freq_khz / 1e4 | round]' model.json)" '[100,200,300]'
}

isolated_cpus_count_once() {
	generate 300 watts,cpu_util_pct,isolated_util_pct 'u = 75 * rand(); v = 25 * rand(); print 10 + 0.4 * (u + v), u, v' >trace.csv
	train trace.csv -o model.json --method pspm
	near "busy watts" "$(jq '.components[0].pstates[0].busy_watts' model.json)" 40 0.1
	holds "error" "$(error_pct model.json trace.csv) < 0.1"
}

the_window_is_the_traces() {
	bent_trace 600 | awk -F, -v OFS=, 'NR > 1 { $1 /= 4 } 1' >trace.csv
	train trace.csv -o model.json
	equal "window" "$(jq .window_ms model.json)" 250
}

run_test clusters_follow_a_bend_and_cfs_drops_noise
run_test the_elbow_finds_three_groups
run_test mixed_windows_give_each_state_its_law
run_test core_types_train_from_one_meter
run_test measured_frequencies_make_few_states
run_test isolated_cpus_count_once
run_test the_window_is_the_traces
finish
