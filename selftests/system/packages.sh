#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The Debian packages in a clean guest with systemd: install, reboot, purge. DKMS builds under emulation, which is slow.
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=scripts/common.sh
. "$top/scripts/common.sh"
PATH=$PATH:/usr/sbin:/sbin

# Runs at each of the guest's boots, and notes what it sees.
write_job() {
	cat <<-'EOM'
	#!/bin/sh
	exec >/dev/ttyS1 2>&1
	set -x
	files() { find /etc /usr /var/lib /lib/ -xdev | grep -i kwatt | grep -v '^/var/lib/dpkg/info'; }
	if [ ! -e /root/installed ]; then
		dpkg -i /root/*.deb
		echo "RESULT built: $(dkms status)"
		echo "RESULT at once: $(cat /sys/devices/platform/kwatt/hwmon/*/power1_label)"
		kwatt load --default --idle-watts 42 --max-watts 43 --save
		kwatt cap 77 --force --save
		touch /root/installed
		systemctl reboot
	else
		echo "RESULT after a reboot: $(cat /sys/devices/platform/kwatt/hwmon/*/power1_input) $(kwatt cap | head -n 1)"
		dpkg --purge kwatt kwatt-dkms
		echo "RESULT left: [$(files; ls -d /sys/module/kwatt 2>/dev/null)]"
		systemctl poweroff
	fi
	EOM
}

make_disk() {
	local depends

	depends=$(dpkg-deb -f "$top"/build/deb/kwatt_*.deb Depends | tr , '\n' | awk '$1 != "kwatt-dkms" { print $1 }' | paste -sd,)
	mmdebstrap --quiet --variant=apt --include="systemd-sysv,udev,dkms,linux-image-amd64,linux-headers-amd64,$depends" bookworm root \
		"$(debian_mirror)" >/dev/null
	cp "$top"/build/deb/*.deb root/root
	write_job | install /dev/stdin root/root/job
	printf '%s\n' '[Unit]' After=multi-user.target '[Service]' ExecStart=/root/job >root/etc/systemd/system/job.service
	mkdir -p root/etc/systemd/system/graphical.target.wants
	ln -s ../job.service root/etc/systemd/system/graphical.target.wants
	mke2fs -q -t ext4 -d root disk 3G
}

the_packages_install_survive_a_reboot_and_purge() {
	"$top/scripts/deps" kernels amd64
	MAKEFLAGS='' make -s -C "$top" deb >/dev/null
	make_disk
	timeout 2400 qemu-system-x86_64 -accel tcg -M pc -cpu Nehalem,-cx16 -m 2048 -nodefaults -display none -nic none \
		-kernel root/boot/vmlinuz-* -initrd root/boot/initrd.img-* -append "root=/dev/vda rw quiet console=ttyS0 panic_on_warn=1" \
		-drive file=disk,format=raw,if=virtio,cache=unsafe -serial file:console -serial file:job.log
	grep ^RESULT job.log || true
	says "^RESULT built: kwatt.*: installed" cat job.log
	says "^RESULT at once: total \(uncalibrated\)" cat job.log
	says "^RESULT after a reboot: 4[23][0-9]{6} cap: +77 W" cat job.log
	says "^RESULT left: \[\]" cat job.log
}

run_test the_packages_install_survive_a_reboot_and_purge
finish
