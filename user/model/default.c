// SPDX-License-Identifier: GPL-2.0-or-later
/* The model that needs no training: a straight line in utilisation for each P-state. */

#include "kernel/cpus.h"
#include "model/model.h"

/* Guesses, for a machine of which nothing is known but its architecture and size. */
#ifdef __aarch64__
constexpr double IDLE_WATTS = 2.0;
constexpr double IDLE_WATTS_PER_CPU = 0.2;
constexpr double BUSY_WATTS_PER_CPU = 1.2;
#else
constexpr double IDLE_WATTS = 8.0;
constexpr double IDLE_WATTS_PER_CPU = 1.0;
constexpr double BUSY_WATTS_PER_CPU = 4.0;
#endif

/* A guess: the lowest P-state runs at this share of the highest one's voltage. */
constexpr double LOWEST_VOLTAGE = 0.7;

/* Switching power goes with V^2 f. */
static double switching_power(double khz, double low_khz, double top_khz)
{
	double volts = top_khz > low_khz ? LOWEST_VOLTAGE + (1 - LOWEST_VOLTAGE) * (khz - low_khz) / (top_khz - low_khz) : 1;

	return volts * volts * khz;
}

/* Moves the nearest P-state onto the frequency that all CPUs sustain, since the model bends there. */
static guint32 mark_sustained(GArray *grid_khz)
{
	guint32 *khz = (guint32 *)grid_khz->data;
	double sustained_khz = cpus_sustained_khz();
	guint i = 0;

	if (!grid_khz->len)
		return 0;
	while (i + 1 < grid_khz->len && !(2 * sustained_khz <= khz[i] + khz[i + 1]))
		i++;
	khz[i] = sustained_khz > 0 ? sustained_khz : khz[i];
	return khz[i];
}

/*
 * Full load reaches @max_watts at the frequency that all CPUs sustain. Past that, a few CPUs draw
 * more each, and the machine's power limit is the bound. @full_util_pct is under 100 where some are offline.
 */
static struct model *straight_lines(double idle_watts, double max_watts, GArray *grid_khz, double full_util_pct)
{
	g_autofree char *origin = g_strdup_printf("utilisation, from %g W idle to %g W", idle_watts,
						  max_watts);
	struct model *model = model_new("default", origin);
	const guint32 full_khz = mark_sustained(grid_khz), unknown = 0, *khz = grid_khz->len ? (const guint32 *)grid_khz->data : &unknown;
	guint count = MAX(grid_khz->len, 1);
	double full = switching_power(full_khz, khz[0], khz[count - 1]);

	model_add_feature(model, "cpu_util_pct", 0, 100);
	model_add_domain(model, "cpu", nullptr);
	struct component *component = model_add_component(model, "machine", 0);
	component->bounds[0] = idle_watts;
	component->bounds[1] = max_watts;
	for (guint i = 0; i < count; i++) {
		struct pstate *pstate = component_add_pstate(component, khz[i]);
		double watts = (max_watts - idle_watts) * (khz[i] ? switching_power(khz[i], khz[0], khz[count - 1]) / full : 1);

		pstate->busy_watts = watts * 100 / full_util_pct;
		region_add_plain_term(pstate_add_region(pstate, idle_watts), 0, watts / full_util_pct);
	}
	return model;
}

/* For this machine. Either figure may be NaN, to be guessed. */
struct model *model_default(double idle_watts, double max_watts, GError **error)
{
	g_autoptr(GArray) grid_khz = cpus_grid_khz(-1);
	guint cpus = cpus_count("online");
	double guessed_idle = IDLE_WATTS + cpus * IDLE_WATTS_PER_CPU;
	double guessed_ratio = 1 + cpus * BUSY_WATTS_PER_CPU / guessed_idle;

	if (isnan(idle_watts))
		idle_watts = isnan(max_watts) ? guessed_idle : max_watts / guessed_ratio;
	if (isnan(max_watts))
		max_watts = idle_watts * guessed_ratio;
	if (idle_watts >= 0 && idle_watts < max_watts && max_watts <= KWATT_MAX_UW / 1e6)
		return straight_lines(idle_watts, max_watts, grid_khz, 100.0 * cpus / cpus_count("present"));
	fail(error, "--idle-watts must be at least 0 and under --max-watts, which is at most 100000");
	return nullptr;
}
