#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# How fast and how closely the cap holds, and how much work it leaves. It needs --icount.
# shellcheck source=selftests/kmod/capping.sh
. "$(dirname "$0")/capping.sh"

LOAD_MS=2200

the_default_model_has_a_narrow_guard_band() {
	train_model
	load $MODEL
	kwatt cap 30 | head -n 1
	holds "the guard band" "$(cap_field guard_pct) <= 5"
}

# holds_caps MIX CAPS [BUSY_MS PERIOD_MS]
holds_caps() {
	set_rates per_kcycle "$1"
	caps=$2
	shift 2
	kwatt cap off >/dev/null
	fixed_points 4 "$@" >points
	for cap in $caps; do
		kwatt cap "$cap" >/dev/null
		capped-load 4 $LOAD_MS "$@" >run
		best=$(best_mix points "$(calc "$cap * (1 - $(cap_field guard_pct) / 100)")")
		read -r under most over work low high lifted _ <<-EOM
		$(judge run "$cap" $LOAD_MS)
		EOM
		work_pct=$(calc "int(1e6 * $work / $LOAD_MS / $best) / 10")
		echo "$cap W: under it in $under ms, then $most W at most, $over J over; $work_pct% of the best work; $low to $high MHz; lifted in $lifted ms"
		# A cap under the lowest P-state's power may let a first burst run to its end.
		holds "the time to get under" "$under <= ($# ? $((${1-0} + 5)) : 15)"
		holds "the highest mean" "$most <= $cap && $most >= 0.9 * $cap"
		holds "the work" "$work_pct >= 97 && $work_pct <= 104"
		holds "the time to lift" "$lifted <= 100"
		[ $# -gt 0 ] || holds "the range of ceilings" "$high - $low <= 400"
	done
}

compute_bound_load_is_held() {
	holds_caps $COMPUTE "10.5 14 20"
}

memory_bound_load_is_held() {
	holds_caps $MEMORY "10.5 14 19"
}

bursty_load_is_held() {
	holds_caps $COMPUTE "8 10 12.5" 25 50
}

# No mix of frequencies holds this one, so the best is the lowest with idle time that costs nothing.
a_cap_under_the_lowest_state_is_held_by_idle_time() {
	holds_caps $COMPUTE 7
}

fresh "${1-fast}" $WORKERS
run_test the_default_model_has_a_narrow_guard_band
run_test compute_bound_load_is_held
run_test memory_bound_load_is_held
run_test a_cap_under_the_lowest_state_is_held_by_idle_time
run_test bursty_load_is_held
finish
