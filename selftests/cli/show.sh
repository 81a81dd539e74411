#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# kwatt show, on traces whose law is known.
# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

# Under full load, utilisation accounts for 20 W at 2 GHz and the misses for 6.
two_inputs() {
	generate 800 freq_khz,watts,cpu_util_pct,llc_misses 'f = 1 + i % 2; u = i % 10 < 2 ? 1 : 0.85 * rand(); m = u * f * (0.5 + rand())
		print f * 1e6, 4 + f + 10 * f * u + 3 * m, 100 * u, m * 1e6'
}

it_gives_idle_and_full_load_and_each_inputs_part() {
	two_inputs >trace.csv
	for method in layered pspm; do
		train trace.csv -o model.json -m $method
		kwatt show model.json --json >out.json
		equal "$method's P-states" "$(jq -c '[.pstates[] | .mhz, (.idle_watts, .full_load_watts | round)]' out.json)" '[1000,5,18,2000,6,32]'
		equal "its inputs" "$(jq -c '[.inputs[:2][].full_load_watts | round]' out.json)" '[20,6]'
		equal "their range" "$(jq -c '.inputs[0] | [.trained_from, .trained_to]' out.json)" '[0,100]'
	done
	says '2000 +6 \+ 0.2 \* cpu_util_pct \+ 3e-06 \* llc_misses' kwatt show model.json
}

a_tree_with_no_operating_points_is_refused() {
	linear_model 1 cpu_util_pct 1 >model.json
	refuses "no CPU with a table of operating points" kwatt show model.json --devicetree --tree .
}

run_test it_gives_idle_and_full_load_and_each_inputs_part
run_test a_tree_with_no_operating_points_is_refused
finish
