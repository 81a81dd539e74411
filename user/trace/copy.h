/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_COPY_H
#define KWATT_COPY_H

#include "trace/trace.h"

void trace_append(struct trace *to, const struct trace *from, struct window_set set);
struct trace *trace_subset(const struct trace *from, struct window_set set);
char *trace_to_csv(const struct trace *trace);

#endif /* KWATT_COPY_H */
