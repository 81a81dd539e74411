#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Debian's own monitoring tools, unmodified, in a guest with a known load: 10 W idle, 20 W with one of two CPUs busy.
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

monitors=$("$top/scripts/fetch" monitors)
results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT
linear_model 10 cpu_util_pct 0.2 >"$results/model.json"
"$top/scripts/vm" --cpus 2 --icount=2 --share "$results" --share "$monitors" --with sensors --with perf --with powerstat \
	-- selftests/kmod/tools-guest.sh "$results" "$monitors" 2>&1 | sed 's/^/# /'

# result FILE AWK-PROGRAM
result() {
	awk "$2" "$results/$1" | grep . || fail "$1: $(cat "$results/$1")" >&2
}

# shellcheck disable=SC2016
{
sensors_shows_the_power() {
	near "watts" "$(result sensors.out '/^total.* W/ { print $(NF - 1) }')" 20 5
}

perf_counts_joules() {
	near "under load" "$(result perf-busy '/Joules/ { joules = $1 } /elapsed/ { print joules / $1 }')" 20 3
	near "on an idle machine" "$(result perf-idle '/Joules/ { joules = $1 } /elapsed/ { print joules / $1 }')" 10 3
	near "three seconds and an unload" "$(result perf-unloaded '/Joules/ { print $1 }')" 62 8
	# Within a window, and read by a CPU that has just woken.
	steps=$(result perf-steps '/Joules/ { watts = $2 / ($1 - time); time = $1; if (++n > 2 && n < 10) print watts }')
	for watts in $steps; do
		near "each 100 ms" "$watts" 20 4
	done
	says "Permission|permission|Access" cat "$results/perf-user"
}

powerstat_reads_the_alias() {
	near "watts" "$(result powerstat.out '$1 == "Average" { print $NF }')" 20 3
	says "does not have any RAPL" cat "$results/powerstat-before"
}

the_alias_is_no_meter_and_gives_way_to_real_rapl() {
	says "own estimate" cat "$results/alias-as-meter"
	says "choose a meter" cat "$results/alias-as-meter"
	says "File exists" cat "$results/alias-beside-rapl"
}

collectd_logs_the_power() {
	near "watts" "$(result collectd 'END { sub(/.*,/, ""); print }')" 20 8
}

node_exporter_serves_hwmon_and_the_metrics() {
	near "watts" "$(result scrape '/^node_hwmon_power_watt.*kwatt"/ { print $2 }')" 20 8
	holds "joules" "$(result scrape '/^node_hwmon_energy_joule_total.*kwatt"/ { print $2 }') > 100"
	holds "the cgroup's joules" "$(result scrape '/^kwatt_cgroup_energy_joules_total.cgroup="\/a\\"b"/ { print $2 }') > 5"
	says "node_textfile_scrape_error 0" cat "$results/scrape"
	says 'node_scrape_collector_success.collector="rapl". 1' cat "$results/scrape"
}
}

promtool_accepts_the_metrics() {
	says kwatt_cap_watts cat "$results/kwatt.prom"
	"$monitors/usr/bin/promtool" check metrics <"$results/kwatt.prom"
}

run_test sensors_shows_the_power
run_test perf_counts_joules
run_test powerstat_reads_the_alias
run_test the_alias_is_no_meter_and_gives_way_to_real_rapl
run_test collectd_logs_the_power
run_test node_exporter_serves_hwmon_and_the_metrics
run_test promtool_accepts_the_metrics
finish
