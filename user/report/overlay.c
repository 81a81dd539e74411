// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A device tree overlay with a model's figures. The kernel's energy model takes opp-microwatt as one
 * busy CPU's power. Where that is absent it works with P = C V^2 f, from dynamic-power-coefficient.
 * Both are a CPU's share of what its core type draws above idle under full load.
 */

#include "kernel/cpus.h"
#include "model/profile.h"
#include "report/overlay.h"
#include "sysfs.h"

struct opp {
	char *path;
	double khz, volts;
};

/* The CPUs that share a table of operating points, or several tables that are alike. */
struct cluster {
	GPtrArray *cpus;	/* their paths */
	GArray *opps;
	double top_khz;
	guint first_cpu;	/* by its place in the tree */
};

/* A property's first number, of @cells big-endian words. NaN if it has none. */
static double read_cells(const char *node, const char *property, size_t cells)
{
	g_autofree char *path = g_build_filename(node, property, nullptr), *data = nullptr;
	size_t bytes;
	double value = 0;

	if (!g_file_get_contents(path, &data, &bytes, nullptr) || bytes < 4 * cells)
		return NAN;
	for (size_t i = 0; i < 4 * cells; i++)
		value = 256 * value + (guint8)data[i];
	return value;
}

static char *find_table(const char *tree, double phandle)
{
	g_auto(GStrv) files = sysfs_glob("%s/*/phandle", tree), deeper = sysfs_glob("%s/*/*/phandle", tree);

	for (int level = 0; level < 2; level++) {
		for (char **file = level ? deeper : files; *file; file++) {
			if (read_cells(*file, nullptr, 1) == phandle)
				return g_path_get_dirname(*file);
		}
	}
	return nullptr;
}

static void clear_opp(void *opp)
{
	g_free(((struct opp *)opp)->path);
}

static void clear_cluster(void *data)
{
	struct cluster *cluster = data;

	g_ptr_array_unref(cluster->cpus);
	g_array_unref(cluster->opps);
}

/* Where chips are binned, each bin has its own voltage, and the first stands for all. */
static struct cluster read_cluster(const char *table)
{
	struct cluster cluster = { g_ptr_array_new_with_free_func(g_free), g_array_new(false, false, sizeof(struct opp)), 0, 0 };
	g_auto(GStrv) files = sysfs_glob("%s/*/opp-hz", table);

	g_array_set_clear_func(cluster.opps, clear_opp);
	for (char **file = files; *file; file++) {
		struct opp opp = { g_path_get_dirname(*file), read_cells(*file, nullptr, 2) / 1000, NAN };
		g_auto(GStrv) voltages = sysfs_glob("%s/opp-microvolt*", opp.path);

		opp.volts = voltages[0] ? read_cells(voltages[0], nullptr, 1) / 1e6 : NAN;
		cluster.top_khz = fmax(cluster.top_khz, opp.khz);
		g_array_append_val(cluster.opps, opp);
	}
	return cluster;
}

static GArray *read_clusters(const char *tree)
{
	GArray *clusters = g_array_new(false, false, sizeof(struct cluster));
	g_auto(GStrv) files = sysfs_glob("%s/cpus/*/operating-points-v2", tree);
	g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(g_free);

	g_array_set_clear_func(clusters, clear_cluster);
	for (char **file = files; *file; file++) {
		g_autofree char *table = find_table(tree, read_cells(*file, nullptr, 1));
		guint index = tables->len;

		if (!table)
			continue;
		if (!g_ptr_array_find_with_equal_func(tables, table, g_str_equal, &index)) {
			struct cluster cluster = read_cluster(table);

			cluster.first_cpu = file - files;
			index = tables->len;
			g_array_append_val(clusters, cluster);
			g_ptr_array_add(tables, g_steal_pointer(&table));
		}
		g_ptr_array_add(item(clusters, cluster, index)->cpus, g_path_get_dirname(*file));
	}
	return clusters;
}

static double top_khz_of(const struct model *model, guint domain)
{
	const GArray *pstates = profile_main_component(model, domain)->pstates;

	return item(pstates, pstate, pstates->len - 1)->khz;
}

/* A tree does not number its CPUs, so a cluster's core type is known by its top frequency, then its size, and then its place. -1 for a tie. */
static int domain_of(const struct model *model, const struct cluster *cluster)
{
	double least = INFINITY;
	int nearest = -1;

	for (guint domain = 0; domain < model->domains->len; domain++) {
		g_autoptr(GArray) cpus = cpus_parse(item(model->domains, domain, domain)->cpus ?: "");
		double distance = rint(50 * fabs(top_khz_of(model, domain) / cluster->top_khz - 1)) +
				  (cpus->len != cluster->cpus->len) / 2.0 + !cpus_has(cpus, cluster->first_cpu) / 4.0;

		if (distance <= least)
			nearest = distance < least ? (int)domain : -1;
		least = fmin(least, distance);
	}
	return nearest;
}

/* Past the trained frequencies the model stands still, and the kernel wants power that rises. There it goes with V^2 f. */
static void append_cluster(GString *text, const struct evaluator *evaluator, guint domain, guint nr_cpus,
			   const struct cluster *cluster, size_t tree_bytes)
{
	const GArray *pstates = profile_main_component(evaluator->model, domain)->pstates;
	double low_khz = item(pstates, pstate, 0)->khz, high_khz = top_khz_of(evaluator->model, domain), logs = 0, count = 0;

	for_each_item(opp, opp, cluster->opps) {
		double khz = CLAMP(opp->khz, low_khz, high_khz), volts = opp->volts;
		struct operating_point point = profile_point(evaluator, domain, khz);
		const struct opp *edge = opp;

		for_each_item(opp, other, cluster->opps)
			edge = fabs(other->khz - khz) < fabs(edge->khz - khz) ? other : edge;
		double uw = fmax(1e6 * (point.full_watts - point.idle_watts) / nr_cpus * opp->khz / khz *
				 (isnan(volts + edge->volts) ? 1 : pow(volts / edge->volts, 2)), 1);
		g_string_append_printf(text, "\n&{%s} {\n\topp-microwatt = <%.0f>;\n};\n", opp->path + tree_bytes, uw);
		if (volts > 0) {
			logs += log(uw / (volts * volts * opp->khz / 1000));
			count++;
		}
	}
	for (guint i = 0; count && i < cluster->cpus->len; i++)
		g_string_append_printf(text, "\n&{%s} {\n\tdynamic-power-coefficient = <%.0f>;\n};\n",
				       (char *)cluster->cpus->pdata[i] + tree_bytes, fmax(exp(logs / count), 1));
}

/* @tree is a device tree as a directory, as in /proc/device-tree. */
char *overlay_of(const struct model *model, const char *tree, GError **error)
{
	g_autofree char *root = g_canonicalize_filename(tree, nullptr);
	g_autoptr(GArray) clusters = read_clusters(root);
	g_autoptr(Evaluator) evaluator = evaluator_new(model, error);
	g_autoptr(GString) text = g_string_new("/dts-v1/;\n/plugin/;\n");
	guint nr_cpus[KWATT_MAX_COMPONENTS] = {};

	if (!evaluator)
		return nullptr;
	if (!clusters->len) {
		fail(error, "%s has no CPU with a table of operating points (operating-points-v2)", tree);
		return nullptr;
	}
	for_each_item(cluster, cluster, clusters) {
		int domain = domain_of(model, cluster);

		if (domain < 0 || !top_khz_of(model, domain)) {
			fail(error, "%s: none of the model's core types is known by its frequencies to be this CPU's", (char *)cluster->cpus->pdata[0]);
			return nullptr;
		}
		nr_cpus[domain] += cluster->cpus->len;
	}
	for_each_item(cluster, cluster, clusters)
		append_cluster(text, evaluator, domain_of(model, cluster), nr_cpus[domain_of(model, cluster)], cluster, strlen(root));
	return g_string_free(g_steal_pointer(&text), false);
}
