/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_PSTATES_H
#define KWATT_PSTATES_H

#include <uapi/kwatt_image.h>

#include "trace/trace.h"

/* The P-states that some rows of a trace were in, and which rows are nearest to each. */
struct pstate_rows {
	guint count;
	double khz[KWATT_MAX_PSTATES];
	size_t starts[KWATT_MAX_PSTATES + 1];
	guint32 *rows;
};

guint pstate_nearest(const struct pstate_rows *states, double khz);
void pstate_rows_find(struct pstate_rows *states, const struct trace *trace, const guint32 *rows,
		      size_t count, bool by_frequency);

#endif /* KWATT_PSTATES_H */
