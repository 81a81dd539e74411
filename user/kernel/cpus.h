/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_CPUS_H
#define KWATT_CPUS_H

#include <glib.h>

#define CPUS "/sys/devices/system/cpu"

/* These arrays hold 32-bit numbers. */
GArray *cpus_grid_khz(int cpu);
double cpus_sustained_khz(void);
void cpus_spread_over_cores(GArray *cpus);
GArray *cpus_parse(const char *list);
GArray *cpus_in(const char *set);
guint cpus_count(const char *set);
gboolean cpus_has(const GArray *cpus, guint32 cpu);
char *cpus_format(const guint32 *cpus, guint count);

#endif /* KWATT_CPUS_H */
