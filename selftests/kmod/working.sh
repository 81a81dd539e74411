# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# A day's varied work on the rig, with nothing pinned. It needs the rig's task mixes from lib.sh.

seed=1

# Sets $drawn to a number under $1.
draw() {
	seed=$(((seed * 1103515245 + 12345) % 2147483648))
	drawn=$((seed / 65536 % $1))
}

# work SECONDS: one load after another, each of some kind on some CPUs for some of the time, or none.
work() {
	local left="$1" cpus kind load

	while [ "$left" -gt 0 ]; do
		draw "$(nproc)" && cpus=$drawn
		draw $(($(nproc) - cpus)) && cpus=$cpus-$((cpus + drawn))
		draw 5 && kind=$(echo cpu memrate cache vm idle | cut -d' ' -f$((drawn + 1)))
		draw 4 && load=$((drawn > 1 ? 100 : 25 + 35 * drawn))
		draw 8
		[ "$kind" = idle ] || setsid fake-stress --quiet --taskset "$cpus" --temp-path /tmp "--$kind" 1 --cpu-load $load &
		sleep $((3 + drawn))
		[ "$kind" = idle ] || kill -TERM -$!
		left=$((left - 3 - drawn))
	done
}

# error_after SECONDS: works for that long, and sets $error_pct to the model's error in the last two minutes of it.
error_after() {
	work $(($1 - 120))
	kwatt verify --json --duration 120 --tolerance 100 --lag 0 >/tmp/verified 2>/dev/null &
	verifier=$!
	work 120
	wait $verifier
	# shellcheck disable=SC2034
	error_pct=$(sed -n 's/.*"error_pct": \([0-9.]*\).*/\1/p' /tmp/verified)
}
