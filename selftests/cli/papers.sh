#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The two papers' methods and tables, on traces whose law is known.
# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"
METHODS=$(kwatt train --help | sed '1,/^Methods/d' | awk '{ print $1 }')

# example_gives NAME KHZ FORMULA, at 2 BIPS and the other rates below
example_gives() {
	near "$1 at $2 kHz" "$(kwatt predict "$top/examples/piga-$1.json" - 2>/dev/null <<-EOM | sed '1d; s/,.*//'
		freq_khz,instructions,context_switches,cpu_util_pct,page_faults,cpu_migrations,cycles,llc_references,llc_misses,\
		disk_reads,disk_reads_merged,disk_sectors_read,disk_read_ms,disk_writes,disk_writes_merged,disk_sectors_written,\
		disk_write_ms,disk_busy_ms
		$2,2e9,20000,15,9000,800,3e9,4e7,2e6,50,4,7000,300,90,200,6000,400,500
	EOM
	)" "$3" 0.0001
}

the_examples_give_what_the_tables_do() {
	example_gives i7-wspm 2800000 "20.77 + 2*18.83 + 2e4*6.69e-4 - 15*1.2605 + 9e3*4.97e-4 - 800*2.39e-3 - 3e9*6.23e-9 + 4e7*2e-7 - 2e6*1.89e-6"
	example_gives i7-wspm 1200000 "17.35 + 2*9.76 + 2e4*3.44e-4 - 15*0.0715 + 9e3*1.19e-4 - 800*9.05e-4 - 3e9*6.28e-9 + 4e7*1.09e-7 + 2e6*6.7e-7"
	example_gives opteron-wspm 1350000 "42.83 - 2*10.84 + 2e4*2.03e-3 + 15*0.4801 + 9e3*7.61e-6 - 800*2.15e-3 + 3e9*3.55e-9 + 4e7*2.45e-8 - 2e6*6.23e-7"
	example_gives i7-pwspm 2677000 "18.92 + 2*8.93 + 2e4*1.05e-3 - 15*1.24"
	example_gives i7-pwspm 1692000 "19.49 + 2*2.63 + 9e3*9.15e-5"
	example_gives opteron-pwspm 1900000 "47.83 - 2*1.52 + 2e4*1.03e-3 + 15*0.4"
	example_gives opteron-pwspm 800000 "42.48 + 15*0.54"
	example_gives opteron-disk 0 "8.622 + 50*0.002 - 4*0.031 - 7e3*9.555e-6 - 300*54.95e-6 - 90*42.22e-6 - 200*70.75e-6 + 6e3*10.18e-6 - 400*9.289e-6 + 500*2e-9"
}

# fits LAW GOOD BAD: the first method fits that law, and the second cannot.
fits() {
	generate 900 time_s,workload,freq_khz,watts,x,y "before = f ? f : 1; f = 1 + int(3 * rand()); x = rand(); y = rand()
		w = i % 2; hx = x > 0.5 ? x - 0.5 : 0; hy = y > 0.3 ? y - 0.3 : 0; print i, \"w\" w, f * 1e6, $1, x, y" >trace.csv
	# shellcheck disable=SC2086
	train trace.csv -o good.json --method $2
	# shellcheck disable=SC2086
	train trace.csv -o bad.json --method $3
	[[ $2 != *--workload* ]] || sed -i '/,w0,/d' trace.csv
	holds "errors" "$(error_pct good.json trace.csv) < 0.6 && $(error_pct bad.json trace.csv) > 2"
}

parts_become_components() {
	generate 600 freq_khz,watts,watts_cpu,watts_disk,x,disk_reads 'f = 1 + i % 2; x = i % 4 < 2 ? rand() : 5 + rand(); d = rand()
		cpu = f * (10 + 3 * x); disk = 4 + (x > 3) + 2 * d; print f * 1e6, cpu + disk + 7 * f, cpu, disk, x, d' >trace.csv
	train trace.csv -o constant.json --method cwspm --clusters 2
	equal "components" "$(jq -c '[.components[].name]' constant.json)" '["cpu","disk","rest"]'
	intercepts() {
		jq -c "[.components[$1].pstates[].regions[].intercept | round] | sort" constant.json
	}
	equal "the disk in each P-state and cluster" "$(intercepts 1)" '[5,5,6,6]'
	equal "the rest" "$(intercepts 2)" '[7,7,14,14]'

	generate 600 watts,watts_disk,x,disk_reads 'x = rand(); d = rand(); print 24 + 9 * x + 2 * d, 4 + 2 * d, x, d' >disk.csv
	train disk.csv -o linear.json --method pspm --linear-disk
	near "the disk's slope" "$(jq '.components[1].pstates[0].regions[0].terms[0].coefficient' linear.json)" 2 0.1
	holds "error" "$(error_pct linear.json disk.csv) < 0.01"

	generate 50 watts,watts_cpu,watts_package,x 'x = rand(); print 20 + x, 16 + x, 17 + x, x' >overlap.csv
	says "add up to more than watts" kwatt train overlap.csv -o overlap.json --method pspm
	holds "error with parts that overlap" "$(error_pct overlap.json overlap.csv) < 0.01"
}

# Constant and collinear columns, a P-state of three rows, and fewer distinct points than clusters.
awkward_data_gives_a_sound_model() {
	generate 203 freq_khz,watts,constant,x,twice,y,sum 'x = i % 4; y = i % 3; f = i < 3 ? 2 : 1
		print f * 1e6, f * (10 + x + y), 7, x, 2 * x, y, x + y' >trace.csv
	generate 50 watts,x 'print 5, 1' >flat.csv
	for trace in trace.csv flat.csv; do
		train $trace -o model.json --method "$1" --clusters 40 --force
		! grep -qiE 'nan|null|inf' model.json train.out || fail "$(cat train.out)"
		holds "error on $trace" "$(error_pct model.json $trace) < 5"
	done
}

the_model_does_not_depend_on_the_threads() {
	"$top/selftests/reference/make-data" 40000 1 >trace.csv
	for threads in 1 2 5; do
		OMP_NUM_THREADS=$threads train trace.csv -o $threads.json --method "$1" --no-validate
	done
	cmp 1.json 2.json && cmp 1.json 5.json
}

# 10 features matter. Of the rest, 60 are noisy copies, 60 are sums of two, and 120 are noise.
wide_trace() {
	generate 3000 "machine,workload,watts,$(seq -s, -f f%g 0 249)" '
		w = 100 + int(i / 600) + rand()
		for (f = 0; f < 130; f++) x[f] = rand()
		for (f = 0; f < 10; f++) w += (2 + f) * x[f]
		for (f = 0; f < 60; f++) {
			x[130 + f] = (3 + f) * (x[f % 30] + 0.05 * rand())
			x[190 + f] = x[f % 20] + x[5 + f * 7 % 101 + (f % 20 == 5 + f * 7 % 101)]
		}
		printf "m%d,w%d,%.7g", i / 600, i % 4, w
		for (f = 0; f < 250; f++) printf ",%.7g", x[(f * 77 + 13) % 250]
		print ""'
}

select_finds_10_features_among_250() {
	wide_trace >trace.csv
	kwatt select trace.csv --json >out.json
	equal "features" "$(jq '.selected | length' out.json)" 10
	equal "reasons" "$(jq -c '[([.features[] | select(.why != "")] | length), .groups]' out.json)" "[250,20]"
	holds "copies and sums" "$(jq '[.features[] | select(.step == 1 or .step == 2)] | length' out.json) >= 100"
	says "f[0-9]+ +no +2 .*follows from f" kwatt select trace.csv
	train trace.csv --features selected --method linear -o model.json
	equal "the model's features" "$(jq '.features | length' model.json)" 10
	# With equivalents of all ten, only the machines' offsets and the noise are left: 1.443 W.
	near "RMSE" "$(kwatt evaluate model.json trace.csv --json | jq .overall.rmse_watts)" 1.45 3
}

the_general_set_has_a_price() {
	for cluster in 1 2 3; do
		generate 400 watts,cpu,disk,net,noise "c = rand(); d = rand(); f = rand()
			print 50 + $cluster * 20 * c + ($cluster > 1) * 9 * d + ($cluster == 3) * 15 * f + rand(), c, d, f, rand()" >$cluster.csv
	done
	kwatt select --general 1.csv 2.csv 3.csv --json >out.json
	equal "the general set" "$(jq -c .general out.json)" '["cpu","disk"]'
	equal "who pays" "$(jq -c '[.clusters[].cost_pct > 2]' out.json)" '[false,false,true]'
}

# Four machines of one kind, 2% apart, and one of another whose clock is a little off and that stops early.
a_mixed_cluster_is_the_sum_of_its_machines() {
	generate 400 time_s,machine,watts,x 'm = i % 4; x = int(i / 4) % 10; print int(i / 4), "Web" m, (100 + 10 * x) * (0.97 + 0.02 * m), x' >web.csv
	generate 90 time_s,machine,watts,y 'print i + 0.3, "db", 300 + i % 5, i % 5' >db.csv
	train web.csv -o web.json --method linear
	train db.csv -o db.json --method linear
	kwatt cluster -m 'web*=web.json' -m db.json web.csv db.csv --json >out.json
	equal "biases" "$(jq -c '[.machines[].bias_pct | round + 0]' out.json)" '[-3,-1,1,3,0]'
	# (3.182 * 2.582 / 1)^2 is 67.5, which is 15.4 of 20.
	equal "machines to meter" "$(jq -c '[.kinds[].to_meter]' out.json)" '[68,null]'
	equal "of 20" "$(kwatt cluster -m web.json web.csv --fleet 20 --json | jq .kinds[0].to_meter)" 16
	kwatt cluster -m 'web*=web.json' -m db.json web.csv db.csv --series >series.csv
	near "the sum at 13 s" "$(over series.csv 'v("time_s") == 13 { print v("watts_estimate") }')" 823 0.001
	equal "a time without one" "$(tail -n 1 series.csv)" "99.000,4,,"
	refuses "db.csv:2: no row of the machine 'db' has all the columns" kwatt cluster -m web.json web.csv db.csv
	refuses "no --model matches the machine 'db'" kwatt cluster -m 'web*=web.json' web.csv db.csv
}

run_test the_examples_give_what_the_tables_do
run_test fits '10 + 5 * x + 3 * y' gpm 'gpm --features x'
run_test fits '10 + 5 * f * f * x' pspm gpm
run_test fits '10 + (3 + 9 * w) * x' 'wspm --workload W1' pspm
run_test fits '10 + 9 * f * x' pwspm gpm
run_test fits '10 + 5 * x + 4 * f' linear gpm
run_test fits '10 + 5 * x + 4 * f' lasso gpm
run_test fits '10 + 30 * hx + f * f' piecewise linear
run_test fits '10 + 40 * hx * hy + 3 * f * x' quadratic piecewise
run_test fits '10 + 5 * f * f * x' switching linear
run_test fits '10 + x + 3 * before' 'linear --previous-frequency' linear
run_test parts_become_components
for method in $METHODS; do
	run_test awkward_data_gives_a_sound_model "$method"
	run_test the_model_does_not_depend_on_the_threads "$method"
done
run_test select_finds_10_features_among_250
run_test the_general_set_has_a_price
run_test a_mixed_cluster_is_the_sum_of_its_machines
finish
