// SPDX-License-Identifier: GPL-2.0-or-later
/* Estimating each window with a model that was trained without it. */

#include <math.h>

#include "fit/validate.h"
#include "model/predict.h"

#define NR_FOLDS	5
/* Neighbours in time are near copies, so they stay on one side. */
#define BLOCK_WINDOWS	20

static bool varies(const struct dataset *dataset, enum label label)
{
	const struct window_set *all = &dataset->all;

	for (size_t i = 1; dataset->trace->labels[label].of_row && i < all->count; i++) {
		if (window_label(dataset->trace, label, all->windows[i]) !=
		    window_label(dataset->trace, label, all->windows[0]))
			return true;
	}
	return false;
}

/* The label whose values are held out whole, or NR_LABELS for none. */
static enum label held_out_label(const struct dataset *dataset, enum split split)
{
	if (split == SPLIT_SEEN)
		return NR_LABELS;
	return varies(dataset, LABEL_WORKLOAD) ? LABEL_WORKLOAD :
	       varies(dataset, LABEL_RUN) ? LABEL_RUN : NR_LABELS;
}

/* What @split holds out of this dataset, in words. */
const char *split_unit(const struct dataset *dataset, enum split split)
{
	enum label label = held_out_label(dataset, split);

	if (label != NR_LABELS)
		return label == LABEL_WORKLOAD ? "workloads" : "runs";
	return split == SPLIT_SEEN ? "rows" : "stretches of time";
}

static guint32 *assign_folds(const struct dataset *dataset, enum split split)
{
	const struct trace *trace = dataset->trace;
	enum label label = held_out_label(dataset, split);
	size_t count = dataset->all.count;
	size_t block = trace->time_s ? CLAMP(count / (4 * NR_FOLDS), 1, BLOCK_WINDOWS) : 1;
	guint32 *folds = g_new(guint32, count);
	g_autofree guint32 *rank = NULL;
	guint32 ranked = 0;

	if (label != NR_LABELS)
		rank = g_new0(guint32, trace->labels[label].names->len);
	for (size_t i = 0; i < count; i++) {
		if (rank) {
			guint32 id = window_label(trace, label, dataset->all.windows[i]);

			rank[id] = rank[id] ?: ++ranked;
			folds[i] = rank[id] % NR_FOLDS;
		} else if (split == SPLIT_SEEN) {
			/* Each round of folds is turned, so that a periodic trace cannot line up. */
			folds[i] = (i / block + (guint32)(i / block / NR_FOLDS * 2654435761U) / 65536) %
				   NR_FOLDS;
		} else {
			folds[i] = i * NR_FOLDS / count;
		}
	}
	return folds;
}

static bool estimate_fold(const struct dataset *dataset, const struct fit_options *options,
			  const guint32 *folds, guint fold, double *estimates, GError **error)
{
	g_autofree guint32 *training = g_new(guint32, dataset->all.count);
	g_autofree guint32 *held_out = g_new(guint32, dataset->all.count);
	g_autofree struct prediction *predictions = NULL;
	g_autoptr(Model) model = NULL;
	size_t nr_training = 0, nr_held_out = 0;

	for (size_t i = 0; i < dataset->all.count; i++) {
		if (folds[i] == fold)
			held_out[nr_held_out++] = dataset->all.windows[i];
		else
			training[nr_training++] = dataset->all.windows[i];
	}
	if (!nr_held_out)
		return true;
	model = train(dataset, (struct window_set){ training, nr_training }, options);
	predictions = predict(model, dataset->trace, held_out, nr_held_out, error);
	for (size_t i = 0, next = 0; predictions && i < dataset->all.count; i++) {
		if (folds[i] == fold)
			estimates[i] = predictions[next++].watts;
	}
	return predictions;
}

/* Returns an estimate for each of the dataset's windows. */
double *cross_validate(const struct dataset *dataset, const struct fit_options *options,
		       enum split split, GError **error)
{
	g_autofree guint32 *folds = assign_folds(dataset, split);
	g_autofree double *estimates = g_new(double, dataset->all.count);

	for (guint fold = 0; fold < NR_FOLDS; fold++) {
		if (!estimate_fold(dataset, options, folds, fold, estimates, error))
			return NULL;
	}
	return g_steal_pointer(&estimates);
}

double mean_error_pct(const struct dataset *dataset, const double *estimates)
{
	double sum = 0;

	for (size_t i = 0; i < dataset->all.count; i++)
		sum += fabs(estimates[i] / window_watts(dataset->trace, dataset->all.windows[i]) - 1);
	return 100 * sum / dataset->all.count;
}
