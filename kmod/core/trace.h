/* SPDX-License-Identifier: GPL-2.0-only */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM kwatt

#if !defined(KWATT_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define KWATT_TRACE_H

#include <linux/tracepoint.h>

#include "core/config.h"

TRACE_EVENT(kwatt_tick,
	TP_PROTO(int cpu, u32 khz, const struct kwatt_slopes *slopes, u64 uw),
	TP_ARGS(cpu, khz, slopes, uw),
	TP_STRUCT__entry(
		__field(int, cpu)
		__field(u32, khz)
		__field(u32, pstate)
		__field(u32, region)
		__field(u64, uw)
	),
	TP_fast_assign(
		__entry->cpu = cpu;
		__entry->khz = khz;
		__entry->pstate = slopes->pstate;
		__entry->region = slopes->region;
		__entry->uw = uw;
	),
	TP_printk("cpu=%d khz=%u pstate=%u region=%u uw=%llu", __entry->cpu, __entry->khz,
		  __entry->pstate, __entry->region, __entry->uw)
);

TRACE_EVENT(kwatt_window,
	TP_PROTO(u64 length_ns, u64 uw, u32 out_of_range_ppm),
	TP_ARGS(length_ns, uw, out_of_range_ppm),
	TP_STRUCT__entry(
		__field(u64, length_ns)
		__field(u64, uw)
		__field(u32, out_of_range_ppm)
	),
	TP_fast_assign(
		__entry->length_ns = length_ns;
		__entry->uw = uw;
		__entry->out_of_range_ppm = out_of_range_ppm;
	),
	TP_printk("length_ns=%llu uw=%llu out_of_range_ppm=%u", __entry->length_ns, __entry->uw,
		  __entry->out_of_range_ppm)
);

TRACE_EVENT(kwatt_cap,
	TP_PROTO(u32 state, u64 cap_uw, s64 uw, u32 limit_khz, u32 idle_ppm),
	TP_ARGS(state, cap_uw, uw, limit_khz, idle_ppm),
	TP_STRUCT__entry(
		__field(u64, cap_uw)
		__field(s64, uw)
		__field(u32, state)
		__field(u32, limit_khz)
		__field(u32, idle_ppm)
	),
	TP_fast_assign(
		__entry->cap_uw = cap_uw;
		__entry->uw = uw;
		__entry->state = state;
		__entry->limit_khz = limit_khz;
		__entry->idle_ppm = idle_ppm;
	),
	TP_printk("state=%u cap_uw=%llu uw=%lld limit_khz=%u idle_ppm=%u", __entry->state,
		  __entry->cap_uw, __entry->uw, __entry->limit_khz, __entry->idle_ppm)
);

#endif /* KWATT_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH core
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
