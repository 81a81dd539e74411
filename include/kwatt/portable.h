/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What lets the validator and the evaluator build in the kernel and outside it. */
#ifndef KWATT_PORTABLE_H
#define KWATT_PORTABLE_H

#include <linux/types.h>

#ifdef __KERNEL__
#include <linux/build_bug.h>
#include <linux/string.h>
#else
#include <stddef.h>
#include <string.h>

typedef __u32 u32;
typedef __s32 s32;
typedef __u64 u64;
typedef __s64 s64;
#endif

static inline s64 kwatt_min(s64 a, s64 b)
{
	return a < b ? a : b;
}

static inline s64 kwatt_max(s64 a, s64 b)
{
	return a > b ? a : b;
}

static inline s64 kwatt_clamp(s64 value, s64 low, s64 high)
{
	return value < low ? low : value > high ? high : value;
}

#endif /* KWATT_PORTABLE_H */
