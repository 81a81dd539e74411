# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034,SC2016
# Input that is just past each stated limit, for the tests and the benchmark.

LIMITS='columns row rows model_file nesting features pstates regions terms layers layer_depth log_columns'

too_many() {
	linear_model 1 x 1e-9 | jq "$1" >model.json
	expected=$2
	arguments=(predict model.json trace.csv)
}

# oversized LIMIT: makes the files here, and sets arguments for kwatt and the message that is expected.
oversized() {
	printf 'watts,x\n1,1\n' >trace.csv
	arguments=(train trace.csv -o out.json)
	case $1 in
	columns) seq -s, -f c%g 4097 | sed '$a 1' >trace.csv; expected="more than 4096 columns" ;;
	row) head -c 5000000 /dev/zero | tr '\0' 1 >>trace.csv; expected="trace.csv:3: .*over 1 MiB" ;;
	rows) head -n 100000000 < <(yes 1,1) >>trace.csv; expected="more than 100000000 rows" ;;
	model_file) too_many . "up to 64 MiB"; truncate -s 65M model.json ;;
	nesting) too_many . "maximum parsing depth"; head -c 1000000 /dev/zero | tr '\0' '[' >model.json ;;
	features) too_many '.features += [range(128) | {name: "f\(.)", range: [0, 1]}]' "features must be a list of 0 to 128" ;;
	pstates) too_many '.components[0].pstates |= [range(65) as $i | .[0]]' "pstates must be a list of 1 to 64" ;;
	regions) too_many '.components[0].pstates[0] |= (.axes = [{feature: "x"}] | .regions |= [range(65) as $i | .[0]])' "regions must be a list of 1 to 64" ;;
	terms) too_many '.components[0].pstates[0].regions[0].terms |= [range(257) as $i | .[0]]' "terms must be a list of 0 to 256" ;;
	layers) too_many '.components[0].layers = [range(257)]' "layers must be a list of 0 to 256" ;;
	layer_depth) too_many '.components[0].layers = [reduce range(64) as $i (0; ["x", 1, 0, .])]' "up to 64 regions" ;;
	log_columns) seq -f '1.000000000,5,,e%g' 5000 >log; arguments=(import log); expected="more than 4096 columns" ;;
	esac
}
