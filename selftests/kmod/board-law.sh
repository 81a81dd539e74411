#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# board-law.sh DIRECTORY: after owned.sh, leaves there the model, and the true microwatts of one busy CPU
# of each core type at each frequency. The load has the mix of events that the model calls full load.
# shellcheck source=selftests/kmod/capping.sh
. "$(dirname "$0")/capping.sh"

cp $MODEL "$1/model.json"
kwatt unload >/dev/null
ln -s /usr/bin/spin /tmp/load

# per_kcycle FEATURE TYPE: in the busiest rows of training. The little cores are the first CPUs but
# the second domain, and the rig halves their rates.
per_kcycle() {
	tr -d ' \n' <$MODEL | awk -v name="$1" -v type="$2" '
		function busiest(name,  rest, all) { rest = substr($0, index($0, "\"name\":\"" name "\"")); split(substr(rest, index(rest, "busiest") + 10), all, ","); return all[2 - type] }
		{ printf "%.0f", (type ? 1000 : 2000) * busiest(name) / busiest("cycles") }'
}

for mhz in 600 1000 1400 1800; do
	pin_khz ${mhz}000
	spin 2 20
	idle=$(true_watts)
	for type in 0 1; do
		set_rates per_kcycle "1000,$(per_kcycle instructions $type),0,$(per_kcycle memory_reads $type)"
		/tmp/load $((2 * type)) 2600 &
		/tmp/load $((2 * type + 1)) 2600 &
		echo "$type $mhz $(calc "int(($(true_watts) - $idle) * 1e6 / 2)")"
		wait
	done
done >"$1/law"
