// SPDX-License-Identifier: GPL-2.0-or-later
/* Estimating each window with a model that was trained without it. */

#include "fit/validate.h"
#include "progress.h"

constexpr int NR_FOLDS = 5;
/* Neighbours in time are near copies, so they stay on one side. */
constexpr int BLOCK_WINDOWS = 20;
/* For an estimate of the error, so many windows are plenty. */
constexpr int DRAFT_WINDOWS = 100000;
constexpr int CHAOS_TEST_RATIO = 10;

const char *const split_names[NR_SPLITS] = { "unseen", "seen", "piga", "chaos" };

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
	if (split == SPLIT_UNSEEN && varies(dataset, LABEL_WORKLOAD))
		return LABEL_WORKLOAD;
	return (split == SPLIT_UNSEEN || split == SPLIT_CHAOS) && varies(dataset, LABEL_RUN) ? LABEL_RUN :
											       NR_LABELS;
}

/* What @split holds out of this dataset, in words. */
const char *split_unit(const struct dataset *dataset, enum split split)
{
	enum label label = held_out_label(dataset, split);

	if (label != NR_LABELS)
		return label == LABEL_WORKLOAD ? "workloads" : "runs";
	if (split == SPLIT_CHAOS)
		return "stretches of each workload";
	return split == SPLIT_UNSEEN ? "stretches of time" : "rows";
}

/* Each value of @label goes whole into the next fold. */
static void fold_by_label(const struct dataset *dataset, enum label label, guint32 *folds)
{
	g_autofree guint32 *rank = g_new0(guint32, dataset->trace->labels[label].names->len);
	guint32 ranked = 0;

	for (size_t i = 0; i < dataset->all.count; i++) {
		guint32 id = window_label(dataset->trace, label, dataset->all.windows[i]);

		rank[id] = rank[id] ?: ++ranked;
		folds[i] = rank[id] % NR_FOLDS;
	}
}

/* Cuts each workload, or the whole if there is one, into stretches. */
static void fold_by_stretch(const struct dataset *dataset, guint32 *folds)
{
	guint nr_workloads = dataset->trace->labels[LABEL_WORKLOAD].names->len;
	g_autofree size_t *sizes = g_new0(size_t, nr_workloads);
	g_autofree size_t *passed = g_new0(size_t, nr_workloads);

	for (size_t i = 0; i < dataset->all.count; i++)
		sizes[window_label(dataset->trace, LABEL_WORKLOAD, dataset->all.windows[i])]++;
	for (size_t i = 0; i < dataset->all.count; i++) {
		guint32 id = window_label(dataset->trace, LABEL_WORKLOAD, dataset->all.windows[i]);

		folds[i] = (passed[id]++ * NR_FOLDS / sizes[id] + id) % NR_FOLDS;
	}
}

/* Deals blocks to the folds in turn, each round from a random one, so that no period lines up. */
static void fold_by_block(size_t count, size_t block, guint nr_folds, guint32 seed, guint32 *folds)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
	guint turn = 0;

	for (size_t i = 0; i < count; i++) {
		if (i % (block * nr_folds) == 0)
			turn = g_rand_int_range(rand, 0, nr_folds);
		folds[i] = (i / block + turn) % nr_folds;
	}
}

static guint32 *assign_folds(const struct dataset *dataset, enum split split, guint32 seed)
{
	enum label label = held_out_label(dataset, split);
	size_t count = dataset->all.count;
	guint32 *folds = g_new(guint32, count);

	if (label != NR_LABELS)
		fold_by_label(dataset, label, folds);
	else if (split == SPLIT_PIGA)
		fold_by_block(count, 1, 2, seed, folds);
	else if (split == SPLIT_SEEN)
		fold_by_block(count, dataset->trace->time_s ? CLAMP(count / (4 * NR_FOLDS), 1, BLOCK_WINDOWS) : 1,
			      NR_FOLDS, seed, folds);
	else
		fold_by_stretch(dataset, folds);
	return folds;
}

static void thin(struct window_set *set, size_t most)
{
	for (size_t i = 0; most < set->count && i < most; i++)
		set->windows[i] = set->windows[i * set->count / most];
	set->count = MIN(set->count, most);
}

static bool estimate_fold(const struct dataset *dataset, const struct fit_options *options,
			  enum split split, const guint32 *folds, guint fold, GArray *outcomes,
			  GError **error)
{
	g_autofree guint32 *room = g_new(guint32, 2 * dataset->all.count);
	struct window_set training = { .windows = room }, held_out = { .windows = room + dataset->all.count };

	for (size_t i = 0; i < dataset->all.count; i++) {
		struct window_set *set = (folds[i] == fold) == (split == SPLIT_CHAOS) ? &training : &held_out;

		set->windows[set->count++] = dataset->all.windows[i];
	}
	if (!training.count || !held_out.count)
		return true;
	if (split == SPLIT_CHAOS)
		thin(&training, held_out.count / CHAOS_TEST_RATIO + 1);
	if (options->draft)
		thin(&held_out, held_out.count / (dataset->all.count / DRAFT_WINDOWS + 1) + 1);
	g_autoptr(Model) model = train(dataset, training, options);
	return outcomes_add(outcomes, model, dataset->trace, held_out, error);
}

/* Returns the outcome of each window each time that it was held out. */
GArray *cross_validate(const struct dataset *dataset, const struct fit_options *options,
		       enum split split, GError **error)
{
	g_autofree guint32 *folds = assign_folds(dataset, split, options->seed);
	g_autoptr(GArray) outcomes = outcomes_new();
	g_autofree char *what = g_strdup_printf("validating %s on held-out %s", options->method->name,
						split_unit(dataset, split));
	GArray *of_fold[NR_FOLDS];
	GError *errors[NR_FOLDS] = {};
	bool ok = true;

	/* The papers' solvers use the threads themselves, and a fold's rows may fill the memory. */
#pragma omp parallel for schedule(dynamic) if (!options->method->fit)
	for (guint fold = 0; fold < NR_FOLDS; fold++) {
		progress(what, fold, NR_FOLDS);
		of_fold[fold] = outcomes_new();
		estimate_fold(dataset, options, split, folds, fold, of_fold[fold], &errors[fold]);
	}
	for (guint fold = 0; fold < NR_FOLDS; fold++) {
		for_each_item(outcome, outcome, of_fold[fold])
			outcome->fold = fold;
		g_array_append_vals(outcomes, of_fold[fold]->data, of_fold[fold]->len);
		g_array_unref(of_fold[fold]);
		if (errors[fold])
			g_propagate_error(ok ? error : nullptr, errors[fold]);
		ok &= !errors[fold];
	}
	return ok ? g_steal_pointer(&outcomes) : nullptr;
}
