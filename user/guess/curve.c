// SPDX-License-Identifier: GPL-2.0-or-later
/* The model that needs no training: watts by utilisation, in straight pieces, for each P-state. */

#include "guess/curve.h"
#include "kernel/cpus.h"

/* A guess: the lowest P-state runs at this share of the highest one's voltage. */
constexpr double LOWEST_VOLTAGE = 0.7;
/* How far the user's own figures are taken to hold, since work of another kind draws more or less. */
constexpr int GIVEN_BAND_PCT = 15;

static double full_watts(const struct curve *curve)
{
	return curve->watts[curve->count - 1];
}

/* @table is such as "0=50,50=140,100=200". */
bool curve_parse(struct curve *curve, const char *table, GError **error)
{
	g_auto(GStrv) points = g_regex_split_simple("[,;] *", table, 0, 0);

	*curve = (struct curve){ .band_pct = GIVEN_BAND_PCT, .count = g_strv_length(points) };
	for (guint i = 0; i < MIN(curve->count, CURVE_MAX_POINTS); i++) {
		g_auto(GStrv) numbers = g_regex_split_simple("^ *([\\d.]+) *%? *[=:] *([\\d.]+) *[Ww]? *$", points[i], 0, 0);

		if (g_strv_length(numbers) < 3)
			return fail(error, "--curve: '%s' is not a load in percent, '=' and watts, as in 0=50,50=140,100=200", points[i]);
		curve->load_pct[i] = g_ascii_strtod(numbers[1], nullptr);
		curve->watts[i] = g_ascii_strtod(numbers[2], nullptr);
		if (i && !(curve->load_pct[i] > curve->load_pct[i - 1] && curve->watts[i] >= curve->watts[i - 1]))
			return fail(error, "--curve: at '%s' the load does not rise, or the watts fall", points[i]);
	}
	if (curve->count < 2 || curve->count > CURVE_MAX_POINTS || curve->load_pct[0] || curve->load_pct[curve->count - 1] != 100 ||
	    curve->watts[0] == full_watts(curve) || full_watts(curve) > KWATT_MAX_UW / 1e6)
		return fail(error, "--curve must go from a load of 0 to 100 in up to %d points, and rise to at most 100000 W", CURVE_MAX_POINTS);
	g_snprintf(curve->origin, sizeof(curve->origin), "utilisation, by a table from %g W idle to %g W", curve->watts[0], full_watts(curve));
	return true;
}

/* Either figure may be NaN. One scales the curve, and both make it a straight line. */
bool curve_set_ends(struct curve *curve, double idle_watts, double max_watts, GError **error)
{
	double scale = isnan(max_watts) ? idle_watts / curve->watts[0] : max_watts / full_watts(curve);

	if (isnan(idle_watts) && isnan(max_watts))
		return true;
	for (guint i = 0; i < curve->count; i++)
		curve->watts[i] *= scale;
	if (!isnan(idle_watts + max_watts))
		*curve = (struct curve){ "", GIVEN_BAND_PCT, 2, { 0, 100 }, { idle_watts, max_watts } };
	g_snprintf(curve->origin, sizeof(curve->origin), "utilisation, from %g W idle to %g W", curve->watts[0], full_watts(curve));
	return (curve->watts[0] >= 0 && curve->watts[0] < full_watts(curve) && full_watts(curve) <= KWATT_MAX_UW / 1e6) ||
	       fail(error, "--idle-watts must be at least 0 and under --max-watts, which is at most 100000");
}

/* @share is the component's part of the machine, and one percent of its utilisation is @load_per_util of load. */
static void add_pstate(struct component *component, const struct curve *curve, double khz, double share, double load_per_util)
{
	struct pstate *pstate = component_add_pstate(component, khz);
	struct region *region = pstate_add_region(pstate, share * curve->watts[0]);
	double slope = 0;

	pstate->busy_watts = share * (full_watts(curve) - curve->watts[0]) * load_per_util;
	for (guint i = 0; i + 1 < curve->count && curve->load_pct[i] < 100 * load_per_util; i++) {
		double next = share * load_per_util * (curve->watts[i + 1] - curve->watts[i]) / (curve->load_pct[i + 1] - curve->load_pct[i]);
		struct term term = { next - slope, { { 0, i ? KWATT_ABOVE : KWATT_PLAIN, curve->load_pct[i] / load_per_util } } };

		g_array_append_val(region->terms, term);
		slope = next;
	}
	component->bounds[0] = share * curve->watts[0];
	component->bounds[1] = share * full_watts(curve);
}

static struct model *new_model(const struct curve *curve)
{
	struct model *model = model_new("default", curve->origin);

	model->band_pct = curve->band_pct;
	model_add_feature(model, "cpu_util_pct", 0, 100);
	return model;
}

/* For any machine, with no regard to its frequency. */
struct model *curve_model(const struct curve *curve)
{
	struct model *model = new_model(curve);

	model_add_domain(model, "cpu", nullptr);
	add_pstate(model_add_component(model, "machine", 0), curve, 0, 1, 1);
	return model;
}

/* Moves the nearest P-state onto the frequency that all CPUs sustain, since the model bends there. */
static guint32 mark_sustained(GArray *grid_khz)
{
	guint32 *khz = (guint32 *)grid_khz->data;
	double sustained_khz = cpus_sustained_khz();
	guint i = 0;

	while (i + 1 < grid_khz->len && !(2 * sustained_khz <= khz[i] + khz[i + 1]))
		i++;
	khz[i] = sustained_khz > 0 ? sustained_khz : khz[i];
	return khz[i];
}

/* A measured curve has the voltage in its bend, so its load goes with f. For a straight line, switching power goes with V^2 f. */
static double load_at(const struct curve *curve, const GArray *grid_khz, double khz)
{
	double low_khz = g_array_index(grid_khz, guint32, 0), top_khz = g_array_index(grid_khz, guint32, grid_khz->len - 1);
	double volts = top_khz > low_khz ? LOWEST_VOLTAGE + (1 - LOWEST_VOLTAGE) * (khz - low_khz) / (top_khz - low_khz) : 1;

	return curve->count > 2 ? khz : volts * volts * khz;
}

/*
 * For this machine. Full load is all online CPUs at the frequency that they sustain. Past that, a few draw
 * more each, and the machine's power limit is the bound. @core_types has its domains, or is NULL for one.
 */
struct model *curve_model_here(const struct curve *curve, const GArray *core_types)
{
	g_autoptr(GArray) grid_khz = cpus_grid_khz(-1);
	guint32 full_khz = grid_khz->len ? mark_sustained(grid_khz) : 0;
	double present = cpus_count("present"), load_per_util = present / cpus_count("online");
	guint count = core_types ? core_types->len : 1;
	struct model *model = new_model(curve);

	for (guint d = 0; d < count; d++) {
		const struct kwatt_domain *type = count > 1 ? &g_array_index(core_types, struct kwatt_domain, d) : nullptr;
		g_autoptr(GArray) cpus = type ? cpus_parse(type->cpus) : cpus_in("present");

		model_add_domain(model, type ? type->name : "cpu", type ? type->cpus : nullptr);
		struct component *component = model_add_component(model, type ? type->name : "machine", d);
		for (guint i = 0; i < MAX(grid_khz->len, 1); i++) {
			double khz = full_khz ? g_array_index(grid_khz, guint32, i) : 0;

			add_pstate(component, curve, khz, cpus->len / present,
				   load_per_util * (khz ? load_at(curve, grid_khz, khz) / load_at(curve, grid_khz, full_khz) : 1));
		}
	}
	return model;
}
