/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_HARDWARE_H
#define KWATT_HARDWARE_H

#include "fail.h"

/* Between the names of several machines that one model was trained on. */
#define HARDWARE_SEPARATOR " | "

char *hardware_name(void);
guint hardware_amd_family(void);
bool hardware_hosts_guests(void);
guint hardware_count_core_pmus(void);
bool hardware_is_among(const char *name, const char *names);
[[nodiscard]]
GArray *hardware_core_types(char *const *given, GError **error);

#endif /* KWATT_HARDWARE_H */
