// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The default model. Curves carry it to workloads that it has
 * not seen, and layers of regions correct them where it has. This file chooses
 * the rows and inputs that both are fitted to. docs/reference/methods.md has the reasons.
 */

#include "fit/layered.h"
#include "fit/shortlist.h"
#include "trace/history.h"

/* This bounds the time to train. It is three windows for each region that the layers can have. */
constexpr int MOST_WINDOWS = 50000;
constexpr int BLOCK_WINDOWS = 100;
constexpr int MOST_FEATURES = 40;
constexpr int GLITCH_RATIO = 500;

/* Meters and heat both lag, by the last window and by the last few. */
static const guint memories[] = { 1, 3 };

/* Cuts @set down to evenly spread blocks. Returns its new windows, for the caller to free, or NULL. */
guint32 *layered_thin(struct window_set *set)
{
	guint32 *kept = set->count > MOST_WINDOWS ? g_new(guint32, MOST_WINDOWS) : nullptr;

	for (size_t i = 0; kept && i < MOST_WINDOWS; i++)
		kept[i] = set->windows[(i - i % BLOCK_WINDOWS) * set->count / MOST_WINDOWS + i % BLOCK_WINDOWS];
	if (kept)
		*set = (struct window_set){ kept, MOST_WINDOWS };
	return kept;
}

#define for_each_row_in(row, trace, set) \
	for (size_t i_ = 0; i_ < (set).count; i_++) \
		for_each_row_of(row, trace, (set).windows[i_])

/* The range of @values in @set. Returns whether it leaves out glitches, which would set the feature's scale. */
static bool find_range(const struct trace *trace, struct window_set set, const double *values, double range[2])
{
	double largest, usual[2] = { INFINITY, -INFINITY };
	size_t glitches = 0;

	range[0] = INFINITY;
	range[1] = -INFINITY;
	for_each_row_in(row, trace, set) {
		range[0] = MIN(range[0], values[row]);
		range[1] = MAX(range[1], values[row]);
	}
	largest = fmax(-range[0], range[1]);
	for_each_row_in(row, trace, set) {
		if (fabs(values[row]) > largest / GLITCH_RATIO) {
			glitches++;
		} else {
			usual[0] = MIN(usual[0], values[row]);
			usual[1] = MAX(usual[1], values[row]);
		}
	}
	if (glitches > MAX(set.count / 100, 1) || !(usual[0] < usual[1]) ||
	    fmax(-usual[0], usual[1]) > largest / GLITCH_RATIO / 2)
		return false;
	memcpy(range, usual, sizeof(usual));
	return true;
}

static struct column *clipped_copy(const struct trace *trace, const struct column *of, const double range[2])
{
	struct column *column = g_new(struct column, 1);

	*column = (struct column){ g_strdup(of->name), g_new(double, trace->nr_rows) };
	for (size_t row = 0; row < trace->nr_rows; row++)
		column->values[row] = CLAMP(of->values[row], range[0], range[1]);
	return column;
}

/* Adds the frequency and the history to @features. New columns go into @derived too, which owns them. */
void layered_features(const struct dataset *dataset, struct window_set set, GPtrArray *features,
		      GPtrArray *derived)
{
	const struct trace *trace = dataset->trace;
	double ranges[MOST_FEATURES][2];

	shortlist_most_useful(dataset, set, MOST_FEATURES, features);
	guint count = features->len;
	for (guint f = 0; f < count; f++) {
		if (!find_range(trace, set, ((struct column *)features->pdata[f])->values, ranges[f]))
			continue;
		features->pdata[f] = clipped_copy(trace, features->pdata[f], ranges[f]);
		g_ptr_array_add(derived, features->pdata[f]);
	}
	if (trace->khz)
		g_ptr_array_add(features, trace_column(trace, "freq_khz"));

	for (size_t m = 0; trace->spacing_s && m < G_N_ELEMENTS(memories); m++) {
		for (guint f = 0; f < count; f++) {
			struct column *past = history_column(trace, set, features->pdata[f], memories[m]);

			/* It may remember windows outside the set, and outside its range. */
			for_each_row_in(row, trace, set)
				past->values[row] = CLAMP(past->values[row], ranges[f][0], ranges[f][1]);
			g_ptr_array_add(derived, past);
			g_ptr_array_add(features, past);
		}
	}
}

/* Adds the layers. @rows are all of the trace's, @by_curves the watts that its curves give them, and @states picks those to fit. */
void fit_layered(const struct samples *rows, const double *by_curves, const struct pstate_rows *states,
		 const struct trace *trace, const struct fit_options *options, const struct model *model,
		 struct component *component)
{
	size_t count = states->starts[states->count];
	g_autoptr(Samples) samples = samples_pick(rows, states->rows, count, nullptr, rows->nr_features);
	g_autofree double *watts = g_new(double, 3 * count);
	double *weights = watts + count, *estimates = watts + 2 * count;
	const struct layered_problem problem = {
		samples, model, model_find_feature(model, "freq_khz"), options->seed, options->draft
	};

	for (size_t i = 0; i < count; i++) {
		/* Errors are relative, and a row's imputed part of a window can be nothing at all. */
		watts[i] = fmax(samples->y[i], trace->watts[states->rows[i]] / (10 * trace_nr_domains(trace)));
		weights[i] = trace_share(trace, states->rows[i]);
		estimates[i] = by_curves[states->rows[i]];
	}
	samples->y = watts;
	samples->weight = weights;
	fit_layers(&problem, estimates, component);
}
