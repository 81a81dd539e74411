/* SPDX-License-Identifier: GPL-2.0-or-later */
/* TAP output for the unit tests. */
#ifndef KWATT_TAP_H
#define KWATT_TAP_H

#include <glib.h>
#include <math.h>
#include <stdio.h>

static int tap_count;
static bool tap_failing;

#define expect(condition, ...) do {					\
	if (!(condition) && !tap_failing) {				\
		printf("# %s:%d: ", __FILE__, __LINE__);		\
		printf(__VA_ARGS__);					\
		putchar('\n');						\
		tap_failing = true;					\
	}								\
} while (0)

#define expect_near(got, wanted, tolerance) \
	expect(fabs((double)(got) - (wanted)) <= (tolerance), #got " is %.12g, not %.12g", \
	       (double)(got), (double)(wanted))

#define run_test(test) tap_run(test, #test)

static inline void tap_run(void (*test)(void), const char *name)
{
	g_autofree char *words = g_strdelimit(g_strdup(name), "_", ' ');

	tap_failing = false;
	test();
	printf("%sok %d %s\n", tap_failing ? "not " : "", ++tap_count, words);
}

static inline int tap_finish(void)
{
	printf("1..%d\n", tap_count);
	return 0;
}

#endif /* KWATT_TAP_H */
