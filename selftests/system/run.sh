#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# make run, both ways. The native way runs inside a guest, on this machine's files.
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

in_a_guest_the_estimate_follows_the_meter() {
	make -s -C "$top" run VM=1 >out 2>&1 || fail "$(cat out)"
	says "Ran in a guest" cat out
	error_pct=$(awk '$1 ~ /^[0-9.]+$/ && $4 ~ /[0-9]/ { sum += $4 < 0 ? -$4 : $4; n++ } END { print (n > 10 ? sum / n : 100) }' out)
	echo "mean error against the simulated meter: $error_pct%"
	holds "error" "$error_pct < 10"
}

# The copy is built out here, since compiling under emulation takes minutes.
natively_it_loads_the_default_model() {
	kernel=$("$top/scripts/fetch" kernel 6.1 "$(dpkg --print-architecture)")
	mkdir copy
	(cd "$top" && cp -a --parents Kbuild Makefile VERSION include kmod user scripts build/obj/user build/{libkwatt.a,kwatt} "$OLDPWD/copy")
	make -s -C copy user
	make -s -j2 -C copy module KDIR="$kernel/build" CONFIG_DEBUG_INFO_BTF_MODULES= >/dev/null
	cat >native.sh <<-EOM
		set -e
		for place in proc sys dev; do mount --bind /\$place /host/\$place; done
		mount -t tmpfs tmpfs /host/mnt
		mount --bind $PWD /host$PWD
		# The headers appear in /lib/modules, as if they were installed.
		mkdir /host/mnt/upper /host/mnt/work
		modprobe overlay
		mount -t overlay -o lowerdir=/host/usr/lib,upperdir=/host/mnt/upper,workdir=/host/mnt/work overlay /host/usr/lib
		mkdir -p /host/usr/lib/modules/\$(uname -r)
		ln -s $kernel/build /host/usr/lib/modules/\$(uname -r)/build
		unset LD_LIBRARY_PATH
		chroot /host env PATH="$PATH" KWATT_CACHE=/mnt TMPDIR=/mnt CONFIG_DEBUG_INFO_BTF_MODULES= make -e -s -C $PWD/copy run
		cat /sys/devices/platform/kwatt/hwmon/*/power1_label
	EOM
	"$top/scripts/vm" --bare --cpus 2 --host-root --share "$PWD" -- sh "$PWD/native.sh" >out 2>&1 || fail "$(cat out)"
	says "Ran on this machine" cat out
	says "^total \(uncalibrated\)" cat out
	holds "lines of watts" "$(grep -cE '^ +[0-9.]+ +[0-9.]+ ' out) >= 5"
}

the_guest_returns_output_and_status() {
	status=0
	"$top/scripts/vm" --cpus 1 -- sh -c 'echo "it'\''s out"; echo err >&2; exit 7' >out 2>err || status=$?
	equal "results" "$status $(cat out) $(tail -n 1 err)" "7 it's out err"
}

run_test in_a_guest_the_estimate_follows_the_meter
run_test natively_it_loads_the_default_model
run_test the_guest_returns_output_and_status
finish
