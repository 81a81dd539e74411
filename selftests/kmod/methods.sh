#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# Each method's model, trained on the rig, runs in the kernel as kwatt predict says.
# shellcheck source=selftests/kmod/lib.sh
. "$(dirname "$0")/lib.sh"

fresh fast shared=0
for workload in compute:1000,2400,5,0 memory:1000,400,60,15; do
	set_rates per_kcycle "${workload#*:}"
	# shellcheck disable=SC2016
	kwatt record --window 50 --workload "${workload%:*}" -o "/tmp/${workload%:*}.csv" -- sh -c '
		for busy_us in 500 2000 4000 0; do
			spin 0 300 $busy_us & spin 1 500 $busy_us & spin 2 700 $busy_us & spin 3 200; wait
		done' 2>/dev/null
done

# train ARGUMENT...: on both workloads.
train() {
	kwatt train /tmp/compute.csv /tmp/memory.csv -o model.json --no-validate "$@" >train.out 2>&1 || fail "$(cat train.out)"
}

the_kernel_agrees_on() {
	train --window 100 --method "$@"
	load model.json
	agrees_with_predict model.json 'spin 1 400 & spin 2 700 3000; wait' 10
	holds "the estimate's range" "$(over both.csv '{ print v("watts_estimate") }' | sort -n | sed -n '$p;1p' | paste -sd-) < -0.5"
}

the_kernel_agrees_on_parts() {
	awk -F, -v OFS=, 'NR == 1 { print $0, "watts_cpu"; next } { print $0, $7 ? $7 * 0.8 : "" }' /tmp/compute.csv >parts.csv
	kwatt train parts.csv -o model.json --no-validate --window 100 --method cwspm >/dev/null 2>&1
	load model.json
	equal "labels" "$(hwmon_read power2_label), $(hwmon_read power3_label)" "cpu (uncalibrated), rest (uncalibrated)"
	agrees_with_predict model.json 'spin 1 400'
}

a_step_shows_as_fast_with_the_default_model() {
	train --window 1000
	says "@3" grep name model.json
	set_rates per_kcycle 1000,2400,5,0
	pin_khz 1800000
	load model.json
	# shellcheck disable=SC2046
	set -- $(step)
	echo "machine: $1 idle, $2 after 2 ticks, $3 after 100 ms, $4 in the end"
	holds "after 2 ticks" "$2 - $1 > ($4 - $1) / 2 && $4 > 1.2 * $1"
	near "after 100 ms" "$3" "$4" 10
}

the_default_leaves_a_slot_free() {
	equal "slots" "$(over /tmp/compute.csv 'END { print v("pmu_slots") }')" 4
	train
	equal "hardware events" "$(grep features: train.out | grep -oE 'instructions|cycles|llc_[a-z]+' | wc -l)" 3
}

a_table_of_the_paper_loads() {
	load "$top/examples/piga-i7-wspm.json" --window 100
	says "CPU only" kwatt status
	agrees_with_predict "$top/examples/piga-i7-wspm.json" 'spin 1 400'
}

for method in $(kwatt train --help | sed '1,/^Methods/d' | awk '{ print $1 }'); do
	run_test the_kernel_agrees_on "$method"
done
run_test the_kernel_agrees_on wspm --workload memory
run_test the_kernel_agrees_on linear --previous-frequency
run_test the_kernel_agrees_on_parts
run_test a_table_of_the_paper_loads
run_test the_default_leaves_a_slot_free
run_test a_step_shows_as_fast_with_the_default_model
finish
