/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_NAMING_H
#define KWATT_NAMING_H

#include <glib.h>

enum naming { NAMING_UNIT, NAMING_CONTAINER, NAMING_POD, NAMING_VM, NR_NAMINGS };

char *cgroup_naming(const char *path, enum naming naming);
char *cgroup_title(const char *path);

#endif /* KWATT_NAMING_H */
