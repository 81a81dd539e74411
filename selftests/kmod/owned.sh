#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2016
# owned.sh MACHINE [full]: what the owner of one of the rig's machines would do. It needs --machine and --icount.
# With "full", nothing is given an option. Otherwise the sweep is five times as fast, and the BMC ten times.
# shellcheck source=selftests/kmod/capping.sh
. "$(dirname "$0")/capping.sh"

machine=$1
LAST=$(($(nproc) - 1))
if [ "${2-}" = full ]; then
	tenths=10 sweep='' bmc=''
else
	tenths=1 sweep='--window 100' bmc=bmc_ms=3000,6000
	[ "$machine" = server ] || sweep='--window 200 --budget 112'
fi
# RAPL does not see the rest of the laptop.
case $machine in
laptop) meter='package power with rapl' unseen_watts=2 most_pct=3 step_ms=2000 ;;
server) meter='wall power with power_meter' unseen_watts=0 most_pct=5 step_ms=$((9000 * tenths)) ;;
cloud) meter='wall power with kwatt_rig' unseen_watts=0 most_pct=3 step_ms=2000 ;;
board) meter='wall power with ina3221 .*curr2' unseen_watts=0 most_pct=3 step_ms=2000 ;;
esac

doctor_finds_no_problem() {
	kwatt doctor >report || fail "$(cat report)"
	says "ok +meter" cat report
	! grep -E 'acpi_fan|zenergy' report || fail "it offers a sensor that is no meter"
}

it_calibrates() {
	# shellcheck disable=SC2086
	kwatt calibrate -o $MODEL $sweep >out 2>&1 || fail "$(tail out)"
	grep -vE '^step' out
	says "measuring $meter" cat out
}

another_workload_is_verified() {
	kwatt verify --tolerance "$most_pct" -- sh -c 'for count in 1 $0 $(($0 / 2)) 2; do
		for cpu in $(seq $(($0 - count)) $(($0 - 1))); do spin $cpu $1 & done; wait; done' "$(nproc)" "$step_ms"
}

# a_cap_holds CPUS SHARE: at that share of the way from idle to what those CPUs draw with no cap.
a_cap_holds() {
	idle=$(true_watts)
	# shellcheck disable=SC2046
	busy $(seq 0 $(($1 - 1)))
	cap=$(calc "int(100 * ($idle + $2 * ($(true_watts) - $idle) - $unseen_watts)) / 100")
	kwatt cap "$cap" >/dev/null
	read -r before <"$RIG/limits_set"
	watts=$(calc "$(true_watts) - $unseen_watts")
	read -r after <"$RIG/limits_set"
	guard_pct=$(cap_field guard_pct)
	kwatt cap off >/dev/null
	echo "$watts W under a cap of $cap W, with a guard band of $guard_pct%; $((after - before)) limits set"
	holds "power" "$watts <= 1.02 * $cap && $watts >= (0.92 - $guard_pct / 100) * $cap"
	[ "$machine" != server ] || holds "the limits set in a second" "($after - $before) / 2.5 <= 260"
}

the_self_test_passes_and_leaves_all_as_it_was() {
	before=$(kwatt dump | md5sum; cat "$CPUS"/cpufreq/policy*/scaling_m??_freq 2>/dev/null || true)
	read -r start_s _ </proc/uptime
	kwatt doctor --self-test >report || fail "$(cat report)"
	read -r end_s _ </proc/uptime
	sed -n '/self-test/,$p' report
	holds "its time" "$end_s - $start_s < 60"
	equal "comparisons" "$(grep -cE '^ok +(instructions|cycles|context_switches|busy time)' report)" 7
	[ "$machine" = cloud ] || says "ok +frequency" cat report
	[ "$machine" != laptop ] || says "ok +power" cat report
	equal "the model and the limits" "$(kwatt dump | md5sum; cat "$CPUS"/cpufreq/policy*/scaling_m??_freq 2>/dev/null || true)" "$before"
}

ln -s /usr/bin/fake-stress /usr/bin/stress-ng
fresh none "machine=$machine" $bmc $MIXES
run_test doctor_finds_no_problem
run_test it_calibrates
run_test another_workload_is_verified
run_test a_cap_holds $((LAST + 1)) 0.85
run_test a_cap_holds $((LAST + 1)) 0.4
run_test a_cap_holds 2 0.6
run_test the_self_test_passes_and_leaves_all_as_it_was
finish
