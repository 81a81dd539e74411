#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2016
# Energy for each cgroup.
# shellcheck source=selftests/kmod/lib.sh
. "$(dirname "$0")/lib.sh"

CGROUPS=/sys/fs/cgroup
# At 1.8 GHz and the model below, alpha draws 4.32 + 0.18 W and beta 0.72 + 2.7 W.
ALPHA_WATTS=4.5
BETA_WATTS=3.42

start() {
	echo 0 >$FINE/attribution
	load_linear 5 instructions 1e-9 llc_misses 1e-7
	echo 1 >$FINE/attribution
}

# joules PATH
joules() {
	kwatt metrics | awk -v line="kwatt_cgroup_energy_joules_total{cgroup=\"$1\"}" '$1 == line { joules = $2 } END { print joules + 0 }'
}

lines_add_up() {
	kwatt metrics | awk '/^kwatt_(cgroup|shared|other)_energy/ { sum += $NF } /^kwatt_attributed/ { print "total", $2 >"total" }
		END { printf "%.6f\n", sum }' >lines
	near "the lines" "$(cat lines)" "$(cut -d' ' -f2 total)" 0.001
}

it_is_off_until_asked_for_and_privileged() {
	load_linear 5 instructions 1e-9
	equal "at first" "$(fine attribution)" 0
	as-user none kwatt metrics >out
	as-user perfmon kwatt metrics >>out
	kwatt top -b -n 1 -d 0.1 >/dev/null
	as-user perfmon kwatt metrics >>out
	! grep cgroup out || fail "it is on"
	says "no CPUs or cgroups: this needs root" as-user none kwatt top -b -n 1 -d 0.1
	says kwatt_shared_energy kwatt metrics
	says kwatt_shared_energy as-user perfmon kwatt metrics
	as-user none kwatt metrics >out
	! grep cgroup out || fail "anyone can read it"
}

neighbours_get_their_own_energy() {
	start
	# The accounts open partway through a window.
	before_uj=$(energy_at_boundary)
	kwatt metrics | awk '/^kwatt_attributed/ { print $2 }' >first
	read -r started_uj <$FINE/energy_uj
	neighbours 2000 "$1" >ran
	[ "$1" = 0 ] && most_pct=0.4 || most_pct=1.3
	sleep 1
	echo "alpha $(joules /alpha) J and beta $(joules /beta) J, for $(xargs <ran) s"
	near alpha "$(joules /alpha)" "$ALPHA_WATTS * $(sed -n 's/alpha //p' ran)" "$most_pct"
	near beta "$(joules /beta)" "$BETA_WATTS * $(sed -n 's/beta //p' ran)" "$most_pct"
	read -r ending_uj <$FINE/energy_uj
	lines_add_up
	total_uj=$(calc "1e6 * ($(cut -d' ' -f2 total) - $(cat first))")
	holds "the total" "$total_uj >= 0.999 * ($ending_uj - $started_uj) && $total_uj <= 1.001 * ($(fine energy_uj) - $before_uj)"
}

tasks_between_ticks_count_and_a_removed_cgroups_energy_stays() {
	start
	mkdir -p $CGROUPS/parent/child
	sh -c "echo \$\$ >$CGROUPS/parent/child/cgroup.procs; exec spin 1 2000 1500"
	sleep 1
	own=$(joules /parent/child)
	near "250 bursts of 1.5 ms" "$own" "2.52e-6 * $(sed -n 's/usage_usec //p' $CGROUPS/parent/child/cpu.stat)" 5
	rmdir $CGROUPS/parent/child
	equal "the child, and its parent" "$(joules /parent/child) $(joules /parent)" "0 $own"
	lines_add_up
}

# Takes a feature and its coefficient for 1 W a CPU. Waking costs the idle task about as much as these bursts take.
work_in_the_idle_task_is_no_cgroups() {
	start
	load_linear 5 "$@"
	mkdir -p $CGROUPS/brief
	spin 1 6000 1 &
	usleep 200000
	echo $! >$CGROUPS/brief/cgroup.procs
	read -r before_cycles <"$RIG/task_cycles"
	sleep 5
	echo $! >$CGROUPS/cgroup.procs
	read -r cycles <"$RIG/task_cycles"
	wait
	near "joules" "$(joules /brief)" "($cycles - $before_cycles) / 1.8e9" 15
	lines_add_up
}

dying_cgroups() {
	sleep 2
	awk '$1 == "nr_dying_descendants" { print $2 }' $CGROUPS/cgroup.stat
}

ten_thousand_cgroups_leak_nothing() {
	start
	mkdir $CGROUPS/churn
	before=$(dying_cgroups)
	churn $CGROUPS/churn 10000
	sleep 1
	holds "their energy" "$(joules /churn) > 0.1"
	holds "lines" "$(kwatt metrics | grep -c '^kwatt_cgroup_energy') < 10"
	equal "lines of ended cgroups" "$(kwatt metrics | grep -c '^kwatt_ended')" 256
	holds "cgroups that cannot be freed" "$(dying_cgroups) <= $before"
	lines_add_up
}

what_does_not_fit_goes_to_other() {
	start
	mkdir $CGROUPS/many
	churn $CGROUPS/many 4300 keep
	sleep 1
	kwatt metrics >out
	equal "lines" "$(grep -c '^kwatt_cgroup_energy' out)" 4096
	holds "other" "$(awk '/^kwatt_other_energy/ { print $2 }' out) > 0"
	lines_add_up
	find $CGROUPS/many -depth -type d -exec rmdir {} +
}

# The kernel itself refuses a newline.
a_hostile_name_stays_text() {
	start
	name=$(printf 'a"b\\c\033[31m\r\t\377\302\233%%')
	! mkdir "$CGROUPS/a
b" 2>/dev/null || fail "this kernel takes a newline"
	mkdir "$CGROUPS/$name"
	sh -c 'echo $$ >"$0/cgroup.procs"; exec spin 1 1500' "$CGROUPS/$name" &
	kwatt top -b -n 2 -d 0.2 >plain
	kwatt top --json -n 2 -d 0.2 >json
	kwatt metrics >exported
	wait
	says '/a"b\\c%1B\[31m%0D%09%FF%C2%9B%25$' cat plain
	says '"/a\\"b\\\\c%1B\[31m%0D%09%FF%C2%9B%25"' cat json
	says '"/a\\"b\\\\c%1B\[31m%0D%09%FF%C2%9B%25"' cat exported
	equal "control codes" "$(cat plain json exported | tr -d '\n -~' | wc -c)" 0
}

top_names_units_and_containers() {
	start
	id=0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
	cpu=0
	for path in system.slice/nginx.service system.slice/docker-$id.scope \
		kubepods.slice/kubepods-besteffort-pod1a2b3c4d_5e6f.slice/cri-containerd-$id.scope; do
		mkdir -p "$CGROUPS/$path"
		cpu=$((cpu + 1))
		sh -c 'echo $$ >"$0/cgroup.procs"; exec spin $1 1500' "$CGROUPS/$path" $cpu &
	done
	kwatt top -b -n 2 -d 0.4 | tail -n 14 >out
	wait
	for expected in '^12\.[0-9]+ W by' 'cap: off' 'cpu2 +1800 MHz +2\.5' '5\.0.*idle and shared' ' 2\.5.*%  nginx.service$' \
		'%  docker 0123456789ab$' '%  pod 1a2b3c4d, container 0123456789ab$'; do
		says "$expected" cat out
	done
}

the_metrics_name_owners_and_share_out_idle_power() {
	start
	id=0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
	cpu=0
	for path in 'machine.slice/machine-qemu\x2d3\x2dweb\x2d1.scope/libvirt/vcpu0' \
		kubepods.slice/kubepods-pod1a2b3c4d_5e6f_4a4a_8b8b_0123456789ab.slice/cri-containerd-$id.scope; do
		mkdir -p "$CGROUPS/$path"
		cpu=$((cpu + 1))
		sh -c 'echo $$ >"$0/cgroup.procs"; exec spin $1 2000' "$CGROUPS/$path" $cpu &
	done
	wait
	kwatt metrics >out
	says '^kwatt_cgroup_energy.*vcpu0",unit="machine-qemu.*scope",vm="web-1"\} [45]' cat out
	says "^kwatt_cgroup_energy.*,container_id=\"$id\",pod_uid=\"1a2b3c4d-5e6f-4a4a-8b8b-0123456789ab\"\} [45]" cat out
	near "half of 5 W for 2 s" "$(awk '/^kwatt_cgroup_idle.*vcpu0/ { print $2 }' out)" 5 8
}

a_job_between_two_scrapes_keeps_its_name() {
	start
	for _ in 1 2; do
		mkdir -p $CGROUPS/cron/backup.service
		sh -c "echo \$\$ >$CGROUPS/cron/backup.service/cgroup.procs; exec spin 1 $1"
		rmdir $CGROUPS/cron/backup.service
	done
	sleep 1
	near "both runs" "$(kwatt metrics | awk '/^kwatt_ended.*unit="backup.service"/ { print $2 }')" "2 * 2.52 * ($1 + 3) / 1000" 8
	lines_add_up
}

fresh notify tasks=alpha:2400:5:1,beta:400:60:15,spin:0:0:0
pin_khz 1800000
echo -1 >/proc/sys/kernel/sched_rt_runtime_us
mkdir $CGROUPS/alpha $CGROUPS/beta
# Or each move between cgroups waits for RCU.
mount -o remount,favordynmods $CGROUPS
run_test it_is_off_until_asked_for_and_privileged
run_test neighbours_get_their_own_energy 0
run_test neighbours_get_their_own_energy 200
run_test tasks_between_ticks_count_and_a_removed_cgroups_energy_stays
run_test work_in_the_idle_task_is_no_cgroups cycles 5.556e-10
run_test work_in_the_idle_task_is_no_cgroups cpu_util_pct 0.04
run_test a_hostile_name_stays_text
run_test top_names_units_and_containers
run_test the_metrics_name_owners_and_share_out_idle_power
run_test a_job_between_two_scrapes_keeps_its_name 40
run_test ten_thousand_cgroups_leak_nothing
run_test what_does_not_fit_goes_to_other
finish
