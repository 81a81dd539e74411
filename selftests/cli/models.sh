#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Model files, and what predict makes of them.
# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"
HINGES=$top/examples/hinges.json

estimates() {
	kwatt predict "$1" - 2>/dev/null | sed 1d | xargs
}

# Worked out by hand: a hinge, both regions, interpolation, the nearest state, and a clipped input.
the_whole_form_gives_the_right_watts() {
	equal "estimates" "$(estimates "$HINGES" <<-EOM
		freq_khz,instructions,cache-misses,cpu_util_pct
		600000,5e8,0,10
		1800000,1e8,0,3
		1800000,2e9,1e7,50
		1200000,2e9,1e7,50
		2400000,2e9,1e7,50
		600000,1e13,0,10
	EOM
	)" "5.700000,0.000000 7.700000,0.000000 16.500000,0.000000 12.225000,0.000000 16.500000,1.000000 19.950000,1.000000"
}

# 2 + sqrt(x) + x@2, by 10% more where x > 3 y + 1 and else by 50% less. The last row follows a gap.
roots_history_and_layers_give_the_right_watts() {
	cat >model.json <<-EOM
	{"kwatt_model": 1, "name": "m", "features": [{"name": "x", "range": [0, 99]}, {"name": "y", "range": [0, 9]},
	  {"name": "x@2", "range": [0, 99]}],
	 "components": [{"name": "c", "bounds_watts": [0, 99], "layers": [["x", 3, "y", 1, -50, 10]],
	  "pstates": [{"busy_watts": 0, "regions": [{"intercept": 2, "terms": [
	   {"coefficient": 1, "factors": [{"feature": "x", "root_above": 0}]}, {"coefficient": 1, "factors": ["x@2"]}]}]}]}]}
	EOM
	equal "estimates" "$(printf 'time_s,x,y\n1,4,0\n2,16,6\n3,0,0\n4,9,2\n50,1,1\n' | estimates model.json | sed 's/0*,0.000000//g')" \
		"8.8 5. 6. 11. 2."
}

the_rows_of_a_window_share_one_estimate() {
	cat >window.csv <<-EOM
		window,share,freq_khz,instructions,llc_misses,cpu_util_pct
		7,0.75,600000,5e8,0,10
		7,0.25,1800000,2e9,1e7,50
		8,1,600000,5e8,0,10
	EOM
	equal "estimates" "$(estimates "$HINGES" <window.csv)" "8.400000,0.000000 8.400000,0.000000 5.700000,0.000000"
	sed -i 3d window.csv
	refuses "window.csv:2: .*add up to 0.75" kwatt predict "$HINGES" window.csv
}

a_bad_model_is_refused_with_its_place() {
	printf 'freq_khz,instructions,llc_misses,cpu_util_pct\n600000,1,1,1\n' >trace.csv
	refused() {
		sed "$1" "$HINGES" >bad.json
		refuses "$2" kwatt predict bad.json trace.csv
	}
	refused '5s/,$//' "bad.json:6: "
	refused 's/"kwatt_model": 1/"kwatt_model": 2/' "needs a newer kwatt"
	refused 's/"intercept": 8/"intercpt": 8/' "components\[0\]: pstates\[1\]: regions\[1\]: .*intercept"
	refused 's/"scale"/"scael"/' "axes\[0\]: .*scael"
	refused 's/\["llc_misses"/["misses"/' "'misses' is not among the features"
	refused 's/\[30\]/[30, 1]/' "centroid must have a number for each"
	refused 's/6e-9/6e9/' "would overflow"
	refused 's/"intercept": 3/&e300/' "intercept could overflow"
	refused 's/1800000/600000/' "distinct, rising"
	refused 's/\[2, 60\]/[60, 2]/' "bounds_watts must be"
	refused 's/"window_ms": 200/&0/' "20 to 1000 ms"
	cut -d, -f1,3,4 trace.csv >narrow.csv
	refuses "narrow.csv: no column 'instructions'" kwatt predict "$HINGES" narrow.csv
	cut -d, -f2- trace.csv >narrow.csv
	refuses "no column 'freq_khz'" kwatt predict "$HINGES" narrow.csv
}

the_limits_hold_32_features_in_64_by_64_regions() {
	largest_model 32 >largest.json
	equal "estimate" "$(generate 1 "freq_khz,$(seq -s, -f f%g 0 31)" 'printf 6400000; while (n++ < 32) printf ",50"; print ""' |
		estimates largest.json)" "6311.600000,0.000000"
}

wrong_usage_has_its_own_status() {
	for words in "" frobnicate "train" "predict x" "status --frob"; do
		status=0
		# shellcheck disable=SC2086
		kwatt $words >/dev/null 2>&1 || status=$?
		equal "kwatt $words" $status 2
	done
	says "cwspm" kwatt train --help
}

run_test the_whole_form_gives_the_right_watts
run_test roots_history_and_layers_give_the_right_watts
run_test the_rows_of_a_window_share_one_estimate
run_test a_bad_model_is_refused_with_its_place
run_test the_limits_hold_32_features_in_64_by_64_regions
run_test wrong_usage_has_its_own_status
finish
