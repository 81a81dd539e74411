/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_WRITER_H
#define KWATT_WRITER_H

#include <stdio.h>

#include "kernel/stream.h"

/* Set the fields down to @hardware, and zero the rest. */
typedef struct trace_writer {
	const char *path;
	const char *meter_scope;	/* NULL with no meter */
	bool resumable;			/* its windows have runs, and it stays partial until it is complete */
	GArray *events;
	GArray *domains;
	double pmu_slots;
	char *hardware;

	char *partial_path;
	FILE *file;
	char *header;			/* once the file has one */
	double epoch_s;			/* the real time at which CLOCK_MONOTONIC was 0 */
	bool has_khz;
	bool has_isolated;
	size_t nr_windows;
} TraceWriter;

[[nodiscard]]
bool trace_writer_open(struct trace_writer *writer, GError **error);
[[nodiscard]]
bool trace_writer_resume(struct trace_writer *writer, bool afresh, guint *run, GError **error);
[[nodiscard]]
bool trace_writer_add(const struct window *window, void *writer, GError **error);
[[nodiscard]]
bool trace_writer_rewrite(struct trace_writer *writer, const GPtrArray *windows, GError **error);
[[nodiscard]]
bool trace_writer_close(struct trace_writer *writer, GError **error);
void trace_writer_clear(struct trace_writer *writer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TraceWriter, trace_writer_clear)

#endif /* KWATT_WRITER_H */
