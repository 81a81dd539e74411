#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The main job on real input: train on half of a board's trace, and replay the rest through the kernel.
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

# The rig counts in whole events. A row that so small a change takes across a cut would read either way by chance.
# shellcheck disable=SC2016
without_rows_on_a_cut() {
	awk -F, -v OFS=, -v CONVFMT=%.10g '{ print } NR > 1 { for (i = 4; i <= NF; i++) for (sign = -1; sign < 2; sign += 2) {
		own = $i; $i *= 1 + sign * 2e-4; print; $i = own } }' "$2" >nudged.csv
	kwatt predict "$1" nudged.csv | awk -F, -v each=$((($(wc -l <nudged.csv) - 1) / ($(wc -l <"$2") - 1))) '
		NR == FNR { row = int((NR - 2) / each) + 2; if (NR == 1) next; if (!(row in watts)) watts[row] = $1
			if (($1 / watts[row] - 1) ^ 2 > 0.004 ^ 2) on_a_cut[row] = 1; next }
		!(FNR in on_a_cut)' - "$2"
}

# Takes a method, how many of the readings may be off, and the most mean error against the meter.
# shellcheck disable=SC2016
sysfs_gives_what_predict_gives_on_a_real_trace() {
	need_trace a15-powmon.csv
	awk 'NR == 1 || (NR + int(NR / 60)) % 2' "$trace" >training.csv
	awk 'NR == 1 || (!((NR + int(NR / 60)) % 2) && n++ % 5 == 0)' "$trace" >sample.csv
	kwatt train training.csv -o model.json --method "$1" >/dev/null
	without_rows_on_a_cut model.json sample.csv >replayed.csv
	khz=$(over replayed.csv '{ print v("freq_khz") }' | sort -nu | paste -sd,)
	equal "P-states" "$(tr , '\n' <<<"$khz" | wc -l)" 9
	events=$(head -n 1 replayed.csv | tr , '\n' | awk 'NR > 3 { printf "--event %s=rig/event=%d/ ", $1, NR }')

	"$top/scripts/vm" --cpus 2 --icount=4 --rig "khz=$khz slots=9" --share "$PWD" -- "cd $PWD
		modprobe cpufreq_userspace
		echo userspace >/sys/devices/system/cpu/cpufreq/policy0/scaling_governor
		echo 100 >\$(echo /sys/devices/platform/kwatt/hwmon/*)/update_interval
		kwatt load model.json --window 20 $events >/dev/null 2>&1
		spin 1 1000000 &
		echo hwmon,window,tick
		taskset 1 replay replayed.csv" >sysfs.csv
	with_estimates model.json replayed.csv | paste -d, - sysfs.csv >all.csv
	read -r rows hwmon window tick error far < <(over all.csv '
		function off(a, b) { return 100 * (a > b ? a - b : b - a) / b }
		function worst(name) { e = off(v(name), v("watts_estimate")); if (e > most[name]) most[name] = e; if (e > 0.5) far++ }
		{ worst("hwmon"); worst("window"); worst("tick"); error += off(v("window"), v("watts")) }
		END { print NR - 1, most["hwmon"] + 0, most["window"] + 0, most["tick"] + 0, error / (NR - 1), far + 0 }')
	echo "$rows rows; furthest from predict: hwmon $hwmon%, window $window%, tick $tick%"
	echo "mean error against the measured watts: $error%"
	holds "readings that are over 0.5% off" "$rows >= 200 && $far <= $2"
	holds "the error against the measured watts" "$error <= $3"
}

# shellcheck disable=SC2016
each_traces_default_model_passes_the_kernels_validator() {
	need_trace a15-powmon.csv
	for file in "${trace%/*}"/*.csv; do
		kwatt train "$file" --no-validate -o - 2>/dev/null |
			jq -c '.features[].event = "context_switches"' >"$(basename "$file" .csv).json"
	done
	"$top/scripts/vm" --cpus 1 --share "$PWD" -- "cd $PWD"'
		for model in *.json; do kwatt load $model && cat /sys/devices/platform/kwatt/power_uw; done' >out
	equal "readings" "$(grep -cE '^[0-9]+$' out)" "$(find . -name '*.json' | wc -l)"
}

run_test sysfs_gives_what_predict_gives_on_a_real_trace cwspm 0 3.5
run_test sysfs_gives_what_predict_gives_on_a_real_trace layered 3 1.2
run_test each_traces_default_model_passes_the_kernels_validator
finish
