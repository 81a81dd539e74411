/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_FRAME_H
#define KWATT_FRAME_H

#include "report/cap.h"
#include "report/lines.h"

struct cpu_figures {
	guint cpu;
	double mhz;	/* 0 if it is not known */
	double joules;	/* above idle, so far */
	double watts;
};

/* One moment of kwatt top. */
struct frame {
	struct status status;
	double watts;			/* NaN with no reading */
	GArray *history;		/* of watts, up to this frame's */
	GArray *cpus;			/* empty without privilege */
	struct accounts *growth;	/* since the last frame, or NULL */
	const char *why_no_cgroups;
	enum grouping grouping;
	bool by_name;			/* and not by watts */
};

GStrv frame_lines(const struct frame *frame, int width, int height);
json_t *frame_json(const struct frame *frame);

#endif /* KWATT_FRAME_H */
