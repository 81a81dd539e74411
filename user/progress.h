/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_PROGRESS_H
#define KWATT_PROGRESS_H

#include <omp.h>

/* Whoever may print sets this. A @total of 0 means that it is not known. */
extern void (*progress_shown)(const char *what, double done, double total);

static inline void progress(const char *what, double done, double total)
{
	if (progress_shown && !omp_get_thread_num())
		progress_shown(what, done, total);
}

#endif /* KWATT_PROGRESS_H */
