#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The trainers beside their peers, on all cores. docs/reference/performance.md has the method.
set -eu -o pipefail
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"
here=$top/selftests/bench
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
ALL=a,b,c,d,e,f,g,h,i,j

# The least wall seconds of a command, and its peak kB.
time_command() {
	local start

	for _ in $(seq "$repeats"); do
		start=$EPOCHREALTIME
		"$@" >/dev/null
		echo "$start $EPOCHREALTIME"
	done | awk '{ print $2 - $1 }' | sort -g | sed -n 1p | tr '\n' ' '
	{ /usr/bin/time -f %M "$@" >/dev/null; } 2>&1
}

# compare LABEL SOLVER TRAIN-ARGUMENT...
compare() {
	local command_s whole_s peak_kb alone_s quality features=$ALL peer

	read -r command_s peak_kb < <(time_command kwatt train trace.csv -o model.json --no-validate "${@:3}")
	[ "$2" != kmeans ] || features=$(jq -r '[.features[].name] | join(",")' model.json)
	read -r whole_s alone_s quality < <("$top/build/bench/fit" trace.csv "$2" "$features" "$repeats")
	case $2 in
	kmeans) peer=$(/usr/bin/python3 "$here/peer.py" trace.csv "$2" "$features" "$repeats") ;;
	*) peer=$(Rscript "$here/peer.R" trace.csv "$2" test.csv "$repeats") ;;&
	piecewise | quadratic) quality=$(kwatt evaluate model.json test.csv --json | jq .overall.rmse_watts) ;;
	esac
	echo "$whole_s $alone_s $quality $peer $peak_kb $command_s" | awk -v label="$1" -v matrix_kb=$((rows * 11 * 8 / 1024)) '{
		printf "  %-28s %8.4f %8.4f %5.1fx %8.4f %8.4f %5.1fx %8.3f %8.3f %6.1fx\n", label,
			$1, $4, $4 / $1, $2, $5, $5 / $2, $3 / $6, $8, $7 / matrix_kb }'
}

for rows in ${ROWS:-10000 1000000}; do
	repeats=$((rows > 100000 ? 1 : 9))
	"$top/selftests/reference/make-data" $((rows + 10000)) 7 >all.csv
	head -n $((rows + 1)) all.csv >trace.csv
	sed "2,$((rows + 1))d" all.csv >test.csv
	printf '%-30s %24s %24s %8s %16s\n' "$rows rows of 10 features" "CSV to model (s)" "fit alone (s)" error "kwatt train"
	printf '%-30s %8s %8s %6s %8s %8s %6s %8s %8s %7s\n' "" kwatt peer "" kwatt peer "" "/ peer's" seconds memory
	compare "MARS / earth" piecewise --method piecewise
	compare "MARS, degree 2 / earth" quadratic --method quadratic
	compare "L1 path / glmnet" lasso --method lasso
	compare "k-means / scikit-learn" kmeans --method cwspm --clusters 8
done

# against_xgboost LABEL TRACE SOLVER...: the whole command, with validation and without, against the peer's fit alone.
against_xgboost() {
	local features ours_s bare_s solver

	features=$(head -n 1 "$2" | tr , '\n' | grep -vxE 'time_s|workload|watts' | paste -sd,)
	read -r ours_s _ < <(time_command kwatt train "$2" -o model.json)
	read -r bare_s _ < <(time_command kwatt train "$2" -o model.json --no-validate)
	for solver in "${@:3}"; do
		/usr/bin/python3 "$here/peer.py" "$2" "$solver" "$features" 1 | awk -v label="$1 / $solver" -v ours="$ours_s" -v bare="$bare_s" -v bytes="$(wc -c <model.json)" '{
			printf "  %-42s %8.2f %8.2f %8.2f %5.1fx %8.0f\n", label, ours, bare, $2, $2 / bare, bytes / 1000 }'
	done
}

printf '%-44s %8s %8s %8s %6s %8s\n' "The default method (s)" kwatt "one fit" XGBoost "" "model KB"
repeats=3
# On the large input XGBoost's default takes minutes, and its histogram method is the faster peer.
against_xgboost "$rows rows" trace.csv histogram
(need_trace xeon-x5650.csv && against_xgboost xeon-x5650.csv "$trace" histogram) || [ $? = $SKIP ]
