/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_HISTORY_H
#define KWATT_HISTORY_H

#include "trace/trace.h"

guint history_memory(const char *name);
char *history_base_name(const char *name);
bool history_continues(const struct trace *trace, size_t window, double spacing_s);
struct column *history_column(const struct trace *trace, const char *name, const double *values,
			      guint memory);

#endif /* KWATT_HISTORY_H */
