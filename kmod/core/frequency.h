/* SPDX-License-Identifier: GPL-2.0-only */
/* The registers by which an x86 CPU measures its own frequency. They count only while it is awake. */
#ifndef KWATT_FREQUENCY_H
#define KWATT_FREQUENCY_H

#ifdef CONFIG_X86
#include <asm/msr.h>
#include <asm/tsc.h>
#endif

#include "compat.h"
#include "core/clock.h"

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

#endif /* KWATT_FREQUENCY_H */
