#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# Calibrated where each CPU has its own frequency, and then left to schedutil. It needs --icount.
# shellcheck source=selftests/kmod/capping.sh
. "$(dirname "$0")/capping.sh"

NR_CPUS=$(nproc)

the_sweep_has_unpinned_steps() {
	ln -s /usr/bin/fake-stress /usr/bin/stress-ng
	kwatt calibrate -o $MODEL --lag 0 --budget 60 --window 150 >out 2>&1 || fail "$(tail out)"
	grep -E '^(model|shape|features|error)' out
	holds "unpinned steps" "$(grep -c 'unpinned$' out) >= 15"
	equal governor "$(cat "$POLICY/scaling_governor")" schedutil
}

# follows CPUS [BUSY_US [SPREAD_US]]: bursts come every 8 ms, and the CPUs start theirs within SPREAD_US.
follows() {
	for cpu in $(seq $((NR_CPUS - $1)) $((NR_CPUS - 1))); do
		spin "$cpu" 2200 "${2-0}" $((${3-8000} * cpu / NR_CPUS)) &
	done
	usleep 600000
	read -r before_uj <"$ZONE/energy_uj"
	read -r before_true_uj <"$RIG/energy_uj"
	usleep 1200000
	read -r uj <"$ZONE/energy_uj"
	read -r true_uj <"$RIG/energy_uj"
	wait
	echo "$(calc "int(10000 * ($uj - $before_uj) / ($true_uj - $before_true_uj)) / 100")% of the true energy"
	near "energy" $((uj - before_uj)) $((true_uj - before_true_uj)) 3
}

# a_cap_holds CPUS SHARE: at that share of the way from idle to what those CPUs draw with no cap.
a_cap_holds() {
	idle=$(true_watts)
	# shellcheck disable=SC2046
	busy $(seq $((NR_CPUS - $1)) $((NR_CPUS - 1)))
	cap=$(calc "int(100 * ($idle + $2 * ($(true_watts) - $idle))) / 100")
	kwatt cap "$cap" >/dev/null
	watts=$(true_watts)
	guard_pct=$(cap_field guard_pct)
	kwatt cap off >/dev/null
	echo "$watts W under a cap of $cap W, with a guard band of $guard_pct%"
	holds "power" "$watts <= 1.01 * $cap && $watts >= (0.94 - $guard_pct / 100) * $cap"
}

fresh fast shared=0 $MIXES
run_test the_sweep_has_unpinned_steps
for cpus in $(echo 1 2 4 "$NR_CPUS" | xargs -n 1 | sort -nu); do
	run_test follows "$cpus"
done
run_test follows 1 3000
run_test follows "$NR_CPUS" 3000
run_test follows "$NR_CPUS" 3000 0
run_test follows "$NR_CPUS" 3000 2000
run_test follows 2 3000 0
run_test follows 1 500
run_test a_cap_holds 2 0.7
run_test a_cap_holds "$NR_CPUS" 0.6
run_test a_cap_holds "$NR_CPUS" 0.2
finish
