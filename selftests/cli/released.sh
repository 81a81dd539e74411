#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What a release stored, on the rig, still opens and gives the estimates that it gave.
# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

format_still_opens() {
	stored=$top/selftests/released
	kwatt predict "$stored/model-$1.json" "$stored/trace-$1.csv" | cmp - "$stored/estimates-$1.csv"
	train "$stored/trace-$1.csv" -o model.json
}

run_test format_still_opens 1
finish
