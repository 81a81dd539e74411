# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For tests of the tool alone, on generated traces.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

# generate ROWS HEADER AWK: the program prints row number i, and has a seeded rand().
generate() {
	awk -v rows="$1" -v header="$2" "BEGIN { srand(1); OFS = \",\"; OFMT = \"%.7g\"; print header
		for (i = 0; i < rows; i++) { $3 } }"
}

# Two P-states and four workloads. Power bends in instructions, and noise is noise.
bent_trace() {
	generate "$1" time_s,workload,freq_khz,watts,instructions,noise '
		ghz = 1 + i % 2; x = rand()
		print i, "w" int(i / 50) % 4, ghz * 1e6, ghz * (5 + 20 * sqrt(x)), int(x * 2e9), rand()'
}

train() {
	kwatt train "$@" >train.out 2>&1 || fail "$(cat train.out)"
}

# error_pct MODEL TRACE
error_pct() {
	with_estimates "$1" "$2" | over - '{ e = v("watts_estimate") / v("watts") - 1; sum += e < 0 ? -e : e }
		END { print 100 * sum / (NR - 1) }'
}
