/* SPDX-License-Identifier: GPL-2.0-only */
/* Fixed-point helpers. */
#ifndef KWATT_FIXED_H
#define KWATT_FIXED_H

#include <linux/bitops.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/time64.h>
#include <uapi/kwatt_image.h>

/* @value * @part / @whole, but at most all of @value, and nothing if @whole is nothing. */
static inline u64 kwatt_part_of(u64 value, u64 part, u64 whole)
{
	return whole ? mul_u64_u64_div_u64(value, min(part, whole), whole) : 0;
}

static inline u32 kwatt_ratio_ppm(u64 part, u64 whole)
{
	return kwatt_part_of(KWATT_PPM, part, whole);
}

/* @ppm is at most one whole. */
static inline u64 kwatt_ppm_of(u64 value, u32 ppm)
{
	return mul_u64_u32_div(value, ppm, KWATT_PPM);
}

static inline u64 kwatt_to_uj(u64 uw, u64 ns)
{
	return mul_u64_u64_div_u64(uw, ns, NSEC_PER_SEC);
}

/* Clock cycles are counted in units of 1024 kHz times a nanosecond, which is about a thousandth of one. */
static inline u64 kwatt_to_cycles(u32 khz, u64 ns)
{
	return mul_u64_u32_shr(ns, khz, 10);
}

static inline u32 kwatt_mean_khz(u64 cycles, u64 ns)
{
	u64 khz = ns >> 30 ? div64_u64(cycles, ns >> 10) : div64_u64((cycles << 10) + ns / 2, ns ?: 1);

	return min_t(u64, khz, KWATT_MAX_KHZ);
}

/* @a * @b / @divisor * 2^@shift, to 30 bits. It saturates, and never traps. */
static inline s64 kwatt_scale(s64 a, u64 b, u64 divisor, int shift)
{
	u64 magnitude = abs(a);
	int a_bits = fls64(magnitude), b_bits = fls64(b), divisor_bits = fls64(divisor);

	if (!a_bits || !b_bits || !divisor_bits)
		return 0;
	/* With each at 32 bits, the quotient has 31 to 33. */
	magnitude = div64_u64((magnitude << (64 - a_bits) >> 32) * (b << (64 - b_bits) >> 32),
			      divisor << (64 - divisor_bits) >> 32);
	shift += a_bits + b_bits - divisor_bits - 32;
	if (shift >= 0)
		magnitude = shift > 29 ? BIT_ULL(62) : magnitude << shift;
	else
		magnitude = shift < -40 ? 0 : (magnitude + BIT_ULL(-shift - 1)) >> -shift;
	return a < 0 ? -magnitude : magnitude;
}

static inline u64 kwatt_kfj_to_uj(u64 kfj)
{
	return 2 * kfj / (NSEC_PER_SEC >> 9);
}

#endif /* KWATT_FIXED_H */
