#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The rig's board is calibrated in a guest, and its model goes into a device tree.
# It gets the default sweep, since a shortened one has twice the error, which is as much as the overlay is allowed.
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

share=$(mktemp -d)
trap 'rm -rf "$share"' EXIT

it_passes_in_the_guest() {
	"$top/scripts/vm" --bare --machine board --icount=4 --timeout 1500 --share "$share" -- \
		"selftests/kmod/owned.sh board full && selftests/kmod/board-law.sh $share" >log || fail "$(cat log)"
	cat log
	! grep -q '^not ok' log
}

# The rig's voltages. Its core types have the same frequencies, which a real board's do not.
board_source() {
	echo '/dts-v1/; / { cpus {'
	for cpu in 0 1 2 3; do
		echo "cpu$cpu { operating-points-v2 = <&table$((cpu / 2))>; };"
	done
	echo '};'
	for table in 0 1; do
		echo "table$table: table$table {"
		for mhz in 600 1000 1400 1800; do
			echo "opp$mhz { opp-hz = /bits/ 64 <${mhz}000000>; opp-microvolt = <$((800000 + 250 * mhz))>; };"
		done
		echo '};'
	done
	echo '};'
}

# unpack BLOB NODE: a tree as the kernel shows it, under ./tree.
unpack() {
	mkdir -p "tree$2"
	for property in $(fdtget -p "$1" "$2"); do
		fdtget -t bu "$1" "$2" "$property" | perl -ane 'print pack "C*", @F' >"tree$2/$property"
	done
	for child in $(fdtget -l "$1" "$2"); do
		unpack "$1" "$2$child/"
	done
}

the_overlay_applies_and_has_the_laws_figures() {
	board_source | dtc -q -@ -o board.dtb
	unpack board.dtb /
	kwatt show "$share/model.json" --devicetree --tree tree >overlay.dts
	dtc -@ -o overlay.dtbo overlay.dts
	fdtoverlay -i board.dtb -o both.dtb overlay.dtbo
	equal "operating points" "$(wc -l <"$share/law")" 8
	while read -r table mhz uw; do
		echo "table $table at $mhz MHz: $(fdtget both.dtb "/table$table/opp$mhz" opp-microwatt) uW, and truly $uw"
	done <"$share/law" | tee figures
	while read -r _ table _ mhz _ got _ _ _ uw; do
		near "table $table at $mhz MHz" "$got" "$uw" 5
	done <figures
	for table in 0 1; do
		near "the coefficient" "$(fdtget both.dtb /cpus/cpu$((2 * table)) dynamic-power-coefficient)" \
			"$(awk -v t=$table '$1 == t { sum += log($3 / $2 / (0.8 + $2 / 4000) ^ 2) } END { print exp(sum / 4) }' "$share/law")" 5
	done
}

run_test it_passes_in_the_guest
run_test the_overlay_applies_and_has_the_laws_figures
finish
