#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016
# kwatt run and watch where there is no module, and what run does whatever measures it.
# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

# ends_with STATUS PATTERN ARGUMENT...
ends_with() {
	status=0
	kwatt run "${@:3}" 2>err || status=$?
	equal "the status of run ${*:3}" "$status" "$1"
	says "$2" cat err
}

with_no_module_it_works_from_the_guess_and_says_so() {
	[ ! -d /sys/module/kwatt ] || exit "$SKIP"
	read -r idle full < <(kwatt guess --json | jq -r '.curve | "\(first.watts) \(last.watts)"')
	kwatt run --json -o out.json awk 'BEGIN { for (i = 0; i < 3e6; i++) x += i }'
	watts=$(jq .machine.mean_watts out.json)
	holds "the machine" "$watts > $idle && $watts <= $full * 1.001"
	holds "the command" "$(jq '.command.joules > 0 and .command.joules < .machine.joules | if . then 1 else 0 end' out.json)"
	says "with no module, from CPU times.*likely within" kwatt run true
	says "with no module" kwatt watch -d1
}

its_own_failure_is_told_from_the_commands() {
	ends_with 7 "^machine" sh -c 'exit 7'
	ends_with 1 "^machine" false
	ends_with 127 "absent" absent
	ends_with 125 "Unknown option" --nonsense true
	ends_with 125 "absent/out: No such file" -o absent/out touch ran
	[ ! -e ran ] || fail "the command ran first"
	ends_with 3 "no figures" --repeat 5 sh -c 'echo >>runs; exit 3'
	equal "runs after a failure" "$(wc -l <runs)" 1
	echo 'exit 4' | install /dev/stdin script
	ends_with 4 "^machine" ./script
}

a_signal_is_passed_on_and_what_outlives_it_is_mentioned() {
	kwatt run -- sh -c 'trap "exit 9" TERM; sleep 60 & echo $! >left; wait' 2>err &
	until [ -s left ] || ! kill -0 $!; do sleep 0.05; done
	kill $!
	wait $! || status=$?
	kill "$(cat left)"
	equal "the status" "$status" 9
	says "left a process running" cat err
	! kwatt run true 2>&1 | grep "left a process" || fail "it says so of any command"
}

runs_are_warmed_up_repeated_and_priced() {
	kwatt run -w2 -r5 --intensity 400 --price 0.25 --json -o out.json sh -c 'echo >>runs'
	equal "runs, and those measured" "$(wc -l <runs) $(jq .runs out.json)" "7 5"
	near "grams" "$(jq .machine.co2e_grams out.json)" "400 * $(jq .machine.kwh out.json)" 0.001
	near "the cost" "$(jq .machine.cost out.json)" "0.25 * $(jq .machine.joules out.json) / 3.6e6" 1
}

a_saved_baseline_fails_a_job_that_takes_far_more() {
	loop='BEGIN { for (i = 0; i < n; i++) x += i }'
	kwatt run -r8 --json -o base.json awk -v n=1e4 "$loop"
	ends_with 123 "it takes more" -r8 --baseline base.json --threshold 50 awk -v n=2e6 "$loop"
	ends_with 0 "it takes less" -r8 --against "awk -v n=2e6 '$loop'" --threshold 0 awk -v n=1e4 "$loop"
	jq '.model_id += 1' base.json >other.json
	ends_with 125 "another model" --baseline other.json true
}

run_test with_no_module_it_works_from_the_guess_and_says_so
run_test its_own_failure_is_told_from_the_commands
run_test a_signal_is_passed_on_and_what_outlives_it_is_mentioned
run_test runs_are_warmed_up_repeated_and_priced
run_test a_saved_baseline_fails_a_job_that_takes_far_more
finish
