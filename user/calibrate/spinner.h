/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_SPINNER_H
#define KWATT_SPINNER_H

#include <glib.h>

/* Threads that keep CPUs busy. They need no other program, and end with us. */
typedef struct spinners {
	GPtrArray *threads;
	const GArray *cpus;
	int started;
	int busy_pct;
	int stop;
} Spinners;

struct spinners *spinners_start(const GArray *cpus, guint count, int busy_pct);
void spinners_stop(struct spinners *spinners);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spinners, spinners_stop)

#endif /* KWATT_SPINNER_H */
