// SPDX-License-Identifier: GPL-2.0-or-later
/* A known load: steady, or in bursts on all of its CPUs at once. */

#include <sched.h>

#include "calibrate/spinner.h"

constexpr int PERIOD_US = 50000;

/* The hint lets a hypervisor or an emulator run another of its CPUs. */
static void work_a_little(void)
{
	for (volatile int i = 0; i < 200; i++)
		;
#ifdef __x86_64__
	asm volatile("pause");
#else
	asm volatile("yield");
#endif
}

static void *spin(void *data)
{
	struct spinners *s = data;
	cpu_set_t set = {};

	CPU_SET(g_array_index(s->cpus, guint32, g_atomic_int_add(&s->started, 1)), &set);
	sched_setaffinity(0, sizeof(set), &set);
	while (!g_atomic_int_get(&s->stop)) {
		gint64 phase_us = g_get_monotonic_time() % PERIOD_US;

		if (phase_us * 100 < PERIOD_US * s->busy_pct)
			work_a_little();
		else
			g_usleep(PERIOD_US - phase_us);
	}
	return nullptr;
}

/* On the first @count of @cpus, which must outlast them. */
struct spinners *spinners_start(const GArray *cpus, guint count, int busy_pct)
{
	struct spinners *s = g_new(struct spinners, 1);

	*s = (struct spinners){ .threads = g_ptr_array_new(), .cpus = cpus, .busy_pct = busy_pct };
	while (s->threads->len < MIN(count, cpus->len))
		g_ptr_array_add(s->threads, g_thread_new("spin", spin, s));
	return s;
}

void spinners_stop(struct spinners *s)
{
	g_atomic_int_set(&s->stop, true);
	for (guint i = 0; i < s->threads->len; i++)
		g_thread_join(s->threads->pdata[i]);
	g_ptr_array_unref(s->threads);
	g_free(s);
}
