#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2016
# Energy by process, and by function through perf. At 1.8 GHz a CPU takes 4.5 W as alpha, 3.42 W as beta, and 2.52 W as anything else.
# shellcheck source=selftests/kmod/lib.sh
. "$(dirname "$0")/lib.sh"

CGROUPS=/sys/fs/cgroup

# watch_by GROUPING SECONDS: one frame in the background, for the commands that follow.
watch_by() {
	kwatt top --by "$1" --json -n1 -d"$2" >frame &
	viewer=$!
	usleep 300000
}

# joules PATTERN: of the frame's lines that match.
joules() {
	tr '{' '\n' <frame | awk -v pattern="$1" '/"seconds"/ { split($0, a, /"seconds": /); s = a[2] + 0 }
		$0 ~ pattern { split($0, a, /"watts": /); sum += a[2] } END { print sum * s }'
}

cpu_seconds() {
	awk '{ print $1 / 1e9 }' "/proc/$1/schedstat"
}

two_processes_in_one_cgroup_get_their_own() {
	watch_by process 5
	/tmp/alpha 1 9000 &
	alpha=$!
	/tmp/beta "$1" 9000 &
	# Long enough that starting the two, which has other rates, is a small part.
	sleep 4
	kill -STOP $alpha $!
	wait $viewer
	echo "alpha $(joules '"alpha"') J in $(cpu_seconds $alpha) s, and beta $(joules '"beta"') J in $(cpu_seconds $!) s"
	near alpha "$(joules "\"pid\": $alpha, \"name\": \"alpha\"")" "4.5 * $(cpu_seconds $alpha)" 1
	near beta "$(joules '"beta"')" "3.42 * $(cpu_seconds $!)" 1
	kill -KILL $alpha $!
}

a_build_of_short_processes_adds_up() {
	mkdir $CGROUPS/build
	printf '#!/bin/sh\necho $$ >%s; for _ in $(seq 1000); do /tmp/cc $1 1; done\n' $CGROUPS/build/cgroup.procs >builder
	chmod +x builder
	watch_by command 20
	read -r before_cycles <$RIG/task_cycles
	./builder 1 &
	./builder 2
	wait $!
	kill -0 $viewer || fail "the frame ended before the build"
	wait $viewer
	echo "cc $(joules '"name": "cc"') J, all of it $(joules '"name": "(cc|builder|seq)"') J, its cgroup $(joules '"path": "/build"') J"
	near "its commands" "$(joules '"name": "(cc|builder|seq)"')" "$(joules '"path": "/build"')" 0.5
	holds "the short ones" "$(joules '"name": "cc"') > 2000 * 0.001 * 2.52"
	near "its cgroup" "$(joules '"path": "/build"')" "2.52 * ($(cat $RIG/task_cycles) - $before_cycles) / 1.8e9" 2
}

a_reused_pid_an_exec_and_threads_are_told_apart() {
	watch_by process 4
	for ms in 100 300; do
		echo 19999 >/proc/sys/kernel/ns_last_pid
		spin 1 $ms
	done
	echo 20999 >/proc/sys/kernel/ns_last_pid
	sh -c 'i=0; while [ $i -lt 3000 ]; do i=$((i + 1)); done; exec /tmp/cc 1 800'
	mkdir $CGROUPS/threads
	sh -c "echo \$\$ >$CGROUPS/threads/cgroup.procs; exec threads 400 500"
	wait $viewer
	equal "lines for one PID" "$(grep -o '"pid": 20000, "name": "spin"' frame | wc -l)" 2
	near "both" "$(joules '"pid": 20000, "name": "spin"')" "0.405 * 2.52" 2
	near "after the exec" "$(joules '"pid": 21000, "name": "cc"')" "0.802 * 2.52" 3
	holds "before it" "$(joules '"pid": 21000, "name": "sh"') > 0.02"
	equal "lines for 400 threads" "$(grep -oE '"name": "(threads|a thread)"' frame | xargs)" "name: threads"
	near "the threads" "$(joules '"name": "threads"')" "2.52e-6 * $(sed -n 's/usage_usec //p' $CGROUPS/threads/cpu.stat)" 2
}

users_are_summed_and_an_ordinary_one_sees_nobody() {
	as-user none spin 1 2000 &
	says '^ +2\.5[0-9]* .*%  65534$' kwatt top -bn1 --by user -d 0.5
	says '^ +2\.5[0-9]* .*%  spin +[0-9]+  65534$' kwatt top -b -n1 --by=process -d0.3
	for who in none perfmon; do
		as-user $who kwatt top --by process --json -n 1 -d 0.1 >out
		says '"processes": null' cat out
	done
	echo -1 >/proc/sys/kernel/perf_event_paranoid
	chmod -R a+rX $TRACING/events/kwatt
	chmod a+rx $TRACING $TRACING/events
	as-user none perf stat -e kwatt:kwatt_energy true >out 2>&1 || true
	says "ermission|Access" cat out
	wait
}

perf_counts_a_commands_microjoules() {
	spin 2 4000 &
	for ms in 1000 100; do
		perf stat -x, -e kwatt:kwatt_energy,task-clock -o counts -- spin 1 $ms
		cat counts
		near "microjoules in $ms ms" "$(awk -F, '/kwatt/ { print $1 }' counts)" "2520 * $(awk -F, '/task-clock/ { print $1 }' counts)" $((ms < 1000 ? 3 : 1))
	done
	kill $!
	says "forked" perf stat -e kwatt:kwatt_energy -o counts -- as-user none sh -c 'echo forked | cat'
}

perf_report_shows_functions_by_energy() {
	perf record -q -g -e kwatt:kwatt_energy -- two-functions 5
	perf report --stdio --no-children -g none --sort symbol 2>&1 | grep % | head -n 4 | tee report
	near light "$(awk '/light/ { print $1 + 0 }' report)" 25 8
	near heavy "$(awk '/heavy/ { print $1 + 0 }' report)" 75 2.7
}

watchers_end_when_the_module_goes() {
	kwatt top -b -d 0.2 >/dev/null 2>top.err &
	kwatt cap --follow >/dev/null 2>cap.err &
	echo 1 >$TRACING/events/kwatt/kwatt_energy/enable
	sleep 1
	# The kernel refuses while it answers one of top's requests, and half a frame later there is none.
	rmmod kwatt || { usleep 100000 && rmmod kwatt; }
	wait
	says "module has been unloaded" cat top.err
	says "module has been unloaded" cat cap.err
}

fresh notify tasks=alpha:2400:5:1,beta:400:60:15,light:800:0:0,heavy:2400:0:0,cc:0:0:0,builder:0:0:0
pin_khz 1800000
for name in alpha beta cc; do
	cp /usr/bin/spin /tmp/$name
done
mount -o remount,favordynmods $CGROUPS
(cd /tmp && load_linear 5 instructions 1e-9 llc_misses 1e-7)
run_test two_processes_in_one_cgroup_get_their_own 2
run_test two_processes_in_one_cgroup_get_their_own 1
run_test a_build_of_short_processes_adds_up
run_test a_reused_pid_an_exec_and_threads_are_told_apart
run_test users_are_summed_and_an_ordinary_one_sees_nobody
run_test perf_counts_a_commands_microjoules
run_test perf_report_shows_functions_by_energy
run_test watchers_end_when_the_module_goes
finish
