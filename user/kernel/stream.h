/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_USER_STREAM_H
#define KWATT_USER_STREAM_H

#include "kernel/control.h"

struct window_row {
	char domain[KWATT_NAME_BYTES];
	double khz;
	double share;
	double busy_share;	/* the utilisation and the values are rates over this */
	double util_pct;
	double isolated_util_pct;	/* NaN with no isolated CPU */
	double values[];		/* one for each event of the recording */
};

struct window {
	guint32 sequence;
	double end_s;		/* on CLOCK_MONOTONIC */
	double seconds;
	double watts;		/* NaN with no model */
	double out_of_range;	/* the share of its time */
	GPtrArray *rows;
	double sampling_pct;	/* these two are 0 unless the recording is timed */
	double work_s;

	/* These are for the receiver to set. */
	double meter_watts;
	const char *workload;
	guint run;
};

double window_util_pct(const struct window *window);
double window_khz(const struct window *window);
void window_append(struct window *window, struct window *next);
struct window *window_copy(const struct window *window, guint nr_events);
void window_free(void *window);

/* The module's windows, one by one. */
typedef struct stream {
	struct link *link;
	struct link *prompter;
	gint64 due_us;
	guint window_ms;
	const GArray *events;
	struct window *arrived;
	bool displaced;
} Stream;

/* What to count besides the model's needs. */
struct recording {
	GArray *events;
	GArray *grid_khz;
	GArray *domains;
	guint window_ms;
	bool timed;
	bool yields;	/* to any other recording or model */
};

[[nodiscard]]
struct stream *stream_open(const struct recording *recording, GError **error);
[[nodiscard]]
bool stream_wait(struct stream *stream, int timeout_ms, struct window **window, GError **error);
void stream_close(struct stream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stream, stream_close)

#endif /* KWATT_USER_STREAM_H */
