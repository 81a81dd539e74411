/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_COUNTING_H
#define KWATT_COUNTING_H

#include "cmd/cmd.h"
#include "trace/writer.h"

/* The options of record and calibrate, and what they set. */
extern const GOptionEntry counting_entries[];
extern gboolean counting_os;
extern char **counting_core_types;
extern char **counting_events;
extern int counting_window_ms;

[[nodiscard]]
struct stream *counting_start(struct trace_writer *writer, GError **error);
[[nodiscard]]
struct stream *counting_start_yielding(struct trace_writer *writer, GError **error);

#endif /* KWATT_COUNTING_H */
