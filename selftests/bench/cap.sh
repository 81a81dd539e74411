#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The cap beside a loop in user space, on the simulated machine. It also draws build/cap.svg.
set -eu -o pipefail
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

echo "A step from idle to 3 s of load on four CPUs (simulated)"
"$top/scripts/vm" --kernel 6.12 --bare --icount=1 --share "$work" -- selftests/bench/cap-guest.sh "$work"
cd "$work"
for who in kwatt loop; do
	awk 'NR % 20 == 1 { if (NR > 1) print ms / 1000, 1000 * ($2 - joules) / ($1 - ms); ms = $1; joules = $2 }' compute-$who >$who
done
gnuplot <<-EOM
	set terminal svg size 760,340 background "white"
	set output "$top/build/cap.svg"
	set title "A 14 W cap on a compute-bound step from idle (simulated)"
	set xlabel "seconds since the step"
	set ylabel "watts, in means of 100 ms"
	set xrange [0:3]
	set yrange [8:26]
	plot 14 title "the cap" dashtype 2 linecolor "black", "loop" with steps title "user-space loop" linewidth 2 linecolor "#d95f02", \
		"kwatt" with steps title "kwatt" linewidth 2 linecolor "#1b6ca8"
EOM
