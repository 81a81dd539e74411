#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# Each part of the module once, for the kernels and machines that have no time for every suite.
# shellcheck source=selftests/kmod/lib.sh
. "$(dirname "$0")/lib.sh"
cpus=$(nproc)

the_kernel_agrees_with_predict() {
	uname -r
	load "$HINGES"
	says "ftrace hook" kwatt status
	agrees_with_predict "$HINGES" "spin 0 700 & spin $((cpus - 1)) 1500; wait"
}

every_cpu_is_counted() {
	load_linear 1 cpu_util_pct "$(calc "$cpus / 100")"
	for cpu in $(seq 0 $((cpus - 1))); do
		read -r before_uj <"$FINE/cpu$cpu/energy_uj"
		spin "$cpu" 400
		usleep 150000
		near "CPU $cpu's energy, at 1 W" "$(fine "cpu$cpu/energy_uj") - $before_uj" 400000 $((cpus > 8 ? 40 : 10))
	done
}

os_counters_move() {
	kwatt record --meter none --os-counters -o run.csv -- spin 1 1000 2>/dev/null
	holds "user time and interrupts" "$(over run.csv '{ user += v("cpu_user_pct"); irqs += v("interrupts") } END { print user " > 0 && " irqs " > 200" }')"
}

a_command_gets_its_energy() {
	kwatt run --json -o figures -- spin 1 2000
	joules=$(sed -n 's/.*"command": {"joules": \([0-9.]*\).*/\1/p' figures)
	seconds=$(sed -n 's/.*"seconds": \([0-9.]*\).*/\1/p' figures)
	echo "$joules J in $seconds s"
	# Starting the program is work too, and takes a while in a large guest.
	holds "joules, at 1 W" "$joules >= 0.97 * 2 && $joules <= 1.01 * $seconds"
}

a_cap_forces_idle_time() {
	kwatt cap 2.2 --guard 0 --force >/dev/null
	read -r before_uj <"$FINE/cpu1/energy_uj"
	spin 0 3000 &
	spin 1 3000 &
	sleep 2
	says "limit: .*forced idle" kwatt cap
	wait
	# One emulator thread takes longer to wake many CPUs than they are meant to idle.
	[ "$cpus" -gt 8 ] || near "CPU 1's energy, of 3 J with no cap" "$(fine cpu1/energy_uj) - $before_uj" 1800000 10
	rmmod kwatt
}

fresh fast
run_test the_kernel_agrees_with_predict
run_test every_cpu_is_counted
run_test os_counters_move
run_test a_command_gets_its_energy
run_test a_cap_forces_idle_time
finish
