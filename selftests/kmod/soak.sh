#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# soak.sh SECONDS CYCLES: everything at once, and what should never happen. It is meant for the debug
# kernel, where any warning ends the guest, and needs scripts/vm --devices.
# shellcheck source=selftests/kmod/lib.sh
. "$(dirname "$0")/lib.sh"
seconds=${1-40}
cycles=${2-4}
DEBUG=/sys/kernel/debug

# repeat FUNCTION PAUSE: in the background, counting its rounds. It may be refused, since the others are at work.
repeat() {
	(
		while [ ! -e stop ]; do
			"$1" >/dev/null 2>>"$1.log" && echo >>"$1.rounds"
			sleep "$2"
		done
	) &
}

swap_models() {
	kwatt load other.json || return
	kwatt record --meter none --os-counters -d 0.2
	kwatt unload
	until kwatt load "$HINGES"; do sleep 1; done
}

hotplug() {
	echo 0 >"$CPUS/cpu2/online" && sleep 1 && echo 1 >"$CPUS/cpu2/online"
}

change_frequency() {
	echo performance >"$CPUS/cpufreq/policy0/scaling_governor" && sleep 1 &&
		echo schedutil >"$CPUS/cpufreq/policy0/scaling_governor" && sleep 1 && echo 0 >"$RIG/cpufreq" && echo 1 >"$RIG/cpufreq"
}

change_caps() {
	kwatt cap 9 --force || return
	sleep 2
	echo 7000000 >$ZONE/constraint_0_power_limit_uw
	sleep 1
	kwatt cap off
}

churn_cgroups() {
	echo 1 >$FINE/attribution && churn /sys/fs/cgroup/churn 20 && kwatt metrics && echo 0 >$FINE/attribution
}

read_all() {
	kwatt top -b -n 1 -d 0.1
	dd if=/dev/vda of=/dev/null bs=4k count=2 iflag=direct
	spin 1 500
	cat $FINE/*_u[wj] $FINE/cpu0/* $FINE/hwmon/*/*_input $ZONE/*_u[wj]
}

suspend() {
	shuf -n 1 -e freezer devices processors >/sys/power/pm_test && echo mem >/sys/power/state
}

watch_energy() {
	last=0
	while [ ! -e stop ]; do
		if read -r uj <"$1"; then
			[ "$uj" -ge "$last" ] || { echo "$1 fell from $last to $uj" >>falls; return; }
			last=$uj
			echo >>energy.rounds
		fi
		usleep 100000
	done 2>/dev/null
}

everything_at_once() {
	set +e
	fresh fast shared=0
	linear_model 5 instructions 1e-9 context_switches 1e-6 cpu_user_pct 0.1 disk_reads 1e-6 net_rx_bytes 1e-9 >other.json
	load "$HINGES"
	mkdir /sys/fs/cgroup/churn
	echo 0 >/sys/module/suspend/parameters/pm_test_delay
	for job in swap_models:1 hotplug:2 change_frequency:1 change_caps:1 churn_cgroups:1 read_all:0.2 suspend:8; do
		repeat "${job%:*}" "${job#*:}"
	done
	watch_energy $FINE/energy_uj &
	watch_energy $ZONE/energy_uj &
	sleep "$seconds"
	# On a busy host, each of the eight may need longer for its first round.
	for _ in $(seq 200); do
		[ "$(echo ./*.rounds | wc -w)" -lt 8 ] || break
		sleep 2
	done
	touch stop
	wait
	set -e
	[ ! -e falls ] || fail "$(cat falls)"
	for job in swap_models hotplug change_frequency change_caps churn_cgroups read_all suspend energy; do
		[ -e $job.rounds ] || fail "$job never got through: $(tail -n 3 $job.log)"
		printf '%s %d; ' $job "$(wc -l <$job.rounds)"
	done
	echo rounds
}

the_module_loads_and_unloads_again_and_again() {
	for cycle in $(seq "$cycles"); do
		unload_modules
		modprobe kwatt_rig
		modprobe kwatt rapl_alias=$((cycle % 2)) use_timer=$((cycle % 4 > 0))
		load "$HINGES"
		echo 1 >$FINE/attribution
		[ $((cycle % 2)) = 0 ] || kwatt cap 8 --force >/dev/null
		holds "power" "$(fine power_uw) > 0"
	done
}

each_allocation_of_a_load_may_fail() {
	fresh notify
	echo N >$DEBUG/failslab/ignore-gfp-wait
	echo 0 >$DEBUG/failslab/verbose
	load "$HINGES"
	linear_model 5 instructions 1e-9 page_faults 1e-6 disk_reads 1e-6 net_rx_bytes 1e-9 >other.json
	failing-load other.json >counts
	read -r attempts refusals <counts
	echo "$attempts allocations, of which $refusals refused the load"
	holds "refusals" "$refusals > 20"
}

malformed_requests_leave_the_module_intact() {
	fresh notify
	load "$HINGES"
	holds "refusals" "$(netlink-noise 1 $((100 + cycles * 30))) > 30 + $cycles * 10"
	kwatt cap off >/dev/null
	load_linear 7
	equal "power" "$(fine power_uw)" 7000000
	equal "the ceiling" "$(cat "$CPUS/cpufreq/policy0/scaling_max_freq")" 1800000
}

# An object is reported once it is five seconds old and unchanged since the last scan.
nothing_has_leaked() {
	unload_modules
	for _ in 1 2; do
		sleep 6
		echo scan >$DEBUG/kmemleak
	done
	[ -z "$(head -c 1 $DEBUG/kmemleak)" ] || fail "$(head -n 40 $DEBUG/kmemleak)"
	says "debug_locks: +1" cat /proc/lockdep_stats
}

mount -t debugfs debugfs $DEBUG
modprobe -a virtio_blk virtio_net
run_test everything_at_once
run_test the_module_loads_and_unloads_again_and_again
run_test each_allocation_of_a_load_may_fail
run_test malformed_requests_leave_the_module_intact
run_test nothing_has_leaked
finish
