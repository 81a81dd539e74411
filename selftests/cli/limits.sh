#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Past each limit there is a refusal, in 1 GiB of memory. make bench shows how quickly.
# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=selftests/cli/oversized.sh
. "$(dirname "$0")/oversized.sh"

is_refused() {
	oversized "$1"
	ulimit -v $((1 << 20))
	refuses "$expected" kwatt "${arguments[@]}"
}

a_write_that_fails_leaves_the_old_model() {
	bent_trace 300 >trace.csv
	echo old >model.json
	# A file size limit ends a write as a full disk does: with an error, or else with death by signal.
	(ulimit -f 8; trap '' XFSZ; refuses "model.json.*File too large" kwatt train trace.csv -o model.json)
	equal "files" "$(echo model.json*) $(cat model.json)" "model.json old"
	! (ulimit -f 8; exec kwatt train trace.csv -o model.json) 2>/dev/null || fail "it was not killed"
	equal "the model after a kill" "$(cat model.json)" old
}

for limit in $LIMITS; do
	run_test is_refused "$limit"
done
run_test a_write_that_fails_leaves_the_old_model
finish
