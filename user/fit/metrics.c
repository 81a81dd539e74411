// SPDX-License-Identifier: GPL-2.0-or-later
/* How far estimates are from a meter. DRE is equation 6 of Davis et al.: RMSE / (maximum - idle). */

#include <math.h>

#include "fit/metrics.h"
#include "fit/pstates.h"
#include "fit/samples.h"
#include "model/predict.h"

GArray *outcomes_new(void)
{
	return g_array_new(false, false, sizeof(struct outcome));
}

/* Adds those windows of @set that have both an estimate and a reading. */
bool outcomes_add(GArray *outcomes, const struct model *model, const struct trace *trace,
		  struct window_set set, GError **error)
{
	g_autofree struct prediction *predictions = predict(model, trace, set.windows, set.count, error);

	for (size_t i = 0; predictions && i < set.count; i++) {
		guint32 window = set.windows ? set.windows[i] : i;
		struct outcome outcome = { window, 0, predictions[i].watts, window_watts(trace, window) };

		if (!isnan(outcome.estimate) && outcome.measured > 0)
			g_array_append_val(outcomes, outcome);
	}
	return predictions;
}

static double error_pct(const struct outcome *outcome)
{
	return 100 * fabs(outcome->estimate / outcome->measured - 1);
}

double outcomes_mape_pct(const GArray *outcomes)
{
	double sum = 0;

	for_each_item(outcome, outcome, outcomes)
		sum += error_pct(outcome);
	return sum / outcomes->len;
}

/* The least and the most of the folds' mean errors. Each fold's outcomes are together. */
void outcomes_fold_spread_pct(const GArray *outcomes, double spread[2])
{
	double sum = 0, count = 0;

	spread[0] = NAN;
	spread[1] = NAN;
	for (guint i = 0; i < outcomes->len; i++) {
		const struct outcome *outcome = item(outcomes, outcome, i);

		sum += error_pct(outcome);
		count++;
		if (i + 1 < outcomes->len && outcome[1].fold == outcome->fold)
			continue;
		spread[0] = fmin(spread[0], sum / count);
		spread[1] = fmax(spread[1], sum / count);
		sum = 0;
		count = 0;
	}
}

double *outcomes_sorted_errors_pct(const GArray *outcomes)
{
	double *errors = g_new(double, outcomes->len + 1);

	for (guint i = 0; i < outcomes->len; i++)
		errors[i] = error_pct(item(outcomes, outcome, i));
	qsort(errors, outcomes->len, sizeof(*errors), compare_doubles);
	return errors;
}

/* @idle_watts is NaN unless the user knows it. With several P-states, idle is the least of theirs. */
struct dynamic_range dynamic_range_of(const struct trace *trace, double idle_watts)
{
	guint32 idle = GPOINTER_TO_UINT(g_hash_table_lookup(trace->labels[LABEL_WORKLOAD].ids, "idle"));
	double least = INFINITY, most = 0, idle_khz = INFINITY, idle_sum = 0, idle_count = 0;

	for (size_t row = 0; row < trace->nr_rows; row++) {
		double watts = trace->watts[row], khz = trace_khz(trace, row);

		if (!(watts > 0))
			continue;
		least = MIN(least, watts);
		most = MAX(most, watts);
		if (!idle || trace_label(trace, LABEL_WORKLOAD, row) != idle || khz > idle_khz * 1.01)
			continue;
		if (khz < idle_khz / 1.01) {
			idle_khz = khz;
			idle_sum = 0;
			idle_count = 0;
		}
		idle_sum += watts;
		idle_count++;
	}
	if (!isnan(idle_watts))
		return (struct dynamic_range){ idle_watts, most, "given" };
	if (idle_count)
		return (struct dynamic_range){ idle_sum / idle_count, most, "the idle workload" };
	return (struct dynamic_range){ least, most, "the minimum, standing in for idle" };
}

/* The time since the window before, where that makes sense, and else the usual time. */
static double window_length(const struct trace *trace, size_t window)
{
	size_t row = trace->window_start[window];

	if (trace->spacing_s && trace->continues[window] && trace->time_s[row] > trace->time_s[row - 1])
		return trace->time_s[row] - trace->time_s[row - 1];
	return trace->spacing_s ?: 1;
}

/* There is at least one outcome. */
struct metrics metrics_of(const GArray *outcomes, const struct trace *trace, struct dynamic_range range)
{
	g_autofree double *errors = outcomes_sorted_errors_pct(outcomes);
	double squares = 0, estimated = 0, measured = 0, rmse;
	size_t count = outcomes->len;

	for_each_item(outcome, outcome, outcomes) {
		double length = window_length(trace, outcome->window);

		squares += pow(outcome->estimate - outcome->measured, 2);
		estimated += length * outcome->estimate;
		measured += length * outcome->measured;
	}
	rmse = sqrt(squares / count);
	return (struct metrics){
		.count = count,
		.mape_pct = outcomes_mape_pct(outcomes),
		.median_pct = (errors[(count - 1) / 2] + errors[count / 2]) / 2,
		.p90_pct = errors[(9 * count - 1) / 10],
		.rmse_watts = rmse,
		.dre_pct = range.max_watts > range.idle_watts ? 100 * rmse / (range.max_watts - range.idle_watts) :
								NAN,
		.energy_pct = 100 * (estimated / measured - 1),
	};
}

/* Fills @group_of for each outcome, and returns the groups' names. */
static GPtrArray *group_by_pstate(const GArray *outcomes, const struct trace *trace, guint32 *group_of)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	struct pstate_rows states;

	for (guint i = 0; i < outcomes->len; i++)
		group_of[i] = window_main_row(trace, item(outcomes, outcome, i)->window);
	pstate_rows_find(&states, trace, group_of, outcomes->len, true);
	for (guint i = 0; i < outcomes->len; i++)
		group_of[i] = pstate_nearest(&states, trace_khz(trace, group_of[i]));
	for (guint s = 0; s < states.count; s++)
		g_ptr_array_add(names, g_strdup_printf("%.0f MHz", states.khz[s] / 1000));
	g_free(states.rows);
	return names;
}

static GPtrArray *group_by_label(const GArray *outcomes, const struct trace *trace, enum label label,
				 guint32 *group_of)
{
	for (guint i = 0; i < outcomes->len; i++)
		group_of[i] = window_label(trace, label, item(outcomes, outcome, i)->window);
	return g_ptr_array_ref(trace->labels[label].names);
}

static void clear_slice(void *slice)
{
	g_free(((struct slice *)slice)->name);
}

/* Empty if the trace has no such column. Each slice's DRE is over the whole trace's range. */
GArray *slices_of(const GArray *outcomes, const struct trace *trace, struct dynamic_range range,
		  enum slicing slicing)
{
	enum label label = slicing == BY_WORKLOAD ? LABEL_WORKLOAD : LABEL_MACHINE;
	GArray *slices = g_array_new(false, false, sizeof(struct slice));
	g_autofree guint32 *group_of = g_new(guint32, outcomes->len);
	g_autoptr(GPtrArray) names = nullptr;

	g_array_set_clear_func(slices, clear_slice);
	if (slicing == BY_PSTATE ? !trace->khz : !trace->labels[label].of_row)
		return slices;
	names = slicing == BY_PSTATE ? group_by_pstate(outcomes, trace, group_of) :
				       group_by_label(outcomes, trace, label, group_of);
	g_autofree size_t *starts = g_new(size_t, names->len + 1);
	g_autofree guint32 *order = sort_by_group(nullptr, group_of, outcomes->len, names->len, starts);

	for (guint g = 0; g < names->len; g++) {
		g_autoptr(GArray) own = outcomes_new();

		for (size_t i = starts[g]; i < starts[g + 1]; i++)
			g_array_append_vals(own, item(outcomes, outcome, order[i]), 1);
		if (own->len)
			g_array_append_vals(slices, &(struct slice){ g_strdup(names->pdata[g]),
								     metrics_of(own, trace, range) }, 1);
	}
	return slices;
}
