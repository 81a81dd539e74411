#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016
# Traces as people save them give the same model, or a message with the line and the cause.
# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

spelled() {
	case $1 in
	crlf) sed 's/$/\r/' ;;
	cr) tr '\n' '\r' ;;
	bom) sed '1s/^/\xef\xbb\xbf/' ;;
	tabs) tr , '\t' ;;
	decimal_commas) tr ,. ';,' ;;
	quotes) sed 's/[^,]*/"&"/g' ;;
	spaces) sed 's/,/ , /g' ;;
	capitals) sed '1s/.*/\U&/; 1s/_/ /g' ;;
	title) sed '1i Power log\nExported,2024,,,,\n' ;;
	empty_rows) sed '5i\\n,,,,,\n# a remark' ;;
	two_headers) sed '1h; 9G' ;;
	trailing_commas) sed 's/$/,/' ;;
	label_case) sed '3s/,w/,W/' ;;
	a_total) sed '$a Total,,1,2,3,4' ;;
	no_last_newline) head -c -1 ;;
	remarks) sed '1s/$/,remark/; 2,$s/$/,"a, ""b""\nc"/' ;;
	dates) awk -F, -v OFS=, 'NR > 1 { $1 = sprintf("2024-05-31 14:%02d:%02d", $1 / 60, $1 % 60) } 1' ;;
	exponents) awk -F, -v OFS=, 'NR > 1 { $5 = sprintf("%.10E", $5) } 1' ;;
	units) awk -F, -v OFS=, 'NR == 1 { $0 = "Time (ms),Workload,Frequency (MHz),Power (W),Instructions (1/s),noise" }
		NR > 1 { $1 *= 1000; $3 /= 1000 } 1' ;;
	other_words) awk -F, -v OFS=, 'NR == 1 { $1 = "Timestamp"; $3 = "CPU freq"; $4 = "power_w" }
		NR > 1 { $1 = sprintf("2024-05-31T14:%02d:%02dZ", $1 / 60, $1 % 60); $3 /= 1e6 } 1' ;;
	telltales) awk -F, -v OFS=, '{ print $0, (NR > 1 ? $4 / 12 OFS 12 OFS $4 * NR OFS $4 / 2 : "I (A),Voltage,energy_uj,CPU Power (W)") }' ;;
	esac
}

gives_the_same_model_with() {
	mkdir clean messy
	bent_trace 200 | tee clean/t.csv | spelled "$1" >messy/t.csv
	! cmp -s clean/t.csv messy/t.csv || fail "nothing changed"
	train clean/t.csv -o clean.json --method cwspm
	train messy/t.csv -o messy.json --method cwspm
	cmp clean.json messy.json
}

bad_cells_are_named_and_nothing_is_lost() {
	bent_trace 50 >good.csv
	echo old >model.json
	refused() {
		sed "$1" good.csv >bad.csv
		refuses "$2" kwatt train bad.csv -o model.json
	}
	refused '7s/$/x/' "bad.csv:7: noise is '.*x', which is not a plain number"
	refused '9s/,[^,]*$//' "bad.csv:9: .* the header's 6 cells"
	refused '9s/$/,1/' "bad.csv:9: .* the header's 6 cells"
	refused '4s/,[^,]*$/,"1,234"/' "bad.csv:4: .*thousands or decimals"
	refused '4s/,[^,]*$/,"1,5"/' "bad.csv:4: .*other cells have a point"
	refused '3s|^[0-9]*|01/02/2024 10:00|' "bad.csv:3: time_s .*date like"
	refused '6s/,w/,"w/' "bad.csv:6: a quote is never closed"
	refused '5,$s/000000,/000000,-/' "bad.csv:5: watts is -"
	refused '5s/000000,/.5,/' "bad.csv:5: freq_khz is 2.5, .*GHz"
	refused '1s/noise/Watts/' "bad.csv:1: two columns are named 'watts'"
	refused '1s/watts/draw/' "no column 'watts'.*--target"
	refused '1s/watts/Power (W)/; 1s/noise/power_mw/' "both 'power_.w.' and 'power_mw' could be watts"
	refused '1d' "bad.csv:1: no header"
	refused '2,99d' "no rows"
	refused '4,99d' "only 2 windows"
	iconv -t utf-16 good.csv >bad.csv
	refuses "UTF-8" kwatt train bad.csv -o model.json
	refuses "absent.csv: No such file" kwatt train absent.csv -o model.json
	refuses "would be overwritten" kwatt train good.csv -o ./good.csv
	equal "the old model" "$(cat model.json)" old
}

columns_can_be_named() {
	mkdir other
	bent_trace 200 | tee t.csv | awk -F, -v OFS=, 'NR == 1 { $2 = "Benchmark"; $3 = "Clock"; $4 = "Rail 3 (kW)" }
		NR > 1 { $3 /= 1000; $4 = $4 "e-3" } 1' >other/t.csv
	train t.csv -o clean.json --method pspm
	train other/t.csv -o named.json --method pspm --target 'Rail 3 (kW)' --column freq_mhz=clock --column workload=Benchmark
	cmp clean.json named.json
	refuses "no column 'absent'" kwatt train t.csv -o model.json --target absent
}

what_gives_away_the_answer_is_left_out_unless_named() {
	bent_trace 200 | spelled telltales >t.csv
	says "give away the answer.*: i_.a., voltage, energy_uj, cpu_power_.w." kwatt train t.csv -o model.json
	says "features: +i_.a." kwatt train t.csv -o model.json --method gpm --features 'I (A)'
}

a_missing_value_is_not_zero() {
	bent_trace 100 >full.csv
	sed '8s/,[0-9]*,\([^,]*\)$/,<not counted>,\1/' full.csv >gappy.csv
	says "left out 1 of 100 windows.*gappy.csv:8, lacks instructions" kwatt train gappy.csv -o model.json
	kwatt predict model.json gappy.csv >out 2>err
	equal "rows, and the one with the gap" "$(wc -l <out) $(sed -n 8p out)" "101 ,"
	says "gappy.csv:8" cat err
}

files_join_by_column_name() {
	bent_trace 600 >whole.csv
	head -n 301 whole.csv >first.csv
	sed 2,301d whole.csv | awk -F, -v OFS=, '{ print $6, $5, $4, $3, $2, $1 }' >second.csv
	train whole.csv -o whole.json --method pspm
	train first.csv - -o joined.json --method pspm <second.csv
	equal "components" "$(jq -c .components joined.json)" "$(jq -c .components whole.json)"
}

a_long_file_is_read_across_blocks() {
	generate 200000 workload,watts,cpu_util_pct 'print "\"a\nb\"", 2 + i % 100, i % 100' >long.csv
	linear_model 1 cpu_util_pct 0.5 >model.json
	equal "the sum" "$(kwatt predict model.json long.csv 2>/dev/null | awk -F, '{ s += $1 } END { print s }')" 5150000
	echo c,1,oops >>long.csv
	refuses "long.csv:400002: cpu_util_pct is 'oops'" kwatt predict model.json long.csv
}

for spelling in crlf cr bom tabs decimal_commas quotes spaces capitals title empty_rows two_headers \
	trailing_commas label_case a_total no_last_newline remarks dates exponents units other_words telltales; do
	run_test gives_the_same_model_with $spelling
done
run_test bad_cells_are_named_and_nothing_is_lost
run_test columns_can_be_named
run_test what_gives_away_the_answer_is_left_out_unless_named
run_test a_missing_value_is_not_zero
run_test files_join_by_column_name
run_test a_long_file_is_read_across_blocks
finish
