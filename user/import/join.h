/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_JOIN_H
#define KWATT_JOIN_H

#include "import/log.h"

/* A log's offset is NaN if it is to be estimated. Both add to @notes. */
[[nodiscard]]
bool logs_align(GPtrArray *logs, GPtrArray *notes, GError **error);
[[nodiscard]]
char *logs_join(GPtrArray *logs, const char *workload, GPtrArray *notes, GError **error);

#endif /* KWATT_JOIN_H */
