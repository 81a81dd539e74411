/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_DATASET_H
#define KWATT_DATASET_H

#include "fit/samples.h"
#include "trace/trace.h"

/* The part of a trace that can be trained on. */
typedef struct dataset {
	const struct trace *trace;
	GPtrArray *features;	/* columns */
	struct window_set all;	/* these have watts, and every feature */
	bool has_parts;		/* that a model can have as components, beside the rest */
	GPtrArray *notes;	/* what was left out, and why */
} Dataset;

[[nodiscard]]
struct dataset *dataset_new(const struct trace *trace, char *const *feature_names, const char *workload,
			    GError **error);
[[nodiscard]]
bool dataset_require_load(const struct dataset *dataset, GError **error);
void dataset_free(struct dataset *dataset);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dataset, dataset_free)

size_t window_main_row(const struct trace *trace, size_t window);
struct window_set spread_windows(struct window_set set, size_t most);
struct samples *window_samples(const struct dataset *dataset, struct window_set set);

static inline double window_watts(const struct trace *trace, size_t window)
{
	return trace->watts[trace->window_start[window]];
}

static inline guint32 window_label(const struct trace *trace, enum label label, size_t window)
{
	return trace_label(trace, label, trace->window_start[window]);
}

#endif /* KWATT_DATASET_H */
