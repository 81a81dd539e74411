/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_CPUS_H
#define KWATT_CPUS_H

#include <glib.h>

GArray *cpus_grid_khz(void);
guint cpus_count(const char *set);

#endif /* KWATT_CPUS_H */
