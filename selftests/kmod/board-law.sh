#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# board-law.sh DIRECTORY: after owned.sh, leaves there the model, and the true microwatts of one busy CPU
# of each core type at each frequency. The load is the sweep's busiest.
# shellcheck source=selftests/kmod/capping.sh
. "$(dirname "$0")/capping.sh"

cp $MODEL "$1/model.json"
kwatt unload >/dev/null
ln -s /usr/bin/spin /tmp/stress-ng-cpu
for mhz in 600 1000 1400 1800; do
	pin_khz ${mhz}000
	spin 2 20
	idle=$(true_watts)
	for type in 0 1; do
		/tmp/stress-ng-cpu $((2 * type)) 2600 &
		/tmp/stress-ng-cpu $((2 * type + 1)) 2600 &
		echo "$type $mhz $(calc "int(($(true_watts) - $idle) * 1e6 / 2)")"
		wait
	done
done >"$1/law"
