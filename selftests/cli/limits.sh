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

many_threads_train_in_a_gibibyte() {
	bent_trace 60000 >trace.csv
	ulimit -v $((1 << 20))
	OMP_NUM_THREADS=16 timeout 100 kwatt train trace.csv -o model.json >/dev/null
}

# Each limit stops it at another allocation: the reader's, a thread's stack, the solver's or the writer's.
running_out_of_memory_is_an_ordinary_failure() {
	bent_trace 100000 >trace.csv
	for mib in $(seq 48 4 400); do
		status=0
		(ulimit -v $((mib << 10)); OMP_NUM_THREADS=2 exec timeout 100 kwatt train trace.csv -o model.json) >out 2>err || status=$?
		[ $status != 0 ] || break
		equal "the status in $mib MiB ($(cat err))" $status 1
		says "out of memory|Out of memory|Thread creation failed" cat err
	done
	holds "the first limit that is enough" "$status == 0 && $mib > 48"
}

for limit in $LIMITS; do
	run_test is_refused "$limit"
done
run_test a_write_that_fails_leaves_the_old_model
run_test many_threads_train_in_a_gibibyte
run_test running_out_of_memory_is_an_ordinary_failure
finish
