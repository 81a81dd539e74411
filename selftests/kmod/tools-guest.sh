#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# tools-guest.sh RESULTS MONITORS: runs the tools for selftests/system/tools.sh.
# shellcheck source=selftests/kmod/lib.sh
. "$(dirname "$0")/lib.sh"
monitors=$2
ALIAS=/sys/module/kwatt/parameters/rapl_alias
cd "$1" || exit

load model.json --window 1000
perf stat -a -e kwatt/energy/ -o perf-idle sleep 30
echo -1 >/proc/sys/kernel/perf_event_paranoid
as-user none perf stat -a -e kwatt/energy/ true >perf-user 2>&1
kwatt metrics >/dev/null
mkdir '/sys/fs/cgroup/a"b'
spin 1 600000 &
echo $! >'/sys/fs/cgroup/a"b/cgroup.procs'
sleep 3

sensors 'kwatt-*' >sensors.out
perf stat -a -e kwatt/energy/ -o perf-busy sleep 12
perf stat -a -e kwatt/energy/ -I 100 -o perf-steps sleep 1
perf stat -a -e kwatt/energy/ -o perf-unloaded sh -c 'sleep 3; kwatt unload'
load model.json --window 1000

powerstat -R 1 60 >powerstat-before 2>&1
echo 1 >$RIG/rapl
{ echo 1 >$ALIAS; } 2>alias-beside-rapl
echo 0 >$RIG/rapl
echo 1 >$ALIAS
powerstat -R -d 0 1 60 >powerstat.out 2>&1
for meter in /sys/class/powercap/intel-rapl:0/energy_uj rapl; do
	kwatt record -d 1 --meter $meter
done >alias-as-meter 2>&1

cat >collectd.conf <<EOM
Hostname guest
FQDNLookup false
BaseDir "/tmp"
PluginDir "$monitors/usr/lib/collectd"
TypesDB "$monitors/usr/share/collectd/types.db"
Interval 1
LoadPlugin sensors
LoadPlugin csv
<Plugin csv>
	DataDir "/tmp/collectd"
</Plugin>
EOM
timeout 4 "$monitors/usr/sbin/collectd" -f -C "$PWD/collectd.conf" >collectd.log 2>&1
cat /tmp/collectd/guest/sensors-kwatt-*/power-power1-* >collectd

kwatt cap 90 --force >/dev/null
kwatt metrics -o kwatt.prom
ip link set lo up
"$monitors/usr/bin/prometheus-node-exporter" --web.listen-address 127.0.0.1:9100 --collector.disable-defaults \
	--collector.hwmon --collector.rapl --collector.textfile --collector.textfile.directory "$PWD" 2>exporter.log &
for _ in $(seq 60); do
	sleep 1
	! wget -q -O scrape http://127.0.0.1:9100/metrics 2>/dev/null || break
done
# The first saw the exporter's own start.
sleep 4
wget -q -O scrape http://127.0.0.1:9100/metrics
