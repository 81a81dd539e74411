#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Every command and every sysfs read, on small and large inputs, and how quickly a limit refuses.
set -eu -o pipefail
# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/../cli/lib.sh"
# shellcheck source=selftests/cli/oversized.sh
. "$(dirname "$0")/../cli/oversized.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Seconds and megabytes, as the best of as many runs, up to three, as start within two seconds.
measure() {
	local until_s=$((SECONDS + 2))

	for try in 1 2 3; do
		[ $try = 1 ] || [ $SECONDS -lt $until_s ] || break
		start=$EPOCHREALTIME
		/usr/bin/time -o memory -f %M kwatt "$@" >/dev/null 2>&1 || true
		echo "$(calc "$EPOCHREALTIME - $start") $(tail -n 1 memory)"
	done | sort -g | awk 'NR == 1 { printf " %8.3f %6.0f", $1, $2 / 1024 }'
}

make_inputs() {
	generate "$1" time_s,machine,workload,freq_khz,watts,instructions,cycles,llc_misses,cpu_util_pct '
		ghz = 1 + int(i / 7) % 3; x = rand(); y = rand(); u = rand()
		print int(i / 4), "m" i % 4, "w" int(i / 400) % 6, ghz * 1e6, 20 + ghz * u * (5 + 20 * sqrt(x) + 4 * y) + rand(), int(u * x * ghz * 2e9), int(u * ghz * 1e9), int(u * y * 1e7), 100 * u' |
		(read -r header && echo "$header" && sort -t, -k2,2 -k1,1n) >"$1.csv"
	generate "$1" '# started on Fri May 31 14:00:00 2024' 'if (rand() < 0.1) load = rand(); printf "%.9f,%d,,cycles,1,100\n", i + 1, load * 1e9
		printf "%d,%g\n", 1717164004 + i, 5 + load >"meter"' >"$1.perf"
	mv meter "$1.meter"
}

# make_wide NAME ROWS COLUMNS: eight of the columns matter.
make_wide() {
	generate "$2" "time_s,machine,workload,freq_khz,watts,instructions,cycles,llc_misses,cpu_util_pct,$(seq -s, -f e%g 5 "$3")" '
		ghz = 1 + i % 3; u = rand(); watts = 20; line = ""
		for (j = 1; j <= '"$3"'; j++) { x = u * (j == 4 ? 1 : rand()); line = line "," int(x * (j == 4 ? 100 : 1e6)); watts += j <= 8 ? 5 * ghz * sqrt(x) : 0 }
		print i, "m", "w" int(i / 200) % 6, ghz * 1e6, watts + rand() line' >"$1.csv"
	awk -F, -v OFS=, 'NR == 1 { $5 = "x" } NR > 1 { $1 += 1717164000 } 1' "$1.csv" >"$1.perf"
	awk -F, 'NR > 1 { print $1 + 1717164003 "," $5 }' "$1.csv" >"$1.meter"
}

echo "Commands on files: seconds and peak MB at 10,000 and 1,000,000 rows of 4 columns, 10,000 of 500, and 2,500 of 4,000"
for rows in 10000 1000000; do make_inputs $rows; done
make_wide wide 10000 500
make_wide widest 2500 4000
kwatt train 10000.csv -o model.json >/dev/null
while read -r line; do
	printf '  %-46s' "$line"
	for rows in 10000 1000000 wide widest; do
		# shellcheck disable=SC2086
		measure ${line//ROWS/$rows}
	done
	echo
done <<-EOM
	train ROWS.csv -o out.json
	train ROWS.csv -o out.json --method pooled
	predict model.json ROWS.csv
	evaluate model.json ROWS.csv
	compare ROWS.csv -m pspm,cwspm --features all
	select ROWS.csv
	cluster --model model.json ROWS.csv
	import ROWS.perf ROWS.meter
EOM
printf '  %-46s%s\n' "compare wide.csv, with every method" "$(measure compare wide.csv)"

echo "Start-up, and commands that need no module: seconds and peak MB"
for command in status doctor counters guess 'show model.json' 'run true'; do
	# shellcheck disable=SC2086
	printf '  %-46s%s\n' "$command" "$(measure $command)"
done

echo "The learner"
for rows in 10000 wide; do
	printf '  %-46s%s\n' "learn --replay $rows.csv" "$(measure learn --replay $rows.csv)"
done
"$top/build/bench/week"

echo "Refusals past each limit, in 1 GiB: seconds and peak MB"
for limit in $LIMITS; do
	oversized "$limit"
	printf '  %-46s%s\n' "$limit" "$(ulimit -v $((1 << 20)); measure "${arguments[@]}")"
done

kwatt train 10000.csv -o large.json >/dev/null
echo "With the module, in a guest of 4 CPUs: thousands of instructions with the default model, and with a trained one and 1,000 cgroups"
"$top/scripts/vm" --kernel 6.12 --icount --share "$work" -- selftests/bench/commands-guest.sh "$work/large.json"
