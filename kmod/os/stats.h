/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_STATS_H
#define KWATT_STATS_H

#include "core/config.h"

extern const struct kwatt_os_ops kwatt_os_ops;

#endif /* KWATT_STATS_H */
