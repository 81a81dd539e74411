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

beside() {
	name=$1
	shift
	"$@" >/dev/null 2>&1 &
	echo "$name $(time_loop)"
	kill $!
	wait $! 2>/dev/null || true
}

# Slab and vmalloc bytes that the module has asked for and not freed, by the kernel's tracepoints.
memory_of() {
	: >$TRACING/trace
	echo 1 | tee $TRACING/events/kmem/kmalloc/enable $TRACING/events/kmem/kmem_cache_alloc/enable \
		$TRACING/events/kmem/kfree/enable $TRACING/events/kmem/kmem_cache_free/enable >/dev/null
	load "$1"
	sleep 2
	echo 0 >$TRACING/events/enable
	awk '{ match($0, /ptr=[0-9a-f]+/); pointer = substr($0, RSTART, RLENGTH) }
		/free:/ { delete held[pointer] }
		/alloc:/ && /\[kwatt\]|perf_event_alloc|perf_pmu|pmu_context/ { match($0, /bytes_alloc=[0-9]+/); held[pointer] = substr($0, RSTART + 12, RLENGTH - 12) }
		END { for (pointer in held) sum += held[pointer]; print sum }' $TRACING/trace
}

fresh fast
pin_khz 1800000
sleep 12
echo "rig_read $(cat $RIG/read_ns)"
bare_ns=$(loop $LOOP_MILLIONS)
bare_switch=$(bench-load switch)
bare_idle=$(bench-load idle)

for model in *.json; do
	load "$model"
	echo "${model%.json} $(time_loop)"
	echo "${model%.json}_switch $(($(bench-load switch) - bare_switch))"
	echo "${model%.json}_idle $(($(bench-load idle) - bare_idle))"
	kwatt unload
done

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

bench-load tasks 500 &
sleep 5
bare_ns=$(loop $LOOP_MILLIONS)
load clustered.json
echo "tasks $(time_loop)"
kwatt unload
kill $!

sleep 5
echo 8192 >$TRACING/buffer_size_kb
echo "memory $(memory_of clustered.json)"

rmmod kwatt
modprobe kwatt use_timer=1
sleep 5
bare_ns=$(loop $LOOP_MILLIONS)
load clustered.json
echo "timer $(time_loop)"
