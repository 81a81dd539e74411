#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2016
# The counters that need no PMU, against /proc. It needs scripts/vm --devices.
# shellcheck source=selftests/kmod/lib.sh
. "$(dirname "$0")/lib.sh"

# /proc's running totals, in the units of a counter times a second. $peer is in another network namespace.
proc_totals() {
	awk -v cpus="$(nproc)" '
		FILENAME ~ /\/stat/ && $1 == "cpu" {
			print "cpu_user_pct", ($2 + $3) / cpus; print "cpu_system_pct", ($4 + $7) / cpus
			print "cpu_iowait_pct", $6 / cpus; print "cpu_softirq_pct", $8 / cpus
		}
		$1 == "intr" { print "interrupts", $2 }
		$1 == "pgmajfault" { print "major_faults", $2 }
		$1 == "pgpgin" { print "page_in", $2 }
		$1 == "pgpgout" { print "page_out", $2 }
		$1 == "pswpin" { print "swap_in", $2 }
		$1 == "pswpout" { print "swap_out", $2 }
		$1 == "nr_written" { print "writeback_bytes", $2 * 4096 }
		$3 == "vda" {
			print "disk_reads", $4; print "disk_reads_merged", $5; print "disk_sectors_read", $6
			print "disk_read_bytes", $6 * 512; print "disk_read_ms", $7
			print "disk_writes", $8; print "disk_writes_merged", $9; print "disk_sectors_written", $10
			print "disk_write_bytes", $10 * 512; print "disk_write_ms", $11
			print "disk_busy_ms", $13; print "disk_queue_ms", $14
		}
		$1 ~ /^eth[01]:/ { rb += $2; rp += $3; tb += $10; tp += $11 }
		END { print "net_rx_bytes", rb; print "net_rx_packets", rp; print "net_tx_bytes", tb; print "net_tx_packets", tp }
	' /proc/stat /proc/vmstat /proc/diskstats /proc/net/dev ${peer:+"/proc/$peer/net/dev"}
}

# The number of rows, once two windows have ended.
rows_later() {
	local rows

	rows=$(wc -l <all.csv)
	until [ "$(wc -l <all.csv)" -gt $((rows + 1)) ]; do usleep 50000; done
	echo $((rows + 2))
}

# recorded FUNCTION: keeps the windows in which it ran. Their ends fall between two readings of /proc each.
recorded() {
	local recorder first last

	kwatt record --meter none --os-counters --window 50 >all.csv 2>/dev/null &
	recorder=$!
	until [ -s all.csv ]; do sleep 1; done
	proc_totals >earliest
	first=$(rows_later)
	proc_totals >before
	("$1") >load.log 2>&1 || true
	proc_totals >after
	last=$(rows_later)
	proc_totals >latest
	kill $recorder
	wait $recorder
	sed -n "1p; $first,${last}p" all.csv >run.csv
}

integral() {
	over run.csv '{ if (time) sum += v("'"$1"'") * (v("time_s") - time); time = v("time_s") } END { printf "%.2f\n", sum }'
}

# growth COUNTER FROM TO
growth() {
	awk -v name="$1" '$1 == name { growth = $2 - growth } END { printf "%.2f\n", growth }' "$2" "$3"
}

# matches_proc LEAST COUNTER...
matches_proc() {
	local least="$1" got low high

	shift
	for counter in "$@"; do
		got=$(integral "$counter") low=$(growth "$counter" before after) high=$(growth "$counter" earliest latest)
		echo "$counter: $got against $low to $high"
		holds "the load's $counter" "$low >= $least"
		holds "$counter" "$got >= 0.98 * $low && $got <= 1.02 * $high"
	done
}

compute() {
	timeout 8 sh -c 'while :; do :; done' &
	timeout 8 dd if=/dev/zero of=/dev/null bs=1M &
	timeout 8 dd if=/dev/zero of=/dev/null bs=1M &
	spin 3 8000
	wait
}

cpu_time_matches_proc() {
	recorded compute
	matches_proc 50 cpu_user_pct cpu_system_pct
}

# Through a loop device, which must not count a second time, and then as swap.
use_disk() {
	losetup /dev/loop0 /dev/vda
	dd if=/dev/zero of=/dev/loop0 bs=4k count=4000 conv=fsync
	losetup -d /dev/loop0
	dd if=/dev/vda of=/dev/null bs=4k count=40 iflag=direct
	mkswap /dev/vda
	swapon /dev/vda
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir /sys/fs/cgroup/small
	echo 9M >/sys/fs/cgroup/small/memory.high
	sh -c 'echo $$ >/sys/fs/cgroup/small/cgroup.procs; exec dd if=/dev/urandom of=/dev/null bs=10M count=2'
	swapoff /dev/vda
}

disks_and_paging_match_proc() {
	recorded use_disk
	matches_proc 20 major_faults page_in page_out swap_in swap_out writeback_bytes disk_reads disk_writes \
		disk_reads_merged disk_writes_merged disk_read_bytes disk_write_bytes disk_sectors_read \
		disk_sectors_written disk_read_ms disk_write_ms disk_queue_ms
}

wait_for_disk() {
	dd if=/dev/vda of=/dev/null bs=4k count=120 iflag=direct
}

waiting_for_a_slow_disk_is_not_busy_time() {
	recorded wait_for_disk
	matches_proc 50 cpu_iowait_pct disk_busy_ms
	holds "busy time" "$(integral cpu_util_pct) < $(integral cpu_iowait_pct) / 2"
}

memory_levels_match_proc() {
	exec 3</dev/vda
	dd if=/dev/zero of=held bs=1M count=100 2>/dev/null
	dd if=/dev/zero of=/dev/vda bs=1M count=30 2>/dev/null
	kwatt record --meter none --os-counters --window 200 -o run.csv -- sh -c 'sleep 2; cp /proc/meminfo .' 2>/dev/null
	for pair in cached_bytes:Cached committed_bytes:Committed_AS dirty_bytes:Dirty; do
		near "${pair%:*}" "$(over run.csv '{ last = v("'"${pair%:*}"'") } END { print last }')" \
			"$(awk -v name="${pair#*:}:" '$1 == name { print $2 * 1024 }' meminfo)" 2
	done
}

send() {
	ping -w 1 -A -q -s 60000 127.0.0.1
	ping -w 8 -A -q -s 20000 10.0.0.2
}

# Over a VLAN, which must not count a second time, to a card in another namespace.
the_network_and_interrupts_match_proc() {
	unshare -n sleep 600 &
	peer=$!
	usleep 200000
	ip link set eth1 netns $peer
	bring_up='echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6; echo 1 >/proc/sys/net/ipv6/conf/$0/disable_ipv6
		ip link set lo up; ip link set $0 up; vconfig add $0 5; ip addr add $1/24 dev $0.5; ip link set $0.5 up'
	sh -c "$bring_up" eth0 10.0.0.1
	nsenter -t $peer -n sh -c "$bring_up" eth1 10.0.0.2
	recorded send
	kill $peer
	matches_proc 20 net_rx_bytes net_tx_bytes net_rx_packets net_tx_packets cpu_softirq_pct interrupts
}

replug() {
	for driver in virtio_net virtio_blk; do
		rmmod $driver
		usleep 400000
		modprobe $driver
		usleep 400000
	done
}

a_device_that_comes_or_goes_makes_no_spike() {
	recorded replug
	holds "bytes" "$(integral net_rx_bytes) + $(integral net_tx_bytes) + $(integral disk_read_bytes) < 100000"
}

pigas_disk_model_loads() {
	load "$top/examples/piga-opteron-disk.json"
	near "an idle disk" "$(fine window_power_uw)" 8622000 0.1
}

modprobe -a virtio_blk virtio_net loop 8021q
fresh none slots=0
run_test cpu_time_matches_proc
run_test disks_and_paging_match_proc
run_test waiting_for_a_slow_disk_is_not_busy_time
run_test memory_levels_match_proc
run_test the_network_and_interrupts_match_proc
run_test a_device_that_comes_or_goes_makes_no_spike
run_test pigas_disk_model_loads
finish
