# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# Shell tests with TAP output, for the host and for guests. A test is a function
# that runs under set -e in an empty directory; what it prints shows as comments.

top=$(cd "$(dirname "$0")/../.." && pwd)
test_number=0
SKIP=4

# run_test FUNCTION [ARGUMENT...]
run_test() {
	local directory status name

	name=$(echo "$*" | tr _ ' ')
	test_number=$((test_number + 1))
	directory=$(mktemp -d)
	chmod 755 "$directory"
	(set -e; cd "$directory"; "$@") >"$directory.log" 2>&1
	status=$?
	sed 's/^/# /' "$directory.log"
	case $status in
	0) echo "ok $test_number $name" ;;
	"$SKIP") echo "ok $test_number $name # SKIP" ;;
	*) echo "not ok $test_number $name" ;;
	esac
	rm -rf "$directory" "$directory.log"
}

finish() {
	echo "1..$test_number"
}

fail() {
	echo "$*"
	exit 1
}

# The path of a public trace, or a skip if it is not there.
need_trace() {
	trace=${KWATT_DATA:-$top/../shared}/traces/$1
	[ -e "$trace" ] || { echo "no $1 under KWATT_DATA"; exit $SKIP; }
}

calc() {
	awk "BEGIN { printf \"%.10g\\n\", ($*) }"
}

# holds WHAT EXPRESSION
holds() {
	awk "BEGIN { exit !($2) }" || fail "$1: not $2"
}

# near WHAT GOT WANTED PERCENT
near() {
	holds "$1" "$2 >= ($3) * (1 - $4 / 100) && $2 <= ($3) * (1 + $4 / 100)"
}

equal() {
	[ "$2" = "$3" ] || fail "$1: got '$2', wanted '$3'"
}

# says PATTERN COMMAND...: it succeeds, and its output matches.
says() {
	local pattern="$1" output

	shift
	output=$("$@" 2>&1) || fail "$* failed: $output"
	echo "$output" | grep -qE -- "$pattern" || fail "$* did not say '$pattern': $output"
}

# refuses PATTERN COMMAND...: it fails without crashing, and its output matches.
refuses() {
	local pattern="$1" output status=0

	shift
	output=$("$@" 2>&1) || status=$?
	holds "the status of $* ($output)" "$status == 1 || $status == 2"
	echo "$output" | grep -qE -- "$pattern" || fail "$* did not say '$pattern': $output"
}

# over FILE PROGRAM: awk on a CSV file's rows, in which v("name") is a cell.
over() {
	awk -F, "function v(name) { if (!(name in at)) { print \"no column \" name; exit 1 }; return \$at[name] }
		NR == 1 { for (i = 1; i <= NF; i++) at[\$i] = i; next } $2" "$1"
}

# with_estimates MODEL TRACE: the trace, with kwatt predict's columns beside it.
with_estimates() {
	kwatt predict "$1" "$2" 2>predict.err >estimates.csv || fail "$(cat predict.err)"
	paste -d, "$2" estimates.csv
}

# linear_model INTERCEPT [FEATURE COEFFICIENT]...: a model of one P-state, up to 100 W.
linear_model() {
	local intercept="$1" features='' terms='' range

	shift
	while [ $# -gt 0 ]; do
		[ "${1%_pct}" != "$1" ] && range='[0, 100], "clip": [0, 100]' || range='[0, 1e10], "clip": [0, 1e11]'
		features="$features${features:+,}{\"name\": \"$1\", \"range\": $range}"
		terms="$terms${terms:+,}{\"coefficient\": $2, \"factors\": [\"$1\"]}"
		shift 2
	done
	cat <<-EOM
	{"kwatt_model": 1, "name": "linear", "window_ms": 100, "features": [$features],
	 "components": [{"name": "cpu", "bounds_watts": [0, 100], "pstates": [
	  {"busy_watts": 40, "regions": [{"intercept": $intercept, "terms": [$terms]}]}]}]}
	EOM
}

# largest_model TERMS: 32 features, and 64 P-states of 64 regions with that many terms.
largest_model() {
	awk -v terms="$1" 'BEGIN {
		printf "{\"kwatt_model\": 1, \"name\": \"largest\", \"window_ms\": 100, \"features\": ["
		for (f = 0; f < 32; f++)
			printf "%s{\"name\": \"f%d\", \"event\": \"cpu_util_pct\", \"range\": [0, 100]}", f ? "," : "", f
		printf "], \"components\": [{\"name\": \"cpu\", \"bounds_watts\": [0, 9000], \"pstates\": ["
		for (p = 0; p < 64; p++) {
			printf "%s{\"freq_khz\": %d, \"busy_watts\": 1, \"axes\": [{\"feature\": \"f31\"}], \"regions\": [",
				p ? "," : "", 100000 * (p + 1)
			for (r = 0; r < 64; r++) {
				printf "%s{\"centroid\": [%d], \"intercept\": %d, \"terms\": [", r ? "," : "", r * 5, 100 * p + r
				for (t = 0; t < terms; t++)
					printf "%s{\"coefficient\": 0.001, \"factors\": [\"f%d\"]}", t ? "," : "", (r + t) % 32
				printf "]}"
			}
			print "]}"
		}
		print "]}]}"
	}'
}
