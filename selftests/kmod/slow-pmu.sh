#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# A PMU whose reads take 2 us, as in a VM, with attribution on. It needs one CPU, and --icount.
# shellcheck source=selftests/kmod/lib.sh
. "$(dirname "$0")/lib.sh"

# The rig counts 2.16e9 instructions in a busy second, which this model makes 21.6 J.
reads_are_few_and_energy_is_right_under() {
	read -r before_reads <"$RIG/slow_reads"
	read -r before_uj <"$ZONE/energy_uj"
	read -r before_ns <"$RIG/busy_ns"
	read -r before_s _ </proc/uptime
	"$@" >/dev/null
	read -r s _ </proc/uptime
	read -r ns <"$RIG/busy_ns"
	read -r uj <"$ZONE/energy_uj"
	read -r reads <"$RIG/slow_reads"
	share_pct=$(calc "($reads - $before_reads) * 2e-4 / ($s - $before_s)")
	echo "reads take $share_pct% of the CPU"
	holds "their share" "$share_pct < 0.5"
	near "energy" $((uj - before_uj)) "($ns - $before_ns) * 2.16e-2" 1
}

fresh none read_delay_ns=2000
cd /tmp && load_linear 0 instructions 1e-8 cycles 1e-15 llc_misses 1e-15 llc_references 1e-15
echo 1 >"$FINE/attribution"
run_test reads_are_few_and_energy_is_right_under spin 0 2000
run_test reads_are_few_and_energy_is_right_under bench-load idle 5000
run_test reads_are_few_and_energy_is_right_under bench-load idle 20000
run_test reads_are_few_and_energy_is_right_under bench-load ring 2
finish
