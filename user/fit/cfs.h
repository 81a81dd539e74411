/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_CFS_H
#define KWATT_CFS_H

#include "fit/moments.h"

guint cfs_select(const struct moments *moments, guint *chosen);

#endif /* KWATT_CFS_H */
