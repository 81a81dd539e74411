/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_WRITER_H
#define KWATT_WRITER_H

#include <stdio.h>

#include "kernel/stream.h"

/* Set the first five fields, and zero the rest. */
struct trace_writer {
	const char *path;
	const GArray *events;
	const char *workload;	/* or NULL */
	bool metered;
	guint pmu_slots;

	char *partial_path;
	FILE *file;
	double time_s;
	bool has_khz;
	bool has_isolated;
	size_t nr_windows;
};

bool trace_writer_open(struct trace_writer *writer, GError **error);
bool trace_writer_add(struct trace_writer *writer, const struct window *window, double watts,
		      GError **error);
bool trace_writer_close(struct trace_writer *writer, GError **error);

#endif /* KWATT_WRITER_H */
