/* SPDX-License-Identifier: GPL-2.0-only */
/* Fixed-point helpers for process context. */
#ifndef KWATT_FIXED_H
#define KWATT_FIXED_H

#include <linux/bitops.h>
#include <linux/math64.h>
#include <linux/time64.h>
#include <linux/minmax.h>
#include <uapi/kwatt_image.h>

/* At most one whole, and nothing of nothing. */
static inline u32 kwatt_ratio_ppm(u64 part, u64 whole)
{
	return whole ? mul_u64_u64_div_u64(min(part, whole), KWATT_PPM, whole) : 0;
}

static inline u64 kwatt_to_uj(u64 uw, u64 ns)
{
	return mul_u64_u64_div_u64(uw, ns, NSEC_PER_SEC);
}

/* Brings @value, which is not 0, to exactly 32 bits, and returns the shift. */
static inline int kwatt_normalise(u64 *value)
{
	int shift = fls64(*value) - 32;

	*value = shift > 0 ? *value >> shift : *value << -shift;
	return shift;
}

/* @a * @b / @divisor * 2^@shift, to 30 bits. It saturates, and never traps. */
static inline s64 kwatt_scale(s64 a, u64 b, u64 divisor, int shift)
{
	u64 magnitude = abs(a);

	if (!magnitude || !b)
		return 0;
	shift += kwatt_normalise(&magnitude) + kwatt_normalise(&b) - kwatt_normalise(&divisor);
	magnitude = div64_u64(magnitude * b, divisor);
	if (shift >= 0)
		magnitude = fls64(magnitude) + shift > 62 ? BIT_ULL(62) : magnitude << shift;
	else
		magnitude = shift < -40 ? 0 : (magnitude + BIT_ULL(-shift - 1)) >> -shift;
	return a < 0 ? -magnitude : magnitude;
}

#endif /* KWATT_FIXED_H */
