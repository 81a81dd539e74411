/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Whether CPUs work at the same time. Four that burst in step draw less than four that take
 * turns, though their counts are the same, because the whole machine rests in between.
 *
 * All CPUs agree on a series of instants, at most 64 to a window. Each notes for itself at
 * which of them it was awake, so nothing shared is written, and a reader compares the notes.
 */
#ifndef KWATT_OVERLAP_H
#define KWATT_OVERLAP_H

#include <linux/bitops.h>
#include <linux/hash.h>

#define KWATT_INSTANTS	64

/* Instant n has bit n % 64. A reader that races with the CPU misjudges one sleep, for one reading. */
struct kwatt_awake_log {
	u64 next_ns;		/* when instant @count comes */
	u64 count;		/* of the instants that have been noted */
	u64 bits;
};

/* There is one in each 2^@shift ns, at a scattered place, so that no periodic load keeps step with them. */
static __always_inline u64 kwatt_instant_ns(u64 n, u32 shift)
{
	return (n << shift) + hash_64(n * n, shift);
}

static __always_inline u64 kwatt_count_instants(u64 until_ns, u32 shift)
{
	return (until_ns >> shift) + (kwatt_instant_ns(until_ns >> shift, shift) <= until_ns);
}

static __always_inline u64 kwatt_instant_bits(u64 first, u64 end)
{
	s64 count = end - first;

	return count <= 0 ? 0 : count < KWATT_INSTANTS ? rol64(BIT_ULL(count) - 1, first % KWATT_INSTANTS) : U64_MAX;
}

/* The bits of the instants before @end, for a CPU that has slept from instant @slept on. */
static __always_inline u64 kwatt_awake_bits(const struct kwatt_awake_log *log, u64 slept, u64 end)
{
	u64 count = READ_ONCE(log->count);

	return (READ_ONCE(log->bits) | kwatt_instant_bits(count, end)) & ~kwatt_instant_bits(slept, end);
}

#endif /* KWATT_OVERLAP_H */
