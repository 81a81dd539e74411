#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# evaluate, compare and their report.
# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

# The estimate is the utilisation, so the errors are +10%, 0, -20% and +25%.
metrics_are_those_worked_out_by_hand() {
	linear_model 0 cpu_util_pct 1 >model.json
	cat >trace.csv <<-EOM
		machine,workload,freq_khz,watts,cpu_util_pct
		a,idle,1000000,10,11
		a,build,1000000,20,20
		b,build,2000000,50,40
		b,build,2000000,40,50
	EOM
	figures() {
		kwatt evaluate model.json trace.csv --json "${@:2}" | jq -c "$1 | map(if type == \"number\" then . * 100 | round else . end)"
	}
	equal "overall" "$(figures '.overall | [.mape_pct, .median_pct, .p90_pct, .rmse_watts, .dre_pct, .energy_pct]')" \
		'[1375,1500,2500,709,1772,83]'
	equal "slices" "$(figures '[(.by_pstate, .by_workload, .by_machine)[].mape_pct]')" '[500,2250,1000,1500,500,2250]'
	equal "idle" "$(figures '[.idle_source, .uncalibrated]')" '["the idle workload",true]'
	equal "given idle" "$(figures '[.overall.dre_pct]' --idle-watts 0)" '[1418]'
	sed -i s/idle/rest/ trace.csv
	says "minimum, standing in for idle" kwatt evaluate model.json trace.csv
}

# Each run has its own offset and its own value of a feature, so only a split within runs can learn it.
compare_holds_out_whole_groups() {
	generate 1000 "time_s,$1,watts,x,tag" 'g = int(i / 200); x = rand(); print i, "g" g, 20 + 10 * x + g * 7 % 5 * 4, x, g' >trace.csv
	error_on() {
		kwatt compare trace.csv --method piecewise --features all --json "$@" | jq '.results[0].mape_pct'
	}
	says "held-out ${1}s" kwatt compare trace.csv --method gpm
	holds "errors" "$(error_on) > 10 && $(error_on --split seen) < 2 && $(error_on --split piga) < 2"
	equal "windows tested by CHAOS's split" "$(kwatt compare trace.csv -m gpm --split chaos --json | jq '.results[0].windows')" 4000
}

compare_ranks_methods_against_feature_sets() {
	bent_trace 600 >trace.csv
	kwatt compare trace.csv -m gpm,cwspm --features all --features noise --json >out.json
	equal "the best, and the count" "$(jq -c '[.results[0].method, .results[0].features, (.results | length)]' out.json)" '["cwspm","all",4]'
}

# shellcheck disable=SC2016
the_report_stands_alone_and_text_stays_text() {
	bent_trace 600 | sed '1s/instructions/<b>`touch pwned`'"'"'x/; s/,w1,/,<script>\x1b[2J,/' >trace.csv
	train trace.csv -o model.json --method cwspm --name '<i>&'
	for command in "evaluate model.json trace.csv" "compare -m gpm,cwspm trace.csv" "show model.json"; do
		# shellcheck disable=SC2086
		kwatt $command --report page.html >out
		holds "plots" "$(grep -c '<svg' page.html) >= 2"
		! grep -E '<(script|b>|i>|link|img)|src=|href="http' page.html || fail "markup got through"
		! grep -q $'\x1b' out page.html || fail "an escape code got through"
	done
	[ ! -e pwned ]
	train trace.csv -o model.json --no-validate
	kwatt evaluate model.json trace.csv --report page.html >out
	! grep -i cluster page.html || fail "the report shows clusters, and the model has none"
	refuses "would be overwritten" kwatt evaluate model.json trace.csv --report trace.csv
}

progress_shows_only_on_a_terminal() {
	"$top/selftests/reference/make-data" 200 1 >trace.csv
	slowly="{ sleep 1; cat trace.csv; } | kwatt train - -o model.json"
	says "reading rows" script -qec "$slowly" /dev/null
	equal "standard error" "$(sh -c "$slowly" 2>&1 >/dev/null)" ""
}

evaluate_says_when_it_is_given_the_training_rows() {
	bent_trace 1200 >all.csv
	head -n 601 all.csv >trace.csv
	sed 2,601d all.csv >later.csv
	train trace.csv -o model.json --no-validate
	says "About 100% of them are its own training rows" kwatt evaluate model.json trace.csv
	near "of both" "$(kwatt evaluate model.json all.csv --json | jq .training_rows_pct)" 50 30
	equal "of later rows" "$(kwatt evaluate model.json later.csv --json | jq .training_rows_pct)" 0
}

compare_shows_the_spread_over_folds() {
	bent_trace 600 | awk -F, -v OFS=, '$2 == "w3" { $4 *= 1.25 } 1' >trace.csv
	kwatt compare trace.csv -m layered --features all --json | jq '.results[0]' >out.json
	near "the worst fold" "$(jq .worst_fold_pct out.json)" 20 10
	holds "the best" "$(jq .best_fold_pct out.json) < $(jq .mape_pct out.json)"
}

run_test evaluate_says_when_it_is_given_the_training_rows
run_test compare_shows_the_spread_over_folds
run_test metrics_are_those_worked_out_by_hand
run_test compare_holds_out_whole_groups workload
run_test compare_holds_out_whole_groups run
run_test compare_ranks_methods_against_feature_sets
run_test the_report_stands_alone_and_text_stays_text
run_test progress_shows_only_on_a_terminal
finish
