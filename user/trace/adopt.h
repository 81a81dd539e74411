/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_ADOPT_H
#define KWATT_ADOPT_H

#include "trace/trace.h"

/* Only for the reader. */
char *adopt_given_name(const struct trace *trace, const char *header);
bool adopt_may_be_time(const struct trace *trace, const char *header);
void adopt_hide(struct trace *trace, const char *name);
[[nodiscard]]
bool adopt_columns(struct trace *trace, GHashTable *headers, GError **error);

#endif /* KWATT_ADOPT_H */
