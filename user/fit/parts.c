// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Total power as CPU plus disk plus the rest (equation 1 of Piga et al.). The
 * method fits the main part: the CPU if it was measured, and else the rest. Each
 * other part is its mean in each of the main one's P-states and clusters, or for
 * the disk one line in the disk_* features.
 */

#include <math.h>

#include "fit/mixed.h"
#include "fit/parts.h"

#define PREFIX "watts_"

static double *rest_watts(const struct trace *trace)
{
	double *rest = g_memdup2(trace->watts, trace->nr_rows * sizeof(double));

	for (guint p = 0; p < trace->parts->len; p++) {
		for (size_t row = 0; row < trace->nr_rows; row++)
			rest[row] -= ((struct column *)trace->parts->pdata[p])->values[row];
	}
	for (size_t row = 0; row < trace->nr_rows; row++)
		rest[row] = fmax(rest[row], 0);
	return rest;
}

/* For each row of the trace. */
double *parts_main_watts(const struct trace *trace)
{
	const struct column *cpu = trace_column(trace, PREFIX "cpu");

	return cpu ? g_memdup2(cpu->values, trace->nr_rows * sizeof(double)) : rest_watts(trace);
}

static void copy_regions(struct component *to, const struct component *from, double watts)
{
	for_each_item(pstate, main, from->pstates) {
		struct pstate *pstate = component_add_pstate(to, main->khz);

		g_array_append_vals(pstate->axes, main->axes->data, main->axes->len);
		for_each_item(region, region, main->regions) {
			struct region *own = pstate_add_region(pstate, watts);

			for (guint a = 0; a < main->axes->len; a++)
				own->centroid[a] = region->centroid[a];
		}
	}
}

static void add_disk_line(struct component *disk, const struct model *model, double watts)
{
	struct region *region = pstate_add_region(component_add_pstate(disk, 0), watts);

	for (guint f = 0; f < model->features->len; f++) {
		const struct feature *feature = item(model->features, feature, f);

		if (g_str_has_prefix(feature->name, "disk_") && feature->range[1] > feature->range[0])
			region_add_plain_term(region, f, 0);
	}
}

/* Starts from the part's mean, and lets the joint fit move each constant or slope. */
static void add_part(struct mixed_problem *problem, struct model *model, const char *name, bool linear)
{
	struct component *part = model_add_component(model, name, 0);
	double mean = 0;

	for (size_t i = 0; i < problem->set.count; i++) {
		double watts = problem->watts[problem->dataset->trace->window_start[problem->set.windows[i]]];

		mean += watts / problem->set.count;
		part->bounds[1] = fmax(part->bounds[1], 1.5 * watts);
	}
	if (linear)
		add_disk_line(part, model, mean);
	else
		copy_regions(part, item(model->components, component, 0), mean);
	problem->components = part;
	mixed_refit(problem);
}

/* @model has the main part as its one component. */
void parts_add_others(struct model *model, const struct dataset *dataset, struct window_set set,
		      bool linear_disk)
{
	const struct trace *trace = dataset->trace;
	const struct column *cpu = trace_column(trace, PREFIX "cpu");
	struct mixed_problem problem = { .dataset = dataset, .set = set, .model = model };
	struct component *main = item(model->components, component, 0);
	g_autofree double *rest = cpu ? rest_watts(trace) : nullptr;

	g_free(main->name);
	main->name = g_strdup(cpu ? "cpu" : "rest");
	for (guint p = 0; p < trace->parts->len; p++) {
		const struct column *column = trace->parts->pdata[p];

		problem.watts = column->values;
		if (column != cpu)
			add_part(&problem, model, column->name + strlen(PREFIX),
				 linear_disk && !strcmp(column->name, PREFIX "disk"));
	}
	problem.watts = rest;
	if (rest)
		add_part(&problem, model, "rest", false);
}
