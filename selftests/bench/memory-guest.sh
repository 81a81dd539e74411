#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# memory-guest.sh MODEL: the slab bytes that loading it takes and keeps, by the kernel's tracepoints.
# shellcheck source=selftests/kmod/lib.sh
. "$(dirname "$0")/../kmod/lib.sh"
set -e

echo 8192 >$TRACING/buffer_size_kb
for event in kmalloc kmem_cache_alloc kfree kmem_cache_free; do
	echo 1 >$TRACING/events/kmem/$event/enable
done
load "$1"
sleep 2
echo 0 >$TRACING/events/enable
awk '{ match($0, /ptr=[0-9a-f]+/); pointer = substr($0, RSTART, RLENGTH) }
	/free:/ { delete held[pointer] }
	/alloc:/ && /\[kwatt\]|kvmalloc|perf_|pmu_context/ {
		match($0, /bytes_alloc=[0-9]+/)
		held[pointer] = substr($0, RSTART + 12, RLENGTH - 12)
	}
	END { for (pointer in held) sum += held[pointer]; print sum }' $TRACING/trace
