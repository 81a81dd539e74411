/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The frequency at which a CPU ran, measured or as reported. It is part of the
 * tick, and so inline; a CPU measures only itself, with interrupts off.
 */
#ifndef KWATT_FREQUENCY_H
#define KWATT_FREQUENCY_H

#ifdef CONFIG_X86
#include <asm/msr.h>
#include <asm/tsc.h>
#endif

#include "compat.h"
#include "cpu.h"

/* Of the reference clock. Over fewer, reading two clocks a moment apart would show. */
#define MIN_MEASURE_COUNTS 200000

#ifdef CONFIG_X86
static inline bool kwatt_cpu_has_aperf(void)
{
	return boot_cpu_has(X86_FEATURE_APERFMPERF) && cpu_khz;
}

/* Returns the frequency of the reference clock, in kHz. */
static __always_inline u32 read_aperf(u64 *cycles, u64 *reference)
{
	rdmsrq(MSR_IA32_APERF, *cycles);
	rdmsrq(MSR_IA32_MPERF, *reference);
	return cpu_khz;
}
#else
static inline bool kwatt_cpu_has_aperf(void)
{
	return false;
}

static __always_inline u32 read_aperf(u64 *cycles, u64 *reference)
{
	*cycles = 0;
	*reference = 0;
	return 1;
}
#endif

/* Returns the reference clock's frequency in kHz. The cycle counter is up to date. */
static __always_inline u32 read_clock(struct kwatt_cpu *c, u64 now_ns, u64 *cycles, u64 *reference)
{
	if (c->plan->clock == KWATT_CLOCK_APERF)
		return read_aperf(cycles, reference);
	*cycles = kwatt_event_count(c->slots[c->plan->cycles_slot].event);
	*reference = now_ns - c->steal_ns;
	return NSEC_PER_MSEC;
}

/* The mean frequency while awake, or 0 until short bursts have added up to enough. */
static __always_inline u32 measure_khz(struct kwatt_cpu *c, u64 now_ns)
{
	u64 cycles, reference;
	u32 reference_khz = read_clock(c, now_ns, &cycles, &reference);
	u64 cycles_run = c->cycles_run + cycles - c->clock_cycles;
	s64 reference_run = c->reference_run + reference - c->clock_reference;

	c->clock_cycles = cycles;
	c->clock_reference = reference;
	/* In an interrupt that ends a sleep, elapsed time includes the sleep. MPERF does not. */
	if (unlikely(c->asleep) && c->plan->clock == KWATT_CLOCK_CYCLES)
		return 0;
	if (unlikely(reference_run < (s64)MIN_MEASURE_COUNTS)) {
		c->cycles_run = cycles_run;
		c->reference_run = reference_run;
		return 0;
	}
	c->cycles_run = 0;
	c->reference_run = 0;
	return min_t(u64, div64_u64(cycles_run * reference_khz, reference_run), KWATT_MAX_KHZ);
}

/*
 * Firmware or a hypervisor can hold a CPU up between reading the time and its cycles. One
 * burst so spoilt must not stand for a whole sleep, so this is the median of three.
 */
static inline u32 steady_khz(struct kwatt_cpu *c, u32 khz)
{
	u32 before_khz = c->burst_khz ?: khz;

	c->burst_khz = khz;
	return clamp(READ_ONCE(c->khz), min(before_khz, khz), max(before_khz, khz));
}

/* The frequency of the stretch from @from_ns, which a report may have split. */
static __always_inline u32 stretch_khz(struct kwatt_cpu *c, u64 from_ns, u64 now_ns)
{
	u64 reported_ns = READ_ONCE(c->reported_ns);
	u32 khz;

	/* Bursts from before a change say nothing about the frequency since. */
	if (unlikely(reported_ns != c->run_since_ns)) {
		c->run_since_ns = reported_ns;
		c->cycles_run = 0;
		c->reference_run = 0;
		c->burst_khz = 0;
	}
	khz = c->plan->clock != KWATT_CLOCK_REPORTED ? measure_khz(c, now_ns) : 0;
	if (likely(khz)) {
		if (unlikely(reported_ns > from_ns))
			return khz;
		if (unlikely(c->slept) && c->plan->clock == KWATT_CLOCK_CYCLES)
			khz = steady_khz(c, khz);
		WRITE_ONCE(c->khz, khz);
		return khz;
	}
	if (unlikely(2 * reported_ns > from_ns + now_ns))
		return READ_ONCE(c->khz_before_report);
	return READ_ONCE(c->khz);
}

/* Starts the next measurement here: some CPUs count cycles while they idle. */
static inline void restart_clock(struct kwatt_cpu *c, u64 now_ns)
{
	if (kwatt_event_update(c->slots[c->plan->cycles_slot].event, c->cpu))
		read_clock(c, now_ns, &c->clock_cycles, &c->clock_reference);
}

#endif /* KWATT_FREQUENCY_H */
