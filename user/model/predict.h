/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_PREDICT_H
#define KWATT_PREDICT_H

#include "model/model.h"
#include "trace/trace.h"

struct prediction {
	double watts;		/* NaN if the window lacks a value that the model needs */
	double out_of_range;	/* the share of its time */
};

[[nodiscard]]
struct prediction *predict(const struct model *model, const struct trace *trace,
			   const guint32 *windows, size_t count, GError **error);

#endif /* KWATT_PREDICT_H */
