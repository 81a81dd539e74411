// SPDX-License-Identifier: GPL-2.0-or-later
/* Cluster power as the sum over machines (equation 5 of Davis et al.), and how many to meter. */

#include <math.h>

#include "fit/fleet.h"
#include "fit/samples.h"
#include "fit/spread.h"

struct fleet *fleet_new(const struct trace *trace)
{
	const struct labels *labels = &trace->labels[LABEL_MACHINE];
	g_autofree guint32 *machine_of = g_new(guint32, trace->nr_windows);
	g_autofree guint32 *numbers = g_new0(guint32, labels->names->len + trace->files->len);
	struct fleet *fleet = g_new(struct fleet, 1);

	fleet->trace = trace;
	fleet->names = g_ptr_array_new_with_free_func(g_free);
	for (size_t window = 0; window < trace->nr_windows; window++) {
		size_t row = trace->window_start[window];
		const struct trace_file *file = trace_file_of(trace, row);
		guint32 label = trace_label(trace, LABEL_MACHINE, row);
		guint32 *number = &numbers[label ?: labels->names->len + (file - trace_file_of(trace, 0))];

		if (!*number) {
			g_ptr_array_add(fleet->names, label ? g_strdup(labels->names->pdata[label]) :
							      g_filename_display_name(file->path));
			*number = fleet->names->len;
		}
		machine_of[window] = *number - 1;
	}
	fleet->starts = g_new(size_t, fleet->names->len + 1);
	fleet->windows = sort_by_group(nullptr, machine_of, trace->nr_windows, fleet->names->len, fleet->starts);
	return fleet;
}

void fleet_free(struct fleet *fleet)
{
	g_ptr_array_unref(fleet->names);
	g_free(fleet->starts);
	g_free(fleet->windows);
	g_free(fleet);
}

struct reading {
	double time_s;
	double estimate;
	double measured;
};

/* One machine's readings that have a time and an estimate, by time. */
static GArray *readings_of(const struct fleet *fleet, guint machine, const double *estimates)
{
	const struct trace *trace = fleet->trace;
	GArray *readings = g_array_new(false, false, sizeof(struct reading));

	for (size_t i = fleet->starts[machine]; i < fleet->starts[machine + 1]; i++) {
		size_t row = trace->window_start[fleet->windows[i]];
		struct reading reading = { trace->time_s[row], estimates[fleet->windows[i]],
					   trace->watts && trace->watts[row] > 0 ? trace->watts[row] : NAN };

		if (!isnan(reading.time_s + reading.estimate))
			g_array_append_val(readings, reading);
	}
	g_array_sort(readings, compare_doubles);
	return readings;
}

/* Each machine adds its reading that is nearest in time, if one is within @reach_s. */
static void add_machine(GArray *moments, const GArray *readings, double reach_s)
{
	const struct reading *r = item(readings, reading, 0), *end = r + readings->len;

	for_each_item(moment, moment, moments) {
		while (r + 1 < end && fabs(r[1].time_s - moment->time_s) <= fabs(r->time_s - moment->time_s))
			r++;
		if (r < end && fabs(r->time_s - moment->time_s) <= reach_s) {
			moment->machines++;
			moment->estimate += r->estimate;
			moment->measured += r->measured;
		} else {
			moment->estimate = NAN;
			moment->measured = NAN;
		}
	}
}

/*
 * @estimates has one for each window, and the trace has times. The moments are
 * the times of the machine with most readings. A missing machine is not zero.
 */
GArray *fleet_sum(const struct fleet *fleet, const double *estimates)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	GArray *moments = g_array_new(false, false, sizeof(struct moment));
	const GArray *fullest = nullptr;

	for (guint machine = 0; machine < fleet->names->len; machine++) {
		GArray *readings = readings_of(fleet, machine, estimates);

		g_ptr_array_add(all, readings);
		fullest = !fullest || readings->len > fullest->len ? readings : fullest;
	}
	for_each_item(reading, reading, fullest)
		g_array_append_vals(moments, &(struct moment){ .time_s = reading->time_s }, 1);
	for (guint machine = 0; machine < all->len; machine++) {
		const GArray *readings = all->pdata[machine];
		g_autofree double *steps = g_new0(double, readings->len + 1);

		for (guint i = 1; i < readings->len; i++)
			steps[i] = item(readings, reading, i)->time_s - item(readings, reading, i - 1)->time_s;
		qsort(steps, readings->len, sizeof(*steps), compare_doubles);
		add_machine(moments, readings, 0.75 * steps[readings->len / 2]);
	}
	return moments;
}

/*
 * How many machines must be metered for the mean of their biases to be within
 * @bound_pct of the fleet's, 19 times in 20:
 *
 *	n = m / (1 + m / fleet_size), where m = (t * spread / bound)^2
 *
 * @spread_pct is the deviation among @sampled machines, two or more. A
 * @fleet_size of 0 is without end.
 */
guint machines_to_meter(double spread_pct, guint sampled, double bound_pct, guint fleet_size)
{
	double endless = pow(student_95(sampled - 1) * spread_pct / bound_pct, 2);

	return CLAMP(ceil(fleet_size ? endless / (1 + endless / fleet_size) : endless), 1, G_MAXINT);
}
