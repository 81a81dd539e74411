/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_FOLLOW_H
#define KWATT_FOLLOW_H

#include "kernel/stream.h"
#include "trace/meter.h"

struct follower {
	struct stream *stream;
	struct meter *meter;	/* or NULL */
	double duration_s;	/* 0 for no end */
	GPid child;		/* its end is the end; 0 for none, and once it has ended */
	int child_status;
	/* @meter_watts is NaN where there is no good reading. */
	bool (*take)(const struct window *window, double meter_watts, void *data, GError **error);
	void *data;
};

bool follow_windows(struct follower *follower, GError **error);

#endif /* KWATT_FOLLOW_H */
