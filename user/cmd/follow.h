/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_FOLLOW_H
#define KWATT_FOLLOW_H

#include "kernel/stream.h"
#include "meter/meter.h"

/* Set the fields down to @data, and zero the rest. */
typedef struct follower {
	struct stream *stream;
	struct meter *meter;	/* or NULL */
	GPtrArray *spare_meters;	/* to go on to, or NULL */
	double lag_s;
	const char *workload;	/* these two label the windows that arrive */
	guint run;
	GPtrArray *kept;	/* if not NULL, it gets each window once that has been taken */
	/* This, if not NULL, gets each window once the meter has covered it. */
	bool (*take)(const struct window *window, void *data, GError **error);
	void *data;

	GQueue waiting;
	struct window *span;	/* the windows so far of a slow meter's reading, as one */
	bool found_slow;	/* and the kept windows from before that have lost their watts */
	bool meter_failed;	/* and not the stream */
	double followed_s;
	double util_pct[2];	/* the least and the most since the meter last changed */
	double changed_s;
	double doubt_s;		/* since when it should have changed, or 0 */
} Follower;

GPtrArray *follow_new_kept(void);
[[nodiscard]]
bool follow_one_window(struct follower *f, GError **error);
[[nodiscard]]
bool follow_command(struct follower *f, char **command, double duration_s, bool owns_stdout, GError **error);
[[nodiscard]]
bool follow_skip(struct follower *f, GError **error);
[[nodiscard]]
bool follow_finish(struct follower *f, GError **error);
bool follow_find_lag(struct follower *f);
void follow_forget(struct follower *f);
void follow_clear(struct follower *f);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Follower, follow_clear)

#endif /* KWATT_FOLLOW_H */
