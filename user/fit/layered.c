// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The default model. Curves for each P-state carry it to workloads that it has
 * not seen, and layers of regions correct them where it has. This file chooses
 * the rows and inputs that both are fitted to. docs/accuracy.md has the evidence.
 */

#include "fit/layered.h"
#include "fit/regression.h"
#include "trace/history.h"

/* More windows than this improve nothing that the model has room for. */
#define MOST_WINDOWS	50000
#define BLOCK_WINDOWS	100
#define MOST_FEATURES	40
#define STRETCHES	5

/* Meters and heat both lag, by the last window and by the last few. */
static const guint memories[] = { 1, 3 };

/* Cuts @set down to evenly spread blocks. Returns its new windows, for the caller to free, or NULL. */
guint32 *layered_thin(struct window_set *set)
{
	guint32 *kept = set->count > MOST_WINDOWS ? g_new(guint32, MOST_WINDOWS) : NULL;

	for (size_t i = 0; kept && i < MOST_WINDOWS; i++)
		kept[i] = set->windows[(i - i % BLOCK_WINDOWS) * set->count / MOST_WINDOWS + i % BLOCK_WINDOWS];
	if (kept)
		*set = (struct window_set){ kept, MOST_WINDOWS };
	return kept;
}

static void keep_most_useful(const struct dataset *dataset, struct window_set set, GPtrArray *features)
{
	struct dataset offered = { .trace = dataset->trace, .features = features };
	g_autoptr(Samples) samples = window_samples(&offered, set);
	g_autoptr(Moments) moments = moments_of(samples);
	g_autoptr(Regression) r = regression_fit(moments, MOST_FEATURES);

	for (guint f = features->len; f--;) {
		if (!r->uses[f])
			g_ptr_array_remove_index(features, f);
	}
}

/* Adds the frequency to @features, and their history to @derived. */
void layered_features(const struct dataset *dataset, struct window_set set, GPtrArray *features,
		      GPtrArray *derived)
{
	const struct trace *trace = dataset->trace;

	if (features->len > MOST_FEATURES)
		keep_most_useful(dataset, set, features);
	for (size_t m = 0; trace->spacing_s && m < G_N_ELEMENTS(memories); m++) {
		for (guint f = 0; f < features->len; f++)
			g_ptr_array_add(derived, history_column(trace, set, features->pdata[f], memories[m]));
	}
	if (trace->khz)
		g_ptr_array_add(features, trace_column(trace, "freq_khz"));
}

/* Workloads, or stretches of time if there is only one. Each weighs the root of its size in all. */
static void group_and_weigh(const struct trace *trace, const guint32 *rows, size_t count, guint32 *groups,
			    double *weights)
{
	guint nr_labels = trace->labels[LABEL_WORKLOAD].names->len, nr_workloads = 0;
	g_autofree double *sizes = g_new0(double, nr_labels);
	g_autofree guint32 *numbers = g_new(guint32, nr_labels);
	guint32 first = G_MAXUINT32, last = 0;

	for (size_t i = 0; i < count; i++) {
		sizes[trace_label(trace, LABEL_WORKLOAD, rows[i])] += trace_share(trace, rows[i]);
		first = MIN(first, rows[i]);
		last = MAX(last, rows[i]);
	}
	for (guint label = 0; label < nr_labels; label++) {
		numbers[label] = nr_workloads % MOST_GROUPS;
		nr_workloads += sizes[label] > 0;
		sizes[label] = 1 / sqrt(sizes[label]);
	}
	for (size_t i = 0; i < count; i++) {
		guint32 label = trace_label(trace, LABEL_WORKLOAD, rows[i]);

		groups[i] = nr_workloads > 1 ? numbers[label] :
					       (guint64)(rows[i] - first) * STRETCHES / (last - first + 1);
		weights[i] = trace_share(trace, rows[i]) * sizes[label];
	}
}

/* @rows are all of the trace's, and @states picks those to fit. */
void fit_layered(const struct samples *rows, const struct pstate_rows *states, const struct trace *trace,
		 const struct fit_options *options, const struct model *model, struct component *component)
{
	size_t count = states->starts[states->count];
	g_autoptr(Samples) samples = samples_pick(rows, states->rows, count, NULL, rows->nr_features);
	g_autofree double *watts = g_new(double, count);
	g_autofree double *weights = g_new(double, count);
	g_autofree double *estimates = g_new(double, count);
	g_autofree guint32 *groups = g_new(guint32, count);
	const struct layered_problem problem = {
		samples, states, model, groups, model_find_feature(model, "freq_khz"), options->seed, options->draft
	};

	/* Errors are relative, and a row's imputed part of a window can be nothing at all. */
	for (size_t i = 0; i < count; i++)
		watts[i] = fmax(samples->y[i], trace->watts[states->rows[i]] / (10 * trace_nr_domains(trace)));
	group_and_weigh(trace, states->rows, count, groups, weights);
	samples->y = watts;
	samples->weight = weights;

	fit_curves(&problem, component, estimates);
	/* The layers tell workloads apart, so there each row may count for what it is. */
	for (size_t i = 0; i < count; i++)
		weights[i] = trace_share(trace, states->rows[i]);
	fit_layers(&problem, estimates, component);
}
