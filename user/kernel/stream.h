/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_USER_STREAM_H
#define KWATT_USER_STREAM_H

#include "kernel/control.h"

struct window_row {
	char domain[KWATT_NAME_BYTES];
	double khz;
	double share;
	double util_pct;
	double isolated_util_pct;	/* NaN with no isolated CPU */
	double rates[KWATT_MAX_FEATURES];
};

struct window {
	guint32 sequence;
	double seconds;
	double watts;	/* NaN with no model */
	GArray *rows;
};

/* The module's windows, one by one. */
typedef struct stream {
	struct link *link;
	struct link *prompter;
	gint64 due_us;
	guint window_ms;
	bool arrived;
	struct window window;
} Stream;

/* What to count besides the model's needs. */
struct recording {
	GArray *events;
	GArray *grid_khz;
	guint window_ms;
};

struct stream *stream_open(const struct recording *recording, GError **error);
bool stream_wait(struct stream *stream, int timeout_ms, GError **error);
void stream_close(struct stream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stream, stream_close)

#endif /* KWATT_USER_STREAM_H */
