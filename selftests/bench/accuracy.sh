#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016
# On the public traces: the learner's error, and the figures behind the papers' conclusions.
set -eu -o pipefail
# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/../cli/lib.sh"
traces=$(realpath -e "${KWATT_DATA:-$top/../shared}/traces") || { echo "Skipped: no traces/ under KWATT_DATA"; exit; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
ln -s "$traces"/*.csv .
ALL=$(echo *.csv)
SERVERS='opteron-6140.csv xeon-e5-2640.csv xeon-x5650.csv'

# The replay's rows are a usual step apart, so that the gaps between recordings do not count.
learner_error_pct() {
	step_s=$(over "$1" 'NR > 2 { print v("time_s") - before } { before = v("time_s") }' | sort -g |
		awk '{ step[NR] = $1 } END { print step[int((NR + 1) / 2)] }')
	awk -F, -v OFS=, -v step_s="$step_s" 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; print; next } {
		away = int((NR - 2) / 120) % 2
		print away ? $at["watts"] : "" >"hidden"
		$at["time_s"] = sprintf("%.3f", (NR - 2) * step_s)
		if (away) $at["watts"] = ""
		if (at["workload"]) $at["workload"] = "x"
		print }' "$1" >replay
	kwatt learn --replay replay 2>/dev/null | sed 1d | paste -d, hidden - |
		awk -F, '$1 { e = $2 / $1 - 1; sum += e < 0 ? -e : e; n++ } END { printf "%.2f", 100 * sum / n }'
}

# errors METRIC TRACE ARGUMENT...: each method's name and figure, the best first.
errors() {
	kwatt compare --json "${@:2}" 2>/dev/null |
		jq -r --arg metric "$1" '[.results | sort_by(.[$metric])[] | "\(.method) \(.[$metric] * 100 | round / 100)"] | join(", ")'
}

# for_each_trace TITLE METRIC ARGUMENT...
for_each_trace() {
	echo "$1"
	for trace in $ALL; do
		printf '  %-18s %s\n' "$trace" "$(errors "$2" "$trace" "${@:3}")"
	done
}

echo "The learner's mean error in %, on every other 120 rows, for which the meter is away"
for trace in a15-cbench.csv xeon-kepler.csv $SERVERS; do
	printf '  %-18s %s\n' "$trace" "$(learner_error_pct "$trace")"
done

for_each_trace "Piga's methods: mean error in %, on seen workloads" mape_pct --split seen --features all -m gpm,pspm,pwspm,cwspm
echo "The same for each web workload, beside a pspm that was trained on all rows"
for trace in $SERVERS; do
	kwatt train "$trace" -m pspm -o general.json >/dev/null 2>&1
	for workload in web_search web_serving; do
		{ head -n 1 "$trace"; over "$trace" 'v("workload") == "'$workload'"'; } >rows
		printf '  %-18s %-12s %s, general %.2f\n' "$trace" $workload \
			"$(errors mape_pct "$trace" --split piga --features all --workload $workload -m wspm,pwspm,cwspm)" "$(error_pct general.json rows)"
	done
done

for_each_trace "CHAOS's methods: DRE in %, on selected features" dre_pct --split chaos --features selected -m linear,piecewise,quadratic,switching
for_each_trace "The same on unseen workloads" dre_pct --features selected -m linear,piecewise,quadratic,switching
echo "The same on utilisation alone"
for trace in $SERVERS; do
	printf '  %-18s %s\n' "$trace" "$(errors dre_pct "$trace" --split chaos --features cpu_util_pct -m quadratic)"
done
# shellcheck disable=SC2086
kwatt select --general $SERVERS 2>/dev/null
kwatt train cluster-upm.csv -o upm.json >/dev/null 2>&1
kwatt cluster --model upm.json cluster-upm.csv
