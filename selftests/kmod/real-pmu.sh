#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# Needs arm64 and --icount, where the kernel's own PMU driver counts instructions.
# shellcheck source=selftests/kmod/lib.sh
. "$(dirname "$0")/lib.sh"

# 2e9 instructions at 5 nJ each.
a_loop_of_known_length_has_the_expected_energy() {
	unload_modules
	modprobe kwatt
	linear_model 0 "$1" 5e-9 >model.json
	load model.json
	start_uj=$(energy_at_boundary)
	loop 2000 >/dev/null
	usleep 250000
	uj=$(($(fine energy_uj) - start_uj))
	echo "$uj uJ, for 10000000"
	near "energy" $uj 10000000 1
}

run_test a_loop_of_known_length_has_the_expected_energy instructions
run_test a_loop_of_known_length_has_the_expected_energy inst_retired
finish
