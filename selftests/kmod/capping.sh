# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2016,SC2034
# For tests and benchmarks of the cap, which judge it by the rig's true energy.

# shellcheck source=selftests/kmod/lib.sh
. "$(dirname "$0")/../kmod/lib.sh"

COMPUTE=1000,2200,8,1
MEMORY=1000,450,55,13
# Only so that the rig counts the cycles of these tasks apart; their rates are the machine's.
WORKERS=tasks=worker:0:0:0
MODEL=/tmp/capping.json
POLICY=$CPUS/cpufreq/policy0

# load_states [ERROR-PERCENT]: from 3 W idle to 9, 13, 17 and 22 W in the four P-states, much as the rig's own law.
load_states() {
	error_pct=${1-4}
	states=''
	for pair in 600000:0.062 1000000:0.095 1400000:0.135 1800000:0.185; do
		states="$states${states:+,}{\"freq_khz\": ${pair%:*}, \"busy_watts\": 1, \"regions\": [{\"intercept\": 3.2,
			\"terms\": [{\"coefficient\": ${pair#*:}, \"factors\": [\"cpu_util_pct\"]}]}]}"
	done
	echo "{\"kwatt_model\": 1, \"name\": \"states\", \"window_ms\": 200, \"held_out_error_pct\": {${error_pct:+\"unseen\": $error_pct}},
		\"features\": [{\"name\": \"cpu_util_pct\", \"range\": [0, 100]}],
		\"components\": [{\"name\": \"cpu\", \"bounds_watts\": [0, 40], \"pstates\": [$states]}]}" >states.json
	load states.json
}

busy() {
	trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
	for cpu in "$@"; do
		spin "$cpu" 600000 &
	done
}

true_watts() {
	usleep 500000
	read -r before_uj <"$RIG/energy_uj"
	read -r before_s _ </proc/uptime
	sleep 2
	read -r uj <"$RIG/energy_uj"
	read -r s _ </proc/uptime
	calc "($uj - $before_uj) / 1e6 / ($s - $before_s)"
}

# is_held WHEN CAP
is_held() {
	watts=$(true_watts)
	echo "$1: $watts W"
	holds "power $1" "$watts <= $2 * 1.02 && $watts > $2 * 0.75"
}

threads() {
	cat /proc/[0-9]*/comm 2>/dev/null | grep -c '^kwatt_' || true
}

unpin() {
	for policy in "$CPUS"/cpufreq/policy*; do
		[ ! -e "$policy/scaling_max_freq" ] || { echo 0 >"$policy/scaling_min_freq"; echo 1800000 >"$policy/scaling_max_freq"; }
	done
}

# record_at_each_frequency WORKLOAD WINDOW_MS COMMAND
record_at_each_frequency() {
	kwatt record --workload "$1" --window "$2" -o "$1-$2.csv" -- sh -c '. "$0"
		for khz in 600000 1000000 1400000 1800000; do pin_khz $khz; eval "$1"; done' "$top/selftests/kmod/lib.sh" "$3" 2>/dev/null
}

# As a user would: record some workloads, and train with the defaults. In short windows, recording is a load itself.
train_model() {
	for mix in 1000,2400,5,0 1000,1700,15,2 1000,1100,30,4 1000,700,45,9 1000,400,60,15; do
		set_rates per_kcycle $mix
		record_at_each_frequency $mix 250 'sleep 1; spin 0 500 200'
		record_at_each_frequency $mix 40 'spin 0 80 600; spin 0 80 3000
			spin 0 120 & spin 1 240 & spin 2 360 & spin 3 480; wait'
	done
	unpin
	kwatt train ./*.csv --window 200 -o $MODEL 2>/dev/null | tail -n 2
}

cap_field() {
	kwatt cap --json | sed "s/.*\"$1\": \"*\([^,}\"]*\).*/\1/"
}

# judge FILE CAP MS: from capped-load's output, when power first fell under the cap, the highest 1 s mean
# after that, the joules over the cap in 100 ms means, the work, the steady ceilings, and when they lifted.
judge() {
	awk -v cap="$2" -v end="$3" '
		function mean(a, b) { return 1000 * (joules[b] - joules[a]) / (ms[b] - ms[a]) }
		{ ms[NR] = $1; joules[NR] = $2; mhz[NR] = $4 }
		$1 <= end { last = NR; work = $3 }
		$1 > 200 && $1 < end && $4 { if (!low || $4 < low) low = $4; if ($4 > high) high = $4 }
		$1 > end && $4 < 1800 { lifted = $1 - end + 5 }
		END {
			for (i = 2; ms[i] < 30 && mean(i - 1, i) <= cap; i++);
			for (; i < last && mean(i - 1, i) > cap; i++) under = ms[i]
			for (a = i; a + 200 <= last; a++) if (mean(a, a + 200) > most) most = mean(a, a + 200)
			for (a = 1; a + 20 <= last; a += 20) if (mean(a, a + 20) > cap) over += (mean(a, a + 20) - cap) / 10
			printf "%.0f %.3f %.3f %.0f %d %d %.0f %.3f\n", under, most, over, work, low, high, lifted, mean(1, last)
		}' "$1"
}

# fixed_points LOAD...: the watts and work of that load at each fixed frequency, for a second.
fixed_points() {
	for khz in 600000 1000000 1400000 1800000; do
		pin_khz $khz
		capped-load "$1" 400 "${2-400}" "${3-400}" >fixed
		judge fixed 99 400 | awk '{ print $8, $4 / 0.4 }'
	done
	unpin
}

# best_mix POINTS WATTS: the most work in a second that two of them do within those watts, or else the lowest and idle.
best_mix() {
	awk -v budget="$2" 'BEGIN { w[0] = 2.95; n = 1 } { w[n] = $1; work[n++] = $2 } END {
		for (a = 0; a < n; a++) for (b = a; b < n; b++) if (w[a] <= budget && (a || w[1] > budget && b == 1)) {
			part = w[b] <= budget ? 1 : (budget - w[a]) / (w[b] - w[a])
			if (work[a] + part * (work[b] - work[a]) > best) best = work[a] + part * (work[b] - work[a])
		}
		print best
	}' "$1"
}
