#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# overhead-guest.sh MODEL-DIRECTORY: runs in a one-CPU guest under --icount, where a
# nanosecond is an instruction. Prints a name and a figure on each line.
# shellcheck source=selftests/kmod/lib.sh
. "$(dirname "$0")/../kmod/lib.sh"
set -e
cd "$1"

LOOP_MILLIONS=8000
TICK_NS=4000000

# Instructions that each tick adds to the loop.
time_loop() {
	sleep 1
	ns=$(loop $LOOP_MILLIONS)
	calc "($ns - $bare_ns) / ($ns / $TICK_NS)"
}

# Loading a model, or a ring of 1,000 tasks, leaves work behind, once, which is no cost of a tick.
time_settled_loop() {
	sleep 5
	loop 1000 >/dev/null
	time_loop
}

beside() {
	name=$1
	shift
	"$@" >/dev/null 2>&1 &
	echo "$name $(time_loop)"
	kill $!
	wait $! 2>/dev/null || true
}

fresh fast
pin_khz 1800000
sleep 12
echo "rig_read $(cat $RIG/read_ns)"
bare_ns=$(loop $LOOP_MILLIONS)
bare_switch=$(bench-load switch)
bare_idle=$(bench-load idle 5000)
bare_rapid=$(bench-load idle 20000)
bare_pingpong=$(bench-load ring 2)

for model in *.json; do
	# Or the rig's cycle counter would be used to measure the frequency.
	[ "${model%software.json}" != "$model" ] && echo 0 >$RIG/slots || echo 4 >$RIG/slots
	load "$model"
	echo "${model%.json} $(time_settled_loop)"
	echo "${model%.json}_switch $(($(bench-load switch) - bare_switch))"
	echo "${model%.json}_idle $(($(bench-load idle 5000) - bare_idle))"
	kwatt unload
done
echo 4 >$RIG/slots

# Shares of the CPU, in millionths.
load layered.json
echo 1 >$FINE/attribution
echo "steady_share $(calc "$(time_settled_loop) / $TICK_NS * 1e6")"
echo "rapid_share $((($(bench-load idle 20000) - bare_rapid) * 20))"
ns=$(bench-load ring 2)
echo "pingpong_share $((1000000 * (ns - bare_pingpong) / ns))"
echo 0 >$FINE/attribution

load clustered.json
off=$(time_settled_loop)
for cgroups in 10 1000; do
	off_switch=$(bench-load ring $cgroups)
	echo 1 >$FINE/attribution
	echo "cgroups${cgroups}_switch $(($(bench-load ring $cgroups) - off_switch))"
	echo "cgroups$cgroups $(calc "$(time_settled_loop) - $off")"
	echo 0 >$FINE/attribution
done
echo "afterwards $(calc "$(time_loop) - $off")"
kwatt cap 1000 >/dev/null
echo "capped $(calc "$(time_loop) - $off")"
kwatt cap off >/dev/null
kwatt unload

idle_interrupts() {
	sleep 5
	before=$(interrupts_on 0)
	sleep 120
	echo $((($(interrupts_on 0) - before) / 2))
}

echo "idle_without $(idle_interrupts)"
load clustered.json
echo "idle_with $(idle_interrupts)"
kwatt unload

beside lean bench-load lean
beside perf perf stat -a -I 4 -e page-faults,context-switches

# The frame never comes, so this is the module's cost alone.
load clustered.json
echo 1 >$FINE/attribution
for tasks in 50 5000; do
	bench-load tasks $tasks &
	sleepers=$!
	sleep 5
	off=$(time_settled_loop)
	off_switch=$(bench-load switch)
	kwatt top --by process -b -d 3600 &
	echo "processes$tasks $(calc "$(time_loop) - $off")"
	echo "processes${tasks}_switch $(($(bench-load switch) - off_switch))"
	kill $! $sleepers
done
echo 0 >$FINE/attribution
kwatt unload

bench-load tasks 500 &
sleep 5
bare_ns=$(loop $LOOP_MILLIONS)
load clustered.json
echo "tasks $(time_loop)"
kwatt unload
kill $!

rmmod kwatt
modprobe kwatt use_timer=1
sleep 5
bare_ns=$(loop $LOOP_MILLIONS)
load clustered.json
echo "timer $(time_loop)"
