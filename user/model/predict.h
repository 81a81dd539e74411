/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_PREDICT_H
#define KWATT_PREDICT_H

#include "model/model.h"
#include "trace/trace.h"

struct prediction {
	double watts;		/* NaN if the window lacks a value that the model needs */
	double out_of_range;	/* the share of its time */
};

/* A model in the kernel's form. */
typedef struct evaluator {
	const struct model *model;
	GBytes *image;
	struct kwatt_tables tables;
} Evaluator;

[[nodiscard]]
struct evaluator *evaluator_new(const struct model *model, GError **error);
double evaluator_watts(const struct evaluator *evaluator, guint domain, double khz, const double *values);
void evaluator_free(struct evaluator *evaluator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Evaluator, evaluator_free)

[[nodiscard]]
struct prediction *predict(const struct model *model, const struct trace *trace,
			   const guint32 *windows, size_t count, GError **error);

#endif /* KWATT_PREDICT_H */
