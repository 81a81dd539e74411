/* SPDX-License-Identifier: GPL-2.0-only */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM kwatt

#if !defined(KWATT_ENERGY_EVENT_H) || defined(TRACE_HEADER_MULTI_READ)
#define KWATT_ENERGY_EVENT_H

#include <linux/tracepoint.h>

int kwatt_profile_start(void);
void kwatt_profile_stop(void);

/* perf counts and samples it by @uj. A sample belongs to the code that @regs describe, and not to this module. */
DECLARE_EVENT_CLASS(kwatt_energy_class,
	TP_PROTO(u64 uj, struct pt_regs *regs),
	TP_ARGS(__perf_count(uj), regs),
	TP_STRUCT__entry(
		__field(u64, uj)
	),
	TP_fast_assign(
		__entry->uj = uj;
		if (__regs && regs)
			__regs = regs;
	),
	TP_printk("uj=%llu", __entry->uj)
);

DEFINE_EVENT_FN(kwatt_energy_class, kwatt_energy,
	TP_PROTO(u64 uj, struct pt_regs *regs),
	TP_ARGS(uj, regs),
	kwatt_profile_start, kwatt_profile_stop
);

#endif /* KWATT_ENERGY_EVENT_H */

#undef TRACE_INCLUDE_PATH
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_PATH attrib
#define TRACE_INCLUDE_FILE energy_event
#include <trace/define_trace.h>
