// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * RAPL, through powercap. "rapl" is the packages and their memory. Zones go by
 * their names, since their numbers follow no rule: cores and graphics lie inside
 * a package, psys lies around all, and intel-rapl-mmio mirrors a package.
 */

#include <math.h>

#include "meter/source.h"
#include "sysfs.h"

#define ZONES "/sys/class/powercap/intel-rapl:"
constexpr int MOST_ZONE_WATTS = 2000;

/* Some CPUs show a package's one counter for each of its dies. */
static bool mirrors(const char *zone, const char *name, const char *other)
{
	g_autofree char *other_name = sysfs_read(other, "name");
	const char *die = strstr(name, "-die-");
	double before = sysfs_number(other, "energy_uj"), own = sysfs_number(zone, "energy_uj");

	return !strcmp(name, other_name ?: "") ||
	       (die && !strncmp(name, other_name ?: "", die - name + 1) && before <= own &&
		own <= sysfs_number(other, "energy_uj"));
}

static void add_zone(struct meter **meter, const char *meter_name, const char *scope, const char *zone)
{
	g_autofree char *path = g_build_filename(zone, "energy_uj", nullptr);

	*meter = *meter ?: meter_new(meter_name, scope);
	meter_add_counter(*meter, path, sysfs_number(zone, "max_energy_range_uj"), MOST_ZONE_WATTS);
}

static void add_package(struct meter **meter, const char *zone)
{
	g_auto(GStrv) parts = sysfs_glob("%s:*", zone);

	add_zone(meter, "rapl", "package", zone);
	for (char **part = parts; *part; part++) {
		if (sysfs_says(*part, "name", "dram"))
			add_zone(meter, "rapl", "package", *part);
	}
}

bool meter_rapl_is_ours(void)
{
	return sysfs_says("/sys/module/kwatt/parameters", "rapl_alias", "Y");
}

void rapl_find_meters(GPtrArray *meters)
{
	g_auto(GStrv) zones = sysfs_glob(ZONES "*");
	struct meter *packages = nullptr, *platform = nullptr;

	if (meter_rapl_is_ours())
		return;
	for (char **zone = zones; *zone; zone++) {
		g_autofree char *name = sysfs_read(*zone, "name");
		char **earlier = zones;

		if (!name)
			continue;
		while (earlier < zone && !mirrors(*zone, name, *earlier))
			earlier++;
		if (earlier == zone && g_str_has_prefix(name, "package-"))
			add_package(&packages, *zone);
		else if (earlier == zone && !strcmp(name, "psys"))
			add_zone(&platform, "psys", "wall", *zone);
	}
	if (packages)
		g_ptr_array_add(meters, packages);
	if (platform)
		g_ptr_array_add(meters, platform);
}
