/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_HARDWARE_H
#define KWATT_HARDWARE_H

#include "fail.h"

/* Between the names of several machines that one model was trained on. */
#define HARDWARE_SEPARATOR " | "

char *hardware_name(void);
bool hardware_is_among(const char *name, const char *names);
[[nodiscard]]
GArray *hardware_core_types(char *const *given, GError **error);

#endif /* KWATT_HARDWARE_H */
