// SPDX-License-Identifier: GPL-2.0-or-later
/* What sysfs says about this machine's CPUs. */

#include <math.h>
#include <uapi/kwatt_image.h>

#include "kernel/cpus.h"
#include "sysfs.h"

constexpr int MOST_CPUS = 8192;
/* For a driver that lists no frequencies. */
constexpr int GRID_STEP_KHZ = 200000;

static void add_listed(GArray *grid, const char *policy, const char *file)
{
	g_autofree char *text = sysfs_read(policy, file);
	char *next = text;
	guint32 khz;

	while (next && (khz = g_ascii_strtoull(next, &next, 10)))
		g_array_append_val(grid, khz);
}

static void add_policy(GArray *grid, const char *policy)
{
	guint before = grid->len;

	add_listed(grid, policy, "scaling_available_frequencies");
	add_listed(grid, policy, "scaling_boost_frequencies");
	if (grid->len == before) {
		add_listed(grid, policy, "cpuinfo_min_freq");
		if (grid->len == before)
			return;
	}
	/* Turbo reaches past the list, and a measured frequency needs bins there too. */
	add_listed(grid, policy, "cpuinfo_max_freq");
}

static int rising(const void *a, const void *b)
{
	return (int)*(const guint32 *)a - (int)*(const guint32 *)b;
}

/* @cpu's P-states, or with -1 every policy's, rising and with wide gaps filled. Empty with no cpufreq. */
GArray *cpus_grid_khz(int cpu)
{
	g_auto(GStrv) policies = cpu < 0 ? sysfs_glob(CPUS "/cpufreq/policy*") : sysfs_glob(CPUS "/cpu%d/cpufreq", cpu);
	g_autoptr(GArray) listed = g_array_new(false, false, sizeof(guint32));
	GArray *grid = g_array_new(false, false, sizeof(guint32));
	guint32 last = 0;

	for (char **policy = policies; *policy; policy++)
		add_policy(listed, *policy);
	g_array_sort(listed, rising);

	for (guint i = 0; i < listed->len; i++) {
		guint32 khz = g_array_index(listed, guint32, i);
		bool wide_gap = last && khz - last > 3 * GRID_STEP_KHZ;

		while (wide_gap && khz - last >= 3 * GRID_STEP_KHZ / 2) {
			last += GRID_STEP_KHZ;
			g_array_append_val(grid, last);
		}
		if (khz > last + last / 100) {
			g_array_append_val(grid, khz);
			last = khz;
		}
	}
	for (guint i = 1; grid->len > KWATT_MAX_PSTATES; i = i % (grid->len - 2) + 1)
		g_array_remove_index(grid, i);
	return grid;
}

/* A table's top entry is the frequency before any boost. */
static double base_khz(const char *policy)
{
	g_autoptr(GArray) listed = g_array_new(false, false, sizeof(guint32));
	g_autofree char *cppc = g_strconcat(CPUS "/cpu", strrchr(policy, 'y') + 1, "/acpi_cppc", nullptr);
	double khz = sysfs_number(policy, "base_frequency");

	add_listed(listed, policy, "scaling_available_frequencies");
	g_array_sort(listed, rising);
	if (!(khz > 0))
		khz = listed->len ? g_array_index(listed, guint32, listed->len - 1) : 1000 * sysfs_number(cppc, "nominal_freq");
	return fmin(khz > 0 ? khz : NAN, sysfs_number(policy, "cpuinfo_max_freq"));
}

/* The frequency that every CPU can keep while all are busy, as their maker rates it. NaN with no cpufreq. */
double cpus_sustained_khz(void)
{
	g_auto(GStrv) policies = sysfs_glob(CPUS "/cpufreq/policy*");
	double khz = NAN;

	for (char **policy = policies; *policy; policy++)
		khz = fmin(khz, base_khz(*policy));
	return khz;
}

/* How many of its core's threads come before it. */
static int thread_rank(guint32 cpu)
{
	g_autofree char *topology = g_strdup_printf(CPUS "/cpu%u/topology", cpu);
	g_autofree char *list = sysfs_read(topology, "thread_siblings_list");
	g_autoptr(GArray) siblings = cpus_parse(list ?: "");
	int rank = 0;

	for (guint i = 0; i < siblings->len; i++)
		rank += g_array_index(siblings, guint32, i) < cpu;
	return rank;
}

static int by_thread_rank(const void *a, const void *b)
{
	return thread_rank(*(const guint32 *)a) - thread_rank(*(const guint32 *)b);
}

/* Puts one thread of each core first, as the scheduler does. */
void cpus_spread_over_cores(GArray *cpus)
{
	g_array_sort(cpus, by_thread_rank);
}

/* The CPUs of a list such as "0-3,8". */
GArray *cpus_parse(const char *list)
{
	g_auto(GStrv) ranges = g_strsplit(list, ",", -1);
	GArray *cpus = g_array_new(false, false, sizeof(guint32));

	for (char **range = ranges; *range; range++) {
		char *end;
		guint32 cpu = g_ascii_strtoull(*range, &end, 10);
		guint32 last = *end == '-' ? g_ascii_strtoull(end + 1, nullptr, 10) : cpu;

		for (; end > *range && cpu <= MIN(last, MOST_CPUS); cpu++)
			g_array_append_val(cpus, cpu);
	}
	return cpus;
}

/* @set is "online" or "present". */
GArray *cpus_in(const char *set)
{
	g_autofree char *list = sysfs_read(CPUS, set);

	return cpus_parse(list ?: "0");
}

guint cpus_count(const char *set)
{
	g_autoptr(GArray) cpus = cpus_in(set);

	return cpus->len;
}

gboolean cpus_has(const GArray *cpus, guint32 cpu)
{
	for (guint i = 0; i < cpus->len; i++) {
		if (g_array_index(cpus, guint32, i) == cpu)
			return true;
	}
	return false;
}

char *cpus_format(const guint32 *cpus, guint count)
{
	GString *list = g_string_new(nullptr);

	for (guint i = 0; i < count; i++) {
		if (!i || cpus[i] != cpus[i - 1] + 1)
			g_string_append_printf(list, "%s%u", i ? "," : "", cpus[i]);
		else if (i + 1 == count || cpus[i + 1] != cpus[i] + 1)
			g_string_append_printf(list, "-%u", cpus[i]);
	}
	return g_string_free(list, false);
}
