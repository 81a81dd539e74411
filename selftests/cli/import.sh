#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016
# Other tools' logs: real ones where they can be had, and made-up ones for the rest.
# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"
export TZ=UTC

need_logs() {
	logs=${KWATT_DATA:-$top/../shared}/formats
	[ -d "$logs" ] || { echo "no formats/ under KWATT_DATA"; exit "$SKIP"; }
}

import() {
	kwatt import -o t.csv "$@" 2>err || fail "$(cat err)"
}

# has ROWS [COLUMN VALUE]...: so many rows, with those values in the first.
has() {
	equal "rows" "$(($(wc -l <t.csv) - 1))" "$1"
	for ((i = 2; i < $#; i += 2)); do
		near "${!i}" "$(over t.csv 'NR == 2 { print v("'"${!i}"'") }')" "${*:i+1:1}" 0.0001
	done
}

mean_of() {
	over t.csv 'v("'"$1"'") != "" { sum += v("'"$1"'"); n++ } END { print sum / n }'
}

perf_logs_import() {
	need_logs
	import "$logs/perf-interval.csv"
	has 5 time_s 1798895012.200237 context_switches 132/0.200237 page_faults 12360/0.200237
	equal "an event that is not supported" "$(over t.csv '{ printf "%s", v("cycles") }')" ""
	import "$logs/perf-interval.json"
	has 5 context_switches 57/0.2034446
	import "$logs/perf-per-cpu-semicolons.csv"
	has 20 instructions "(670913880 + 765547733 + 906240387 + 799061564) / 1.000187261"
}

sadf_logs_import() {
	need_logs
	import "$logs/sadf.txt"
	has 5 time_s 1555593619 cpu_user_pct 14.65 cpu_util_pct 17 cpu_softirq_pct 0.19 interrupts 31915.3 freq_khz 3522540 \
		disk_reads 12.83 disk_read_bytes 57.43*512 disk_busy_ms 77 committed_bytes 12097852*1024 net_tx_packets 32.08
	refuses "sadf-decimal-comma.csv:1: no header.*--fields" kwatt import "$logs/sadf-decimal-comma.csv"
	import "$logs/sadf-decimal-comma.csv" --fields 'CPU;%user;%nice;%system;%iowait;%steal;%idle'
	has 120 time_s 1452186962 cpu_user_pct 20.02 cpu_system_pct 3.08 cpu_util_pct 23.11
}

meter_logs_import() {
	need_logs
	import "$logs/acpower-milan.csv"
	has 120 time_s 1737461915.005927 watts 244.5
	says "milan.csv:122: skipped 1 line" cat err
	import "$logs/turbostat-milan.txt"
	has 23 watts 117.07 cpu_util_pct 0.14 freq_khz 2552000
	import "$logs/ipmitool-milan.txt" --all-columns
	has 24 watts 231 temp 28 temp_2 26 fan1a 7680
}

three_logs_of_an_idle_server_join_and_are_refused() {
	need_logs
	import "$logs"/*milan*
	near "the AC meter" "$(mean_of watts)" "$(awk -F, '$1 + 0 > 1737461914.6 && $1 + 0 < 1737462030.4 { sum += $2; n++ } END { print sum / n }' "$logs/acpower-milan.csv")" 0.5
	near "the packages" "$(mean_of watts_package)" "$(awk '$2 == "-" { sum += $NF; n++ } END { print sum / n }' "$logs/turbostat-milan.txt")" 0.001
	near "IPMI" "$(mean_of power_ipmitool)" "$(awk '/^Pwr/ { sum += $4; n++ } END { print sum / n }' "$logs/ipmitool-milan.txt")" 4
	refuses "no range of load" kwatt train t.csv -o model.json
	train t.csv -o model.json --force
}

# make_logs OFFSET: perf every 0.5 s with a load that changes at random, and a meter every 2 s on another clock.
make_logs() {
	awk -v offset="$1" 'BEGIN {
		srand(1)
		print "# started on Fri May 31 14:00:00 2024\n" >"perf.csv"
		print "Timestamp;Voltage (V);Power (mW)" >"meter.csv"
		for (i = 1; i <= 600; i++) {
			if (rand() < 0.1) load = rand()
			printf "%16.9f,%s,,cache-misses,1,100.00,,\n", i / 2, i == 9 ? "<not counted>" : 50 >"perf.csv"
			printf "%16.9f,%d,,cpu/event=0xc0,umask=0/,1,100.00,,\n", i / 2, load * 5e8 >"perf.csv"
			sum += 5 + 20 * load
			if (i % 4 == 0) { printf "%.2f;230;%d\n", 1717164000 + offset + i / 2, sum * 250 >"meter.csv"; sum = 0 }
		}
	}'
}

the_offset_between_clocks_is_found() {
	make_logs "$1"
	import meter.csv perf.csv
	says "its clock is [-+]" cat err
	near "offset" "$(sed -n 's/.*its clock is \(.*\) s from.*/\1/p' err) - ($1) + 100" 100 0.15
	equal "rows with a gap in them" "$(over t.csv 'v("llc_misses") == "" { print NR - 1 }')" 3
	says "error: +0\.[0-9]+% seen" kwatt train t.csv --method gpm -o model.json
}

logs_that_do_not_meet_are_refused() {
	make_logs 0
	awk 'BEGIN { for (i = 0; i < 50; i++) printf "%d 7\n", 1800000000 + i }' >flat.csv
	refuses "flat.csv: its times do not match.*--offset flat.csv=" kwatt import perf.csv flat.csv
	import flat.csv perf.csv --offset flat.csv=82836000
	equal "watts" "$(mean_of watts)" 7
}

meter_logs_come_in_many_spellings() {
	for text in '2024-05-31T16:00:01+02:00,5.5\n2024-05-31T16:00:02+02:00,6' \
		'\xef\xbb\xbfMy meter\r\n\r\nDate;Time;"Power [W]"\r\n2024-05-31;14:00:01;5,5\r\n2024-05-31;14:00:02;6\r\n' \
		'# time_ms P\n1717164001000 5.5\n1717164002000\t6' \
		'Fri May 31 14:00:01 UTC 2024\nPS1 Input | 2.000 | Watts | ok\nTotal Power | 5.500 | Watts | ok\n1717164002\nTotal Power | 6 | Watts | ok'; do
		printf '%b' "$text" >log
		import log
		has 2 time_s 1717164001 watts 5.5
	done
}

a_date_may_end_in_its_year() {
	for day in 31.05.2024 31/05/2024 5/31/2024 '31 May 2024' 'May 31, 2024'; do
		printf 'Time;Power\n%s 9:00:01;5.5 W\n' "$day" >log
		import log
		equal "$day" "$(sed -n 2p t.csv)" 1717146001.000000,5.5,wall
	done
}

what_a_log_lacks_is_asked_for() {
	refused() {
		printf '%b\n' "$1" >log
		refuses "$2" kwatt import log -o t.csv
	}
	refused 'PS1 | 70h | ok | 10.1 | 90 Watts' "log:1: no time.*--interval"
	refused '1717164001\nPS1 | 90 Watts | ok\nPS2 | 80 Watts | ok' "several sensors.*--target.*: ps1, ps2"
	refused 'Busy%\tPkgWatt\n3.5\t20' "log:2: .*--interval"
	import log --interval 5
	has 1 time_s 5 watts 20
	refused '1717164001,5.1,0.4,2' "log:1: no header.*--fields"
	import log --fields time,volts,amps,watts
	has 1 watts 2
	refused 'time,watts\n01/02/2024 10:00,5' "log:2: .*date like"
	refused 'time;watts\n5;1,234' "log:2: .*thousands or decimals"
	refused 'time,watts\n45443.590278,1\n45443.590289,1' "log:2: .*day numbers"
	refuses "log:2: .*day numbers" kwatt train log -o model.json
	refused 'hello' "no rows of numbers"
	has 1 watts 2
}

run_test perf_logs_import
run_test sadf_logs_import
run_test meter_logs_import
run_test three_logs_of_an_idle_server_join_and_are_refused
for offset in 0 -37.4 7213; do
	run_test the_offset_between_clocks_is_found $offset
done
run_test logs_that_do_not_meet_are_refused
run_test meter_logs_come_in_many_spellings
run_test a_date_may_end_in_its_year
run_test what_a_log_lacks_is_asked_for
finish
