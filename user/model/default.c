// SPDX-License-Identifier: GPL-2.0-or-later
/* The model that needs no training: a straight line in utilisation for each P-state. */

#include "model/model.h"

/* A guess: the lowest P-state runs at this share of the highest one's voltage. */
#define LOWEST_VOLTAGE 0.7

/* Switching power goes with V^2 f. */
static double share_of_top(double khz, double low_khz, double top_khz)
{
	double volts;

	if (khz >= top_khz)
		return 1;
	volts = LOWEST_VOLTAGE + (1 - LOWEST_VOLTAGE) * (khz - low_khz) / (top_khz - low_khz);
	return volts * volts * khz / top_khz;
}

/* @full_util_pct is under 100 where some CPUs are offline. */
struct model *model_default(double idle_watts, double max_watts, const GArray *grid_khz,
			    double full_util_pct)
{
	g_autofree char *origin = g_strdup_printf("utilisation, from %g W idle to %g W", idle_watts,
						  max_watts);
	struct model *model = model_new("default", origin);
	const guint32 unknown = 0, *khz = grid_khz->len ? (const guint32 *)grid_khz->data : &unknown;
	guint count = MAX(grid_khz->len, 1);
	struct component *component;

	model_add_feature(model, "cpu_util_pct", 0, 100);
	model_add_domain(model, "cpu", NULL);
	component = model_add_component(model, "machine", 0);
	component->bounds[0] = idle_watts;
	component->bounds[1] = max_watts;
	for (guint i = 0; i < count; i++) {
		struct pstate *pstate = component_add_pstate(component, khz[i]);
		double watts = (max_watts - idle_watts) * share_of_top(khz[i], khz[0], khz[count - 1]);

		pstate->busy_watts = watts * 100 / full_util_pct;
		region_add_plain_term(pstate_add_region(pstate, idle_watts), 0, watts / full_util_pct);
	}
	return model;
}
