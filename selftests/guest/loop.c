// SPDX-License-Identifier: GPL-2.0-or-later
/* loop MILLIONS: runs exactly that many million instructions, and prints the nanoseconds. */

#include "guest.h"

int main(int argc, char **argv)
{
	long long rounds = argument(argc, argv, 1, 1000) * 1000000 / 100;
	long long start = now_ns();

	/* Long rounds of nothing emulate fastest. */
#ifdef __x86_64__
	asm volatile("1: .rept 98\n nop\n .endr\n dec %0\n jnz 1b" : "+r"(rounds) : : "cc");
#else
	asm volatile("1: .rept 98\n nop\n .endr\n subs %0, %0, #1\n b.ne 1b" : "+r"(rounds) : : "cc");
#endif
	printf("%lld\n", now_ns() - start);
	return 0;
}
