/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_SYSFS_H
#define KWATT_SYSFS_H

#include "fail.h"

char *sysfs_read(const char *directory, const char *name);
double sysfs_number(const char *directory, const char *name);
bool sysfs_says(const char *directory, const char *name, const char *text);
GStrv sysfs_glob(const char *format, ...) G_GNUC_PRINTF(1, 2);

#endif /* KWATT_SYSFS_H */
