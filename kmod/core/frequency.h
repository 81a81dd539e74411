/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Measuring a CPU's frequency, as its cycles over those of a reference clock.
 * It is part of the tick, and so inline. A CPU measures only itself, with interrupts off.
 */
#ifndef KWATT_FREQUENCY_H
#define KWATT_FREQUENCY_H

#ifdef CONFIG_X86
#include <asm/msr.h>
#include <asm/tsc.h>
#endif

#include "compat.h"
#include "core/fixed.h"

/* Of the reference clock. Over fewer, reading two clocks a moment apart would show. */
#define KWATT_MIN_MEASURE_COUNTS 200000

/* Two counts read at one moment, and the frequency of the second. */
struct kwatt_clock_reading {
	u64 cycles;
	u64 reference;
	u32 reference_khz;
};

struct kwatt_clock {
	u64 last_cycles;
	u64 last_reference;
	u64 cycles;		/* what short bursts have added up to */
	s64 reference;
	u32 burst_khz;		/* the last measurement next to a sleep, or 0 */
};

#ifdef CONFIG_X86
static inline bool kwatt_cpu_has_aperf(void)
{
	return boot_cpu_has(X86_FEATURE_APERFMPERF) && cpu_khz;
}

static __always_inline struct kwatt_clock_reading kwatt_read_aperf(void)
{
	struct kwatt_clock_reading reading = { .reference_khz = cpu_khz };

	rdmsrq(MSR_IA32_APERF, reading.cycles);
	rdmsrq(MSR_IA32_MPERF, reading.reference);
	return reading;
}
#else
static inline bool kwatt_cpu_has_aperf(void)
{
	return false;
}

static __always_inline struct kwatt_clock_reading kwatt_read_aperf(void)
{
	return (struct kwatt_clock_reading){};
}
#endif

static __always_inline void kwatt_clock_start(struct kwatt_clock *clock, struct kwatt_clock_reading now)
{
	clock->last_cycles = now.cycles;
	clock->last_reference = now.reference;
}

/* The mean frequency since the last reading, or 0 until that has added up to enough. */
static __always_inline u32 kwatt_clock_measure(struct kwatt_clock *clock, struct kwatt_clock_reading now)
{
	u64 cycles = clock->cycles + now.cycles - clock->last_cycles;
	s64 reference = clock->reference + now.reference - clock->last_reference;

	kwatt_clock_start(clock, now);
	if (unlikely(reference < KWATT_MIN_MEASURE_COUNTS)) {
		/* Firmware, or the migration of a VM, may set the counts back. */
		clock->cycles = reference < 0 ? 0 : cycles;
		clock->reference = max(reference, 0LL);
		return 0;
	}
	clock->cycles = 0;
	clock->reference = 0;
	return min_t(u64, div64_u64(cycles * now.reference_khz, reference), KWATT_MAX_KHZ);
}

/*
 * Firmware or a hypervisor can hold a CPU up between reading the time and its cycles. One
 * burst so spoilt must not stand for a whole sleep, so this is the median of three.
 */
static inline u32 kwatt_clock_median(struct kwatt_clock *clock, u32 khz, u32 present_khz)
{
	u32 before_khz = clock->burst_khz ?: khz;

	clock->burst_khz = khz;
	return clamp(present_khz, min(before_khz, khz), max(before_khz, khz));
}

/* Bursts from before a change of frequency say nothing about the one since. */
static inline void kwatt_clock_forget(struct kwatt_clock *clock)
{
	clock->cycles = 0;
	clock->reference = 0;
	clock->burst_khz = 0;
}

#endif /* KWATT_FREQUENCY_H */
