#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016
# Files in the shapes that people really have: those in selftests/inputs, and their relatives.
# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"
export TZ=UTC

import() {
	cp -n "$top"/selftests/inputs/* .
	kwatt import -o t.csv "$@" 2>err || fail "$(cat err)"
}

# imports COLUMN VALUES ARGUMENT...: the column has just those, with - for an empty cell.
imports() {
	import "${@:3}"
	equal "$1" "$(over t.csv '{ printf "%s ", v("'"$1"'") == "" ? "-" : sprintf("%.6g", v("'"$1"'")) }' | xargs)" "$2"
}

# table COLUMN VALUES TEXT [ARGUMENT...]
table() {
	printf '%b\n' "$3" >log
	imports "$1" "$2" log "${@:4}"
}

trains() {
	cp -n "$top"/selftests/inputs/* .
	says "$1" kwatt train "${@:2}" -o m.json
}

is_refused() {
	cp -n "$top"/selftests/inputs/* .
	refuses "$@"
}

leaks_and_clocks_are_no_features() {
	trains '^features: +cpu_util_pct$' leaks.csv
	trains 'give away the answer.*index.*temperature.*fan_rpm' leaks.csv
	trains 'left out begin, which only rises with time' leaks.csv
	generate 50 cpu_util_pct,channel_7,watts 'u = rand(); w = 40 + 50 * u + rand(); print 100 * u, w / 230, w' >hidden.csv
	trains '^features: +cpu_util_pct$' hidden.csv
	is_refused 'no counter varies' kwatt train no-features.csv -o m.json
}

other_headers_name_the_frequency_and_the_workload() {
	trains '2 P-states' freq-named.csv
	is_refused "no row has the workload 'x'; there are: job0, job1, job2, job3$" kwatt train freq-named.csv --workload x -o m.json
}

a_missing_name_is_refused_with_the_valid_ones() {
	is_refused "'sever_w'.*time, power_.w., server_w" kwatt import target-typo.csv --target sever_w
	is_refused "'sever_w'.*time, power_.w., server_w" kwatt train target-typo.csv --target sever_w -o m.json
	is_refused "no feature 'util'; there are: cpu_util_pct" kwatt train spike.csv --features util -o m.json
	is_refused "'ps3'.*ps1_power_in, ps2_power_in|ps1_power_in, ps2_power_in" kwatt import two-psus.txt --target ps3
}

energy_becomes_power() {
	imports watts '50 50 50 50 50' energy-target.csv --target 'Proc Energy (Joules)'
	table watts '- 36 72' 'time,Energy (Wh)\n0,7\n10,7.1\n20,7.3' --target 'Energy (Wh)'
	printf 'time,I (mA),cpu_util_pct\n0,1,2\n1,2,3\n' >amps.csv
	is_refused "not one of power or energy" kwatt import amps.csv --target 'I (mA)'
}

units_in_cells_are_honoured_or_refused() {
	table watts '0.45 2 3' 'time,power\n0,450 mW\n1,2W\n2,0.003 kW'
	table watts '0.45 2' 'time,Power (mW)\n0,450\n1,2 W'
	table cpu_util_pct '12 50' 'time,CPU usage (%),watts\n0,12%,5\n1,50 %,6'
	printf 'time,power\n0,3 dBm\n1,4 dBm\n' >log
	is_refused "log:2: power is '3 dBm'" kwatt import log
	printf 'time,power\n0,４５\n1,46\n' >log
	is_refused "log:2: power is '４５'" kwatt import log
}

counts_are_told_from_rates() {
	imports cycles '9e+08 9e+08 9e+08 9e+08 9e+08' table-counts.csv
	says "taken for rates" cat err
	imports cycles '1.8e+09 1.8e+09 1.8e+09 1.8e+09 1.8e+09' table-counts.csv --values counts
	table cycles '- 5 10' 'time,cycles\n0,100\n2,110\n4,130' --values totals
	imports cpu_util_pct '10 80 35 95 5 60 20 70 45 90 15 55' powerjoular.csv
}

perf_logs_give_each_event_once() {
	imports cycles '1000 1000 1000' perf-twice.csv
	imports watts '12.75 12.75 12.75' perf-comma.csv
	imports watts '12.75 12.75 12.75' perf-text.txt
	imports instructions '5e+06 5e+06 5e+06' perf-text.txt
	import perf-hybrid.csv
	says '^1.000000,101000000,7.5,package' cat t.csv
	import perf-psys.csv
	equal "the watts and their scope" "$(over t.csv 'NR == 3 { print v("watts"), v("meter_scope") }')" "25 package"
	import perf-user.csv
	says 'instructions:u' cat t.csv
	table cycles '30' '     1.000000000 CPU0     10      cycles  (50.00%)\n     1.000000000 CPU1     20      cycles\n#  time counts unit events'
}

sysstat_and_powerstat_are_read_or_sent_the_right_way() {
	imports cpu_util_pct '10 80 35 95 5' sadf-dh.txt
	imports watts '45 80 57 87 42' powerstat.txt
	printf -- '-------- -----\n Average  45.0   0.0   0.0  55.0   0.0    1    500    300  62.20\nSummary:\nSystem:  62.20 Watts on average\n' >>powerstat.txt
	imports watts '45 80 57 87 42' powerstat.txt
	is_refused "text of sar.*sadf -d" kwatt import sar-text.txt
	is_refused "perf's log.*kwatt import" kwatt train perf-psys.csv -o m.json
	echo '{"time": 1, "watts": 2}' >log
	is_refused "this is JSON" kwatt import log
	echo '<?xml version="1.0"?>' >log
	is_refused "this is XML" kwatt import log
}

one_impossible_reading_is_left_out() {
	imports watts '100 100 100' slow-sadf.txt fast-meter.csv
	says "fast-meter.csv:7: left out 1 impossible" cat err
	trains 'spike.csv:9: left out 1 impossible' spike.csv
	import powerjoular-inf.csv
	says "powerjoular-inf.csv:6: left out 1 impossible" cat err
	table watts '40 - 41 - 42' 'time,watts\n0,40\n1,9999\n2,41\n3,ERR\n4,42'
	is_refused "deactivated" kwatt import dcmi-zero.txt
	is_refused "no sensor .*shows watts" kwatt import ipmi-no-power.txt
}

a_log_of_changes_holds_each_value() {
	imports watts '40.5 90 90' slow-sadf.txt on-change.csv
}

what_a_meter_covers_is_not_assumed() {
	import two-psus.txt --target ps1_power_in
	says "one of several supplies.*A\+B" cat err
	says ',unknown$' cat t.csv
	imports watts '230 230 230' two-psus.txt --target ps1_power_in+ps2_power_in
	says ',wall$' cat t.csv
	table watts '3 7' 'time,A (W),B (mW)\n0,1,2000\n1,3,4000' --target 'A (W) + B (mW)'
	import package-target.csv --target 'Package Power(Watt)'
	says ',package$' cat t.csv
	import package-target.csv --target 'Package Power(Watt)' --scope wall
	says ',wall$' cat t.csv
}

times_come_in_any_form_column_and_order() {
	imports watts '42 87 57 80 45' newest-first.csv
	imports watts '40 41 40 90 - 91 40' home-assistant.csv --fields entity,watts,time
	imports watts '45 80 57 87 42' ptdaemon.txt --fields -,time,-,watts
	import ambiguous-date.csv
	says "ambiguous-date.csv:2: left out date.*day or its month first" cat err
	table time_s '5 65.5 90001' 'watts,elapsed\n1,0:00:05\n2,01:05.5\n2,1 days 01:00:01'
	table time_s '86399 86400 86401' 'time,watts\n11:59:59 PM,1\n12:00:00 AM,2\n12:00:01 AM,3'
	printf 'time,watts\n0,1\n1,1\n2,1\n0,5\n1,5\n' >log
	is_refused "log:5: time starts again" kwatt import log
}

a_last_row_that_is_cut_short_is_left_out() {
	for cut in 2 6; do
		generate 20 time,cpu_util_pct,watts 'print i, i % 7, 100 + i % 7' | head -c -$cut >log
		import log
		equal "rows" "$(wc -l <t.csv)" 20
		says "log:21: skipped 1 line" cat err
	done
}

a_row_of_units_is_honoured() {
	printf '%s\n' 'Time;Power' '[ms];mW' '0;40000' '2000;42000' >log
	says '^2.0*,42,' kwatt import log
}

a_bad_first_row_is_not_the_header() {
	printf '%s\n' time,watts '2030-03-17 10:00:00,about 40' '2030-03-17 10:00:01,41' >log
	refuses "log:2: watts is 'about 40'" kwatt import log
}

train_reads_what_import_does() {
	trains 'on 6 windows' hash-header.tsv
	trains '^features: +instructions$' text-digits.csv
	import join-perf.csv join-meter.csv
	trains 'on 12 windows' t.csv
	printf '2030-03-17T10:00:0%s %s %s\n' 0 10 45 1 80 80 2 35 57 3 95 87 >log
	trains 'on 4 windows' log --fields time,cpu_util_pct,watts
}

a_targets_unit_counts_wherever_it_stands() {
	for header in 'Power (mW) avg' mW mw_psu1; do
		table watts '4 5' "time,$header\n0,4000\n1,5000" --target "$header"
	done
	for header in 'Power (BTU/h)' 'Power [hp]' 'Used (kW h)' 'Watt-hours (Wh)' 'Rate (J/s)' 'Total energy'; do
		printf 'time,%s\n0,1\n1,2\n' "$header" >log
		is_refused "not one of power or energy" kwatt import log --target "$header"
	done
}

a_total_of_energy_may_wrap_often() {
	generate 40 time,energy_uj 'print i, i % 20 * 5e7' >log
	import log --target energy_uj
	equal "watts" "$(over t.csv 'v("watts") != "" { print v("watts") }' | sort -u)" 50
}

one_impossible_counter_or_time_is_left_out() {
	table cpu_util_pct '5 - 9 - 8' 'time,cpu_util_pct\n1,5\n2,-1\n3,9\n4,6553\n5,8'
	says "left out 2 impossible readings of cpu_util_pct" cat err
	table cpu_util_pct '50 380 390' 'time,cpu_util_pct\n1,50\n2,380\n3,390'
	table cycles '5 - 6' '1.000000000,5,,cycles\n2.000000000,18446744073709551615,,cycles\n3.000000000,6,,cycles'
	table watts '40 41 43' 'time,watts\n1717164001,40\n1717164002,41\n0,42\n1717164003,43'
	says "log:4: left out 1 row" cat err
	generate 40 freq_khz,cpu_util_pct,watts 'printf "%.0f,%d,%d\n", i == 7 ? 4294967295 : 1e6, i * 37 % 100, 10 + i * 37 % 100' >log
	trains 'log:9: left out 1 impossible value of freq_khz' log
}

readings_of_different_things_are_not_averaged() {
	for things in 'A B' '1 2'; do
		generate 10 time,outlet,watts 'split("'"$things"'", thing, " "); print int(i / 2), thing[1 + i % 2], 100 + i' >log
		is_refused "log:3: .*different things" kwatt import log
	done
	printf 'time,machine,watts\n1,a,40\n2,b,90\n' >log
	is_refused "several machines" kwatt import log
	table watts '41 45' 'time,outlet,watts\n1,A,40\n1,A,42\n2,A,44\n2,A,46'
}

times_may_be_spelt_as_date_and_time_print_them() {
	for date in 'Fri May 31 02:00:01 PM UTC 2024' 'Fri 31 May 2024 02:00:01 PM UTC' 'Fri 31 May 14:00:01 GMT 2024' \
		'Fri May 31 23:00:01 JST 2024' 'Fri May 31 22:00:01 +08 2024' 'Fri 31 May 2024 11:00:01 AM -03' \
		'Fri, 31 May 2024 19:45:01 +0545' '2024-05-31 09:00:01 -0500'; do
		printf 'date,watts\n"%s",5\n' "$date" >log
		says '^1717164001\.0' env TZ=JST-9 kwatt import log
		printf '%s\nPwr Consumption | 98 Watts | ok\n' "$date" >log
		says '^1717164001\.0' env TZ=JST-9 kwatt import log
	done
	table time_s '59.5 90' 'elapsed,watts\n0m59.500s,1\n1m30s,2'
	table time_s '5 3601' 'elapsed,watts\nPT5S,1\nPT1H1S,2'
}

a_tools_last_line_may_be_cut_short() {
	printf '# hostname;interval;timestamp;CPU;%%user;%%idle\nh;1;1717164001;-1;5.00;95.00\nh;1;1717164002;-1;6.00;94.00' >whole
	imports cpu_util_pct '5 6' whole
	head -c -4 whole >log
	imports cpu_util_pct 5 log
	says "log:3: skipped the last line" cat err
	printf 'Busy%%\tPkgWatt\n3.00\t120.25\n3.00\t12' >log
	imports watts 120.25 log --interval 1
	printf '%s.000000000,S%s,8,20,Joules,power/energy-pkg/,1,100\n' 1 0 1 1 2 0 2 1 3 0 >whole
	imports watts '40 40 -' whole
	says "whole: left out the last row's watts_package, which is cut short" cat err
	printf '3.000000000,S1,8,20,,pow' | cat whole - >log
	import log
	equal "columns" "$(head -n 1 t.csv)" time_s,watts,meter_scope
}

a_date_with_no_separators_is_not_milliseconds() {
	printf '%s\n' time,watts 20240531140059,1 20240531140100,2 >log
	is_refused "log:2: .*dates with no separators" kwatt import log
}

countdowns_and_clocks_in_any_order_are_no_features() {
	generate 120 time,hour,minute,left,battery_pct,util,watts \
		'u = rand(); used += u; print i * 37 % 120, 14 + (i > 90), int(i / 60), 900 - used, 100 - int(used), 100 * u, 40 + 50 * u + rand()' >log
	trains '^features: +util$' log
}

training_leaves_out_an_impossible_count() {
	for count in -9999 1.8e19; do
		generate 120 cycles,watts 'u = rand(); print i == 9 ? "'$count'" : 1e9 * u, 40 + 50 * u + rand()' >log
		trains 'left out 1 of 120 .*impossible cycles.*log:11' log
	done
}

run_test leaks_and_clocks_are_no_features
run_test other_headers_name_the_frequency_and_the_workload
run_test a_missing_name_is_refused_with_the_valid_ones
run_test energy_becomes_power
run_test units_in_cells_are_honoured_or_refused
run_test counts_are_told_from_rates
run_test perf_logs_give_each_event_once
run_test sysstat_and_powerstat_are_read_or_sent_the_right_way
run_test one_impossible_reading_is_left_out
run_test a_log_of_changes_holds_each_value
run_test what_a_meter_covers_is_not_assumed
run_test times_come_in_any_form_column_and_order
run_test a_last_row_that_is_cut_short_is_left_out
run_test a_row_of_units_is_honoured
run_test a_bad_first_row_is_not_the_header
run_test train_reads_what_import_does
run_test a_targets_unit_counts_wherever_it_stands
run_test a_total_of_energy_may_wrap_often
run_test one_impossible_counter_or_time_is_left_out
run_test readings_of_different_things_are_not_averaged
run_test times_may_be_spelt_as_date_and_time_print_them
run_test a_tools_last_line_may_be_cut_short
run_test a_date_with_no_separators_is_not_milliseconds
run_test countdowns_and_clocks_in_any_order_are_no_features
run_test training_leaves_out_an_impossible_count
finish
