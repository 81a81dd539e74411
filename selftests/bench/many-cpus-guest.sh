#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# many-cpus-guest.sh MODEL KHZ-LIST: runs on 32 CPUs under --icount, where a nanosecond is an instruction.
# The CPUs take turns, so a time may include other CPUs' instructions. Prints a name and a figure on each line.
# shellcheck source=selftests/kmod/capping.sh
. "$(dirname "$0")/../kmod/capping.sh"
set -e

# The least time of the work items that ended a window, with that of its three trace events.
time_windows() {
	start_tracing kwatt_window
	echo 1 >"$TRACING/events/workqueue/workqueue_execute_start/enable"
	echo 1 >"$TRACING/events/workqueue/workqueue_execute_end/enable"
	"$@"
	echo 0 >"$TRACING/events/enable"
	awk '{ match($0, /[0-9.]+: /); s = substr($0, RSTART, RLENGTH - 2) }
		/execute_start.*kwatt/ { start = s; ended = 0 } /kwatt_window/ { ended = 1 }
		/execute_end.*kwatt/ && ended { printf "%.0f\n", (s - start) * 1e9 }' "$TRACING/trace" |
		sort -n | head -n 1
}

change_rates() {
	for instructions in 600 1800 900 2100 700 1500 1200; do
		set_rates per_kcycle 1000,$instructions,20,2
		usleep 100000
	done
}

thread_ns() {
	cut -d' ' -f1 "/proc/$(pidof kwatt_watch)/schedstat"
}

fresh fast shared=0 "khz=$2"
cpu=0
for khz in $(echo "$2,$2" | tr , ' '); do
	pin_khz "$khz" $cpu
	cpu=$((cpu + 1))
done
load "$1" --window 100
# shellcheck disable=SC2046
busy $(seq 0 31)
usleep 300000
echo "window $(time_windows usleep 700000)"
echo "changing $(time_windows change_rates)"
echo "power_uw $(bench-load read "$FINE/power_uw")"
echo "zone $(bench-load read "$ZONE/energy_uj")"
echo "perf_read $(read-energy time)"

for policy in "$CPUS"/cpufreq/policy*; do
	echo 0 >"$policy/scaling_min_freq"
	echo "${2##*,}" >"$policy/scaling_max_freq"
done
load "$1"
usleep 300000
kwatt cap "$(calc "$(fine power_uw) * 0.7e-6")" --force >/dev/null
sleep 1
before_ns=$(thread_ns)
sleep 2
echo "cap $((($(thread_ns) - before_ns) / 2))"
equal "the cap's state" "$(cap_field state)" limiting
