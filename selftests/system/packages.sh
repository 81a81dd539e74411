#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The Debian packages in a clean guest with systemd: install, learn on the rig's laptop, reboot, purge.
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
	case $(cat /proc/cmdline) in
	*phase=install*)
		dpkg -i /root/kwatt_*.deb
		echo "RESULT built: $(dkms status)"
		echo "RESULT at once: $(cat /sys/devices/platform/kwatt/hwmon/*/power1_label)"
		;;
	*phase=learn*)
		set +x
		. /root/working.sh
		error_after 600
		echo "RESULT after ten minutes: $error_pct"
		error_after 1200
		echo "RESULT after thirty: $error_pct"
		echo 115 >/sys/module/kwatt_rig/parameters/drift_pct
		error_after 600
		echo "RESULT ten after a drift: $error_pct"
		echo "RESULT memory: $(grep VmHWM "/proc/$(systemctl show -P MainPID kwatt-learn)/status"), disk: $(du -sk /var/lib/kwatt)"
		kwatt status | sed 's/^/RESULT status: /'
		;;
	*phase=save*)
		echo "RESULT at the next boot: $(kwatt status | grep ^model), $(wc -l </var/lib/kwatt/learned.csv) rows"
		kwatt load --default --idle-watts 42 --max-watts 43 --save
		kwatt cap 77 --force --save
		;;
	*)
		echo "RESULT after a reboot: $(cat /sys/devices/platform/kwatt/hwmon/*/power1_input) $(kwatt cap | head -n 1)"
		dpkg --purge kwatt kwatt-dkms
		echo "RESULT left: [$(files; ls -d /sys/module/kwatt 2>/dev/null)]"
	esac
	systemctl reboot
	EOM
}

# Makes the guest the rig's laptop before kwatt starts. scripts/guest-init says why the CPUs start late.
write_hardware() {
	cat <<-EOM
	#!/bin/sh
	grep -q maxcpus /proc/cmdline || exit 0
	spin 0 600000 &
	for online in /sys/devices/system/cpu/cpu[1-9]/online; do echo 1 >\$online; done
	kill \$!
	insmod /root/rig/kwatt_rig.ko machine=laptop $(sed -n 's/^MIXES=//p' "$top/selftests/kmod/lib.sh")
	EOM
}

make_disk() {
	local depends

	depends=$(dpkg-deb -f "$top"/build/deb/kwatt_*.deb Depends | tr , '\n' | awk '$1 != "kwatt-dkms" { print $1 }' | paste -sd,)
	# The modules are compiled here, since under emulation that takes half an hour. Nothing loads them here.
	# shellcheck disable=SC2016
	mmdebstrap --variant=apt --include="systemd-sysv,udev,dkms,linux-image-amd64,linux-headers-amd64,$depends" \
		--customize-hook="copy-in $(echo "$top"/build/deb/*.deb) $top/selftests/rig /root" \
		--customize-hook='chroot "$1" sh -c "dpkg -i /root/kwatt-dkms_*.deb && make -s -C /lib/modules/*/build M=/root/rig modules"' \
		bookworm root "$(debian_mirror)" >build.log 2>&1 || fail "$(tail build.log)"
	cp "$top/selftests/kmod/working.sh" root/root
	cp "$top"/build/guest/{spin,fake-stress} root/usr/local/bin
	write_hardware | install /dev/stdin root/root/hardware
	printf '%s\n' '[Unit]' Before=kwatt.service '[Service]' Type=oneshot ExecStart=/root/hardware >root/etc/systemd/system/hardware.service
	write_job | install /dev/stdin root/root/job
	printf '%s\n' '[Unit]' After=multi-user.target '[Service]' ExecStart=/root/job >root/etc/systemd/system/job.service
	mkdir -p root/etc/systemd/system/graphical.target.wants
	ln -s ../job.service root/etc/systemd/system/graphical.target.wants
	ln -s ../hardware.service root/etc/systemd/system/multi-user.target.wants
	mke2fs -q -t ext4 -d root disk 3G
}

# boot PHASE [laptop]
boot() {
	local machine=() append="phase=$1"

	[ $# = 1 ] || machine=(-smp "8,threads=2" -icount "shift=4,sleep=off" -rtc clock=vm) append+=" maxcpus=1 tsc=reliable no_timer_check"
	timeout 3000 qemu-system-x86_64 -accel tcg,thread=single -M pc -cpu Nehalem,-cx16 -m 2048 -nodefaults -display none -nic none -no-reboot \
		-kernel root/boot/vmlinuz-* -initrd root/boot/initrd.img-* -append "root=/dev/vda rw quiet console=ttyS0 panic_on_warn=1 $append" \
		"${machine[@]}" -drive file=disk,format=raw,if=virtio,cache=unsafe -serial file:console -serial "file:$1.log"
	tr -d '\r' <"$1.log" | grep ^RESULT | tee -a job.log
}

error_pct() {
	sed -n "s/^RESULT $1: //p" job.log
}

the_packages_install_learn_survive_a_reboot_and_purge() {
	"$top/scripts/deps" kernels amd64
	MAKEFLAGS='' make -s -C "$top" deb >/dev/null
	make_disk
	boot install
	boot learn laptop
	boot save laptop
	boot purge laptop
	says "^RESULT built: kwatt.*: installed" cat job.log
	says "^RESULT at once: total \(uncalibrated\)" cat job.log
	holds "the errors" "$(error_pct 'after ten minutes') < 5 && $(error_pct 'after thirty') < 3 && $(error_pct 'ten after a drift') < 3"
	says "^RESULT at the next boot: model: +learned.*, [0-9]{4,} rows" cat job.log
	says "^RESULT after a reboot: 4[23][0-9]{6} cap: +77 W" cat job.log
	says "^RESULT left: \[\]" cat job.log
}

run_test the_packages_install_learn_survive_a_reboot_and_purge
finish
