#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2016
# Machines that differ: in core types, in their PMU, and in what is missing.
# shellcheck source=selftests/kmod/lib.sh
. "$(dirname "$0")/lib.sh"

each_core_type_counts_on_its_own_pmu() {
	fresh notify little=2-3
	pin_khz 1000000
	kwatt record --window 200 -o run.csv -- sh -c 'spin 0 600 & spin 2 600; spin 1 600; spin 3 600' 2>/dev/null
	equal "instructions in ten cycles" "$(over run.csv 'v("cpu_util_pct") > 40 && v("share") > 0.9 {
		printf "%s %.0f\n", v("component"), 10 * v("instructions") / v("cycles") }' | sort -u | xargs)" "rig 12 rig_little 6"
	kwatt train run.csv --method pspm --no-validate -o model.json >/dev/null
	says '"rig_little", "cpus": "2-3"' cat model.json
	load model.json
	linear_model 1 spare 1e-9 >spare.json
	load spare.json -e spare=cycles
	refuses "no PMU of CPU 2 has counter 'spare'" kwatt load spare.json -e spare=rig/spare/
	says "rig/spare/ .* on some core types" kwatt counters
}

a_pmu_that_is_full_names_the_counter_and_the_remedy() {
	fresh notify slots=2
	linear_model 1 instructions 1e-9 cycles 1e-9 llc_misses 1e-9 >three.json
	refuses "'llc_misses' does not fit.*nmi_watchdog=0" kwatt load three.json
	load_linear 1 instructions 1e-9
	says "note +PMU +1 of its slots" sh -c 'kwatt doctor || true'
}

with_no_pmu_there_is_a_remedy_and_no_false_zero() {
	fresh none slots=0
	linear_model 1 instructions 1e-9 >pmu.json
	refuses "most VMs have none.*use a model without it" kwatt load pmu.json
	refuses "No data" cat "$(hwmon power1_input)"
	linear_model 1 mystery 1e-9 >mystery.json
	refuses "no counter is known for 'mystery': see 'kwatt counters'" kwatt load mystery.json
	kwatt counters >offered
	says "^cpu_system_pct +OS" cat offered
	! grep instructions offered || fail "it offers a PMU"
	load_linear 5 cpu_user_pct 0.1
	spin 1 500 &
	usleep 400000
	near "one CPU in user mode" "$(fine window_power_uw)" 7500000 10
	wait
}

a_model_of_os_counters_runs_as_predicted() {
	fresh fast slots=0
	load_linear 3 cpu_user_pct 0.2 cpu_system_pct 0.1 interrupts 1e-6 committed_bytes 1e-8
	agrees_with_predict linear.json 'spin 1 1000 & timeout 1 dd if=/dev/zero of=/dev/null || true; wait'
}

# The CPUs rest for most of the time, which must not take a rate of interrupts past its clip.
a_devices_work_counts_while_the_cpus_rest() {
	fresh none slots=0
	linear_model 0 interrupts 0.01 | sed 's/1e1[01]/3000/g' >model.json
	load model.json --window 1000
	bench-load idle 1000 >/dev/null &
	usleep 500000
	before=$(awk '$1 == "intr" { print $2 }' /proc/stat)
	sleep 1
	rate=$(($(awk '$1 == "intr" { print $2 }' /proc/stat) - before))
	usleep 600000
	near "power" "$(fine window_power_uw)" "$rate * 1e4" 15
	wait
}

# The guest's CPU is a Nehalem, for which libpfm4 has the codes.
a_vendors_event_name_resolves() {
	fresh notify
	says "^l2_rqsts.miss +libpfm4" kwatt counters --all
	linear_model 1 l2_rqsts.miss 1e-9 >vendor.json
	refuses "no PMU of CPU 0 has counter 'l2_rqsts.miss'" kwatt load vendor.json
}

a_model_from_other_hardware_is_refused_unless_forced() {
	fresh notify
	kwatt record --window 100 -o run.csv -- spin 1 600 2>/dev/null
	kwatt train run.csv --method gpm -o here.json >/dev/null
	load here.json
	says "made on: +4 x Intel Core i7" kwatt status
	says '"meter_scope": "wall"' kwatt dump
	sed 's/"4 x /"64 x /' here.json >there.json
	refuses "made on 64 x .*this is 4 x .*--force" kwatt load there.json
	says '"other_hardware": false' kwatt status --json
	load there.json --force
	says "OTHER HARDWARE" kwatt status
	says "uncalibrated" hwmon_read power1_label
}

doctor_gives_a_remedy_for_each_problem() {
	unload_modules
	trap 'umount /sys/firmware; rm /etc/rpi-issue' EXIT
	mount -t tmpfs none /sys/firmware
	mkdir -p /sys/firmware/efi/efivars
	printf '\006\0\0\0\001' >/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c
	touch /etc/rpi-issue
	mv /lib/modules /lib/hidden
	kwatt doctor >report 2>&1 || true
	mv /lib/hidden /lib/modules
	for expected in 'Secure Boot is on.*Key was rejected by service' 'mokutil --import.*Enroll MOK' raspberrypi-kernel-headers \
		'modprobe kwatt' 'PMU +there is none' 'cpufreq +there is no driver' 'meter +none was found' '3 problems'; do
		says "$expected" cat report
	done
	equal "remedies" "$(grep -c remedy: report)" "$(grep -cE '^(note|problem)' report)"
	fresh notify
	says "ok +meter +kwatt_rig" kwatt doctor
	says "permissions +not root" as-user none kwatt doctor
}

run_test each_core_type_counts_on_its_own_pmu
run_test a_pmu_that_is_full_names_the_counter_and_the_remedy
run_test with_no_pmu_there_is_a_remedy_and_no_false_zero
run_test a_model_of_os_counters_runs_as_predicted
run_test a_devices_work_counts_while_the_cpus_rest
run_test a_vendors_event_name_resolves
run_test a_model_from_other_hardware_is_refused_unless_forced
run_test doctor_gives_a_remedy_for_each_problem
finish
