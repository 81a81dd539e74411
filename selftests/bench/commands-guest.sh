#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# commands-guest.sh MODEL: under --icount, CPU time in microseconds is thousands of instructions.
# shellcheck source=selftests/kmod/lib.sh
. "$(dirname "$0")/../kmod/lib.sh"
cd /tmp || exit

time_all() {
	echo 1 >$FINE/attribution
	for file in "$FINE"/*_u[wj] "$FINE"/attribution "$FINE"/cpu1/* "$FINE"/hwmon/*/*1_* "$FINE"/hwmon/*/update_interval \
		/sys/class/powercap/kwatt:0/*_u[wjs]; do
		echo "$(echo "$file" | sed "s|$FINE/||; s|/hwmon[0-9]*||; s|/sys/class/||"),$(bench-load read "$file")"
	done
	for command in --version status 'top -b -n 1 -d 0.05' 'watch -d 0.01' 'run true' metrics 'cap 900 --force' 'cap off' dump \
		'verify --meter kwatt_rig -d 3' 'record -d 0.01' "load $1" unload; do
		# shellcheck disable=SC2086
		echo "kwatt ${command%% /*},$(bench-load command kwatt $command)"
	done
	echo "kwatt restore,$(bench-load command kwatt restore)"
}

load --default --save
kwatt dump >small.json
time_all /tmp/small.json >small
load "$1" --save
mount -o remount,favordynmods /sys/fs/cgroup
mkdir /sys/fs/cgroup/many
churn /sys/fs/cgroup/many 1000 keep
time_all "$1" >large
paste -d, small large | awk -F, '{ printf "  %-46s %9.1f %9.1f\n", $1, $2 / 1000, $4 / 1000 }'
