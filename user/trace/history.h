/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_HISTORY_H
#define KWATT_HISTORY_H

#include "trace/trace.h"

guint history_memory(const char *name);
char *history_base_name(const char *name);
char *history_free_name(const char *spelling);
struct column *history_column(const struct trace *trace, struct window_set set, const struct column *of,
			      guint memory);

#endif /* KWATT_HISTORY_H */
