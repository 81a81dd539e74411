#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What the module costs, in instructions, beside two user-space meters. docs/reference/performance.md has the method.
set -eu -o pipefail
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"
runs=${RUNS:-4}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# make_trace NAMES [P-STATES]: power bends in each of four independent counters.
make_trace() {
	awk -v names="$1" -v states="${2:-9}" 'BEGIN {
		srand(1)
		print "time_s,workload,freq_khz,watts," names
		for (row = 0; row < 2000 * states; row++) {
			ghz = 0.2 * (1 + int(row / 2000))
			line = watts = ""
			for (f = 0; f < 4; f++) {
				x = rand()
				line = line "," int(x * ghz * (states > 9 ? 1e11 : 3e9) / 30 ^ f)
				watts += ghz * sqrt(x) * (1 + 0.2 * sin(9 * x))
			}
			print row ",w" int(row / 100) % 10 "," ghz * 1e6 "," 1 + watts line
		}
	}'
}

mkdir models
make_trace instructions,cycles,llc_references,llc_misses >hardware.csv
make_trace page_faults,context_switches,cpu_migrations,minor_faults >software.csv
kwatt train hardware.csv --method cwspm --clusters 8 -o models/clustered.json >/dev/null
kwatt train hardware.csv --no-validate -o models/layered.json >/dev/null
holds "its layers" "$(jq '.components[0].layers | length' models/layered.json) == 100"
kwatt train software.csv --method cwspm --clusters 8 -o models/software.json >/dev/null
kwatt train software.csv --no-validate -o models/layered-software.json >/dev/null
make_trace instructions,cycles,llc_references,llc_misses 16 >many.csv
kwatt train many.csv --no-validate -o many.json >/dev/null
equal "counters" "$(jq '.features | length' models/clustered.json)" 4

seq "$runs" | xargs -P"$(nproc)" -I{} sh -c "'$top/scripts/vm' --kernel 6.12 --cpus 1 --icount --bare --timeout 3000 \
	--with perf --share '$work' -- selftests/bench/overhead-guest.sh '$work/models' >run{}"

"$top/scripts/vm" --kernel 6.12 --cpus 32 --icount --bare --timeout 3000 --share "$work" -- \
	selftests/bench/many-cpus-guest.sh "$work/many.json" "$(seq -s, 200000 200000 3200000)" >run-many

# The median, least and most of a figure over the runs, less $3.
show() {
	awk -v name="$1" -v less="${3:-0}" '$1 == name { print $2 - less }' run* | sort -g | awk -v label="$2" '
		{ v[NR] = $1 } END { printf "  %-76s %7.0f  (%.0f to %.0f)\n", label, (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2, v[1], v[NR] }'
}

figure() {
	printf '  %-76s %7d\n' "$@"
}

memory_with() {
	"$top/scripts/vm" --kernel 6.12 --cpus "$1" --share "$work" -- selftests/bench/memory-guest.sh "$work/models/clustered.json"
}

one_cpu=$(memory_with 1)
five_cpus=$(memory_with 5)
rig_reads=$(awk '$1 == "rig_read" { print 4 * $2 }' run1)
echo "Instructions for each 4 ms tick, window work included (x86-64, 6.12, median and range of $runs guests)"
show layered-software "kwatt: the default model at its largest, on four software counters, all in"
show layered "  on four counters of the rig, less their reads" "$rig_reads"
show software "kwatt: 9 P-states of 8 clusters, on four software counters, all in"
show clustered "  on four counters of the rig, less their reads" "$rig_reads"
show tasks "  with 500 more tasks" "$rig_reads"
show timer "  from the fallback timer" "$rig_reads"
figure "the rig's four simulated reads" "$rig_reads"
show lean "a lean loop: sleep 4 ms, read two software counters"
show perf "perf stat -a -I 4, two software counters"
echo "Instructions added"
show clustered_switch "to a context switch"
show software_switch "  if the model counts context switches"
show layered_idle "to a wake-up at 5,000 a second, with the default model and the rig's reads"
echo "Millionths of a CPU, with the default model, attribution, and the rig's reads"
show steady_share "under a steady load"
show rapid_share "at 20,000 wake-ups a second"
show pingpong_share "under a pipe ping-pong between cgroups"
echo "Instructions on 32 busy CPUs in 16 P-states, with the default model"
show window "a window"
show changing "  when the load has changed in every P-state"
show power_uw "a read of power_uw"
show zone "a read of the zone's energy_uj"
show perf_read "a read of the perf event, which has interrupts off"
show cap "a second of the cap's thread, while it limits"
echo "Instructions that attribution adds, with the clustered model"
show cgroups10 "to a tick, with 10 cgroups"
show cgroups1000 "  with 1,000"
show cgroups10_switch "to a switch between cgroups, with 10"
show cgroups1000_switch "  with 1,000"
show afterwards "to a tick, once it is off again"
echo "Instructions that top --by process adds to those"
show processes50 "to a tick, with 50 tasks"
show processes5000 "  with 5,000"
show processes50_switch "to a switch between processes in one cgroup, with 50 tasks"
show processes5000_switch "  with 5,000"
show capped "Instructions that a cap adds to a tick, while the load fits"
echo "Interrupts in an idle minute"
show idle_without "with no model"
show idle_with "with the clustered model"
echo "Bytes"
figure "for each CPU: bins and perf events of the clustered model" $(((five_cpus - one_cpu) / 4))
figure "for the machine: its image, slopes and sums" $((one_cpu - (five_cpus - one_cpu) / 4))
