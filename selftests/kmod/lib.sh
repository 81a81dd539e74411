# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2034
# For tests in a guest, where the hardware is the rig's and every figure is simulated.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

FINE=/sys/devices/platform/kwatt
RIG=/sys/module/kwatt_rig/parameters
ZONE=/sys/class/powercap/kwatt:0
CPUS=/sys/devices/system/cpu
TRACING=/sys/kernel/tracing
HINGES=$top/examples/hinges.json
MODES='notify fast skewed'
# The sweep's programs count differently, and spin like none of them.
MIXES=tasks=stress-ng-cpu:2400:5:0,stress-ng-memra:400:60:15,stress-ng-cache:700:80:6,stress-ng-vm:900:40:9,spin:1600:20:2

unload_modules() {
	[ ! -d /sys/module/kwatt_stepper ] || rmmod kwatt_stepper
	[ ! -d /sys/module/kwatt ] || rmmod kwatt
	[ ! -d /sys/module/kwatt_rig ] || rmmod kwatt_rig
}

# fresh MODE [RIG-PARAMETER...]: both modules, newly loaded.
fresh() {
	mode=$1
	shift
	unload_modules
	modprobe kwatt_rig "driver=$mode" "$@"
	modprobe kwatt
}

in_each_mode() {
	for mode in $MODES; do
		run_test "$1" "$mode"
	done
}

load() {
	kwatt load "$@" >/dev/null
}

# load_linear INTERCEPT [FEATURE COEFFICIENT]...
load_linear() {
	linear_model "$@" >linear.json
	load linear.json
}

# 10 W at 1.0 GHz and 20 W at 1.6 GHz, whatever the load.
load_two_states() {
	cat >states.json <<-EOM
	{"kwatt_model": 1, "name": "states", "window_ms": ${1:-100}, "components": [
	 {"name": "cpu", "bounds_watts": [0, 100], "pstates": [
	  {"freq_khz": 1000000, "busy_watts": 0, "regions": [{"intercept": 10}]},
	  {"freq_khz": 1600000, "busy_watts": 0, "regions": [{"intercept": 20}]}]}]}
	EOM
	load states.json
}

# fake DIRECTORY NAME=TEXT...
fake() {
	local directory="$1"

	shift
	mkdir -p "$directory"
	for pair in "$@"; do
		echo "${pair#*=}" >"$directory/${pair%%=*}"
	done
}

hwmon() {
	echo "$FINE"/hwmon/hwmon*/"$1"
}

hwmon_read() {
	cat "$(hwmon "$1")"
}

fine() {
	cat "$FINE/$1"
}

# Pins a policy, or all, by its limits: the governor stays, and so does fast switching.
pin_khz() {
	for policy in "$CPUS"/cpufreq/policy${2:-*}; do
		echo 0 >"$policy/scaling_min_freq"
		echo "$1" >"$policy/scaling_max_freq"
		echo "$1" >"$policy/scaling_min_freq"
	done
	# A governor that switches fast applies limits when the CPU next runs.
	spin "${2:-0}" 20
}

# What the rig really runs at when it reports $1.
real_khz() {
	if [ "$mode" = skewed ] && [ "$1" -gt 600000 ]; then
		echo $(($1 - 400000))
	else
		echo "$1"
	fi
}

set_rates() {
	echo "$2" >"$RIG/$1"
	echo 1 >"$RIG/apply"
}

start_tracing() {
	echo 0 >"$TRACING/events/enable"
	: >"$TRACING/trace"
	echo 1 >"$TRACING/events/kwatt/$1/enable"
}

# The values of one field in the trace, a line each.
traced() {
	sed -n "s/^[^#].* $1=\([0-9]*\).*/\1/p" "$TRACING/trace"
}

# The fine energy, just as a window has ended.
energy_at_boundary() {
	local before now

	read -r before <"$FINE/energy_uj"
	while read -r now <"$FINE/energy_uj" && [ "$now" = "$before" ]; do
		usleep 10000
	done
	echo "$now"
}

# zone_watts MS: the mean over that time, by the energy that includes the open window.
zone_watts() {
	local before_uj before_s uj s

	read -r before_uj <"$ZONE/energy_uj"
	read -r before_s _ </proc/uptime
	usleep "$1"000
	read -r uj <"$ZONE/energy_uj"
	read -r s _ </proc/uptime
	calc "($uj - $before_uj) / 1e6 / ($s - $before_s)"
}

# Interrupts of every kind that a CPU has taken.
interrupts_on() {
	awk -v column=$(($1 + 2)) 'NR > 1 && $1 !~ /ERR|MIS/ { sum += $column } END { print sum }' /proc/interrupts
}

# agrees_with_predict MODEL COMMAND [WINDOWS]: the energy booked during a shell command, against
# kwatt predict on the windows recorded meanwhile. The first and last lie outside the two readings.
# So do WINDOWS more at the start, in which the kernel's history forgets what predict has not seen.
agrees_with_predict() {
	local booked_uj predicted_uj

	kwatt record --meter none -o run.csv -- sh -c ". $top/selftests/kmod/lib.sh
		for _ in $(seq -s ' ' 0 "${3-0}"); do energy_at_boundary >start; done; $2; energy_at_boundary >end; usleep 30000" "$top/selftests/kmod/x" 2>/dev/null
	booked_uj=$(($(cat end) - $(cat start)))
	with_estimates "$1" run.csv >both.csv
	predicted_uj=$(over both.csv 'v("window") != window {
		window = v("window"); sum += last
		last = seen++ > '"${3-0}"' ? (v("time_s") - time) * v("watts_estimate") : 0; time = v("time_s")
	} END { printf "%.0f\n", sum * 1e6 }')
	near "energy" "$booked_uj" "$predicted_uj" 0.5
}
