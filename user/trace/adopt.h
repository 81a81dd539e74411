/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_ADOPT_H
#define KWATT_ADOPT_H

#include "trace/heading.h"
#include "trace/trace.h"

/* Only for the readers. */
struct heading adopt_heading(const struct trace *trace, const char *header);
void adopt_rates(double *values, const double *time_s, size_t count, bool from_totals);
[[nodiscard]]
bool adopt_columns(struct trace *trace, GHashTable *headers, GError **error);

#endif /* KWATT_ADOPT_H */
