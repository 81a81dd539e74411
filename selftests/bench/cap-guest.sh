#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# cap-guest.sh DIRECTORY: the same loads under kwatt's cap and under a loop in user space.
# shellcheck source=selftests/kmod/capping.sh
. "$(dirname "$0")/../kmod/capping.sh"
set -e
out=$1
cd "$(mktemp -d)"
LOAD_MS=3000

# compare NAME MIX CAP [BUSY_MS PERIOD_MS]
compare() {
	name=$1 cap=$3
	set_rates per_kcycle "$2"
	shift 3
	kwatt cap "$cap" >/dev/null
	capped-load 4 $LOAD_MS "$@" >"$out/$name-kwatt"
	kwatt cap off >/dev/null
	stepper $((cap * 1000)) &
	capped-load 4 $LOAD_MS "$@" >"$out/$name-loop"
	kill $!
	unpin
	for who in kwatt loop; do
		judge "$out/$name-$who" "$cap" $LOAD_MS |
			awk -v label="$name, $cap W, $who" '{ printf "  %-24s %9d %10.2f %10.3f %12d\n", label, $1, $2, $3, $4 }'
	done
}

fresh fast $WORKERS
train_model >/dev/null
load $MODEL
printf '  %-24s %9s %10s %10s %12s\n' '' 'under, ms' 'most, W' 'over, J' 'work, Mcycles'
compare compute $COMPUTE 14
compare memory $MEMORY 14
compare bursts $COMPUTE 9 25 50
