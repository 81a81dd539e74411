/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The arithmetic of measuring a frequency, as cycles over those of a reference clock.
 * It needs nothing of the kernel, so that selftests/unit/clock.c can stand in for the registers.
 */
#ifndef KWATT_CLOCK_H
#define KWATT_CLOCK_H

#include <kwatt/portable.h>
#include <uapi/kwatt_image.h>

/* Of the reference clock. Over fewer, reading two clocks a moment apart would show. */
#define KWATT_MIN_MEASURE_COUNTS 200000
/* Far more than a sample has, and times one it still fits 63 bits. */
#define KWATT_MAX_MEASURE_COUNTS (1ULL << 38)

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

static inline void kwatt_clock_start(struct kwatt_clock *clock, struct kwatt_clock_reading now)
{
	clock->last_cycles = now.cycles;
	clock->last_reference = now.reference;
}

/* The mean frequency since the last reading, or 0 until that has added up to enough. */
static inline u32 kwatt_clock_measure(struct kwatt_clock *clock, struct kwatt_clock_reading now)
{
	u64 cycles = clock->cycles + now.cycles - clock->last_cycles;
	s64 reference = clock->reference + now.reference - clock->last_reference;

	kwatt_clock_start(clock, now);
	clock->cycles = 0;
	clock->reference = 0;
	/* Firmware, or the migration of a VM, may set either count back or far ahead. */
	if ((cycles | (u64)reference) >= KWATT_MAX_MEASURE_COUNTS)
		return 0;
	if (reference < KWATT_MIN_MEASURE_COUNTS) {
		clock->cycles = cycles;
		clock->reference = reference;
		return 0;
	}
	return kwatt_min(cycles * now.reference_khz / reference, KWATT_MAX_KHZ);
}

/*
 * Firmware or a hypervisor can hold a CPU up between reading the time and its cycles. One
 * burst so spoilt must not stand for a whole sleep, so this is the median of three.
 */
static inline u32 kwatt_clock_median(struct kwatt_clock *clock, u32 khz, u32 present_khz)
{
	u32 before_khz = clock->burst_khz ?: khz;

	clock->burst_khz = khz;
	return kwatt_clamp(present_khz, kwatt_min(before_khz, khz), kwatt_max(before_khz, khz));
}

/* Bursts from before a change of frequency say nothing about the one since. */
static inline void kwatt_clock_forget(struct kwatt_clock *clock)
{
	clock->cycles = 0;
	clock->reference = 0;
	clock->burst_khz = 0;
}

#endif /* KWATT_CLOCK_H */
