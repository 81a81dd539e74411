#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# A real Prometheus with the shipped rules, scraping three guests of two kinds over loopback. Each runs a container.
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

monitors=$("$top/scripts/fetch" monitors)
work=$(mktemp -d)
trap 'touch "$work"/stop-{a,b,c}; kill $prometheus; wait; rm -rf "$work"' EXIT
# Four ports in a row that nothing here uses.
while port=$((20000 + RANDOM % 10000)) && grep -qE ":($(printf '%04X|' $port $((port + 1)) $((port + 2)))$(printf %04X $((port + 3)))) " /proc/net/tcp; do :; done

ID=4f2c0123456789abcdef0123456789abcdef0123456789abcdef0123456789ab
(cd "$work" && crun spec)
jq '.process.args = ["/bin/busybox", "sha512sum", "/bin/busybox"] | .process.terminal = false | .root.path = "/tmp/rootfs" |
	del(.linux.resources, .mounts[2:])' "$work/config.json" >"$work/container.json"

# start_node NAME PORT WATTS VM-OPTION...
start_node() {
	[ "$1" = c ] && quality='"band_pct": 20' || quality='"held_out_error_pct": {"unseen": 2}'
	linear_model "$3" cpu_util_pct 1e-5 | sed "s/\"window_ms\"/$quality, &/" >"$work/$1.json"
	"$top/scripts/vm" --forward "$2" --share "$work" --with "$monitors/usr/bin/prometheus-node-exporter" --with crun "${@:4}" -- "
		modprobe virtio_net && ip addr add 10.0.2.15/24 dev eth0 && ip link set eth0 up
		kwatt load $work/$1.json >/dev/null && kwatt metrics >/dev/null
		mkdir -p /tmp/rootfs/bin /tmp/rootfs/dev /run && cp /bin/busybox /tmp/rootfs/bin && cp $work/container.json /tmp/config.json
		crun run --no-pivot --bundle /tmp $ID >$work/container-$1.out && sleep 1
		kwatt metrics -o /tmp/kwatt.prom
		prometheus-node-exporter --collector.disable-defaults --collector.hwmon --collector.textfile \
			--collector.textfile.directory /tmp 2>/dev/null &
		until [ -e $work/stop-$1 ]; do sleep 1; done" &
}

start_node a $((port + 1)) 60 --cpus 1
start_node b $((port + 2)) 70 --cpus 1
start_node c $((port + 3)) 7 --cpus 2 --kernel 6.12
# The fourth target is the third again, standing in for a VM on the first.
echo 'groups: [{name: grid, rules: [{record: kwatt_grid_grams_per_kwh, expr: "400", labels: {cluster: x}}]}]' >"$work/grid.yml"
cat >"$work/prometheus.yml" <<EOM
global: {scrape_interval: 4s, scrape_timeout: 4s, evaluation_interval: 1s}
rule_files: ["$top/fleet/rules.yml", grid.yml]
scrape_configs:
  - job_name: kwatt
    static_configs:
      - {targets: ["127.0.0.1:$((port + 1))"], labels: {cluster: x, rack: r1, node: a}}
      - {targets: ["127.0.0.1:$((port + 2))"], labels: {cluster: x, rack: r1, node: b}}
      - {targets: ["127.0.0.1:$((port + 3))"], labels: {cluster: x, rack: r2, node: c}}
      - {targets: ["127.0.0.1:$((port + 3))"], labels: {cluster: x, rack: r1, node: vm, host: a}}
EOM
"$monitors/usr/bin/prometheus" --config.file "$work/prometheus.yml" --storage.tsdb.path "$work/data" \
	--web.listen-address "127.0.0.1:$port" 2>"$work/prometheus.log" &
prometheus=$!

# query EXPRESSION [JQ]
query() {
	"$monitors/usr/bin/promtool" query instant -o json "http://127.0.0.1:$port" "$1" | jq -r ".[] | ${2-.value[1]}" | sort | xargs
}

# becomes WANTED EXPRESSION [JQ]
becomes() {
	for _ in $(seq 150); do
		[ "$(query "${@:2}" 2>/dev/null)" != "$1" ] || return 0
		sleep 1
	done
	equal "$2" "$(query "${@:2}")" "$1"
}

the_total_is_the_sum_of_the_nodes() {
	becomes "60 7 7 70" node:kwatt_power:watts
	becomes 137 cluster:kwatt_power:watts
	becomes "130 7" rack:kwatt_power:watts
	becomes 400 'round(100 * cluster:kwatt_error:watts)'
	becomes 55 'round(cluster:kwatt_co2e:grams_per_hour)'
}

a_container_appears_by_its_id() {
	becomes "a b c vm" "sum by (node) (kwatt_ended_energy_joules_total{container_id=\"$ID\"}) > 0" .metric.node
}

a_failed_check_and_drift_raise_alerts() {
	cat >test.yml <<-EOM
	rule_files: ["$top/fleet/rules.yml"]
	tests:
	  - input_series:
	      - {series: 'kwatt_verify_passed{job="kwatt", node="a"}', values: 0x70}
	      - {series: 'kwatt_verify_passed{job="kwatt", node="b"}', values: 1x70}
	      - {series: 'kwatt_live_error_ratio{job="kwatt", node="b"}', values: 0.2x70}
	      - {series: 'kwatt_meter_seen_time_seconds{job="kwatt", node="b"}', values: 0+60x70}
	    interval: 1m
	    promql_expr_test:
	      - expr: group by (alertname, node) (ALERTS{alertstate="firing"})
	        eval_time: 65m
	        exp_samples:
	          - {labels: '{alertname="KwattVerifyFailed", node="a"}', value: 1}
	          - {labels: '{alertname="KwattDrifting", node="b"}', value: 1}
	EOM
	"$monitors/usr/bin/promtool" test rules test.yml
}

each_query_of_the_dashboard_is_valid() {
	# shellcheck disable=SC2016
	jq -r '.panels[].targets[].expr | gsub("\\$cluster"; "x")' "$top/fleet/dashboard.json" >queries
	while read -r expression; do
		"$monitors/usr/bin/promtool" query instant "http://127.0.0.1:$port" "$expression" >>answers
	done <queries
	says "=> 137 " cat answers
}

a_node_that_stops_is_named_and_not_counted_as_zero() {
	touch "$work/stop-b"
	becomes b 'ALERTS{alertname="KwattNodeMissing"}' .metric.node
	becomes "" cluster:kwatt_power:watts
	becomes r2 rack:kwatt_power:watts .metric.rack
	becomes 67 cluster:kwatt_partial_power:watts
}

run_test the_total_is_the_sum_of_the_nodes
run_test a_container_appears_by_its_id
run_test a_failed_check_and_drift_raise_alerts
run_test each_query_of_the_dashboard_is_valid
run_test a_node_that_stops_is_named_and_not_counted_as_zero
finish
