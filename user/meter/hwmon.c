// SPDX-License-Identifier: GPL-2.0-or-later
/* Meters behind hwmon, such as ACPI's and the INA2xx. */

#include <math.h>
#include <stdlib.h>
#include <uapi/kwatt_image.h>

#include "meter/source.h"
#include "sysfs.h"

static bool poll_power(struct meter *meter, double now_s, GError **error)
{
	double uw = sysfs_number(meter->source, nullptr);

	if (!(uw >= 0))
		return fail(error, "%s: the meter gives no reading", (char *)meter->source);
	meter_note_power(meter, now_s, uw / 1e6);
	return true;
}

/* An energy counter comes first. */
static char *best_file(const char *chip)
{
	static const char *const names[] = { "energy1_input", "power1_input", "power1_average", "device/power1_average" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autofree char *path = g_build_filename(chip, names[i], nullptr);

		if (g_file_test(path, G_FILE_TEST_EXISTS))
			return g_steal_pointer(&path);
	}
	return nullptr;
}

/* @name is the chip's, or NULL. */
struct meter *hwmon_meter(const char *name, const char *path, GError **error)
{
	static const char *const package_chips[] = { "amd_energy", "fam15h_power", "zenergy", "zenpower", nullptr };
	g_autofree char *real_path = realpath(path, nullptr);
	g_autofree char *directory = g_path_get_dirname(real_path ?: path);
	g_autofree char *file = g_path_get_basename(path);
	g_autofree char *chip = sysfs_read(directory, "name");
	g_autofree char *title = name ? g_strdup_printf("%s (%s)", name, path) : g_strdup(path);
	bool is_package = chip && (g_strv_contains(package_chips, chip) || g_str_has_prefix(chip, "package"));
	struct meter *meter;

	if (!g_strcmp0(chip, "kwatt") || (g_str_has_prefix(directory, "/sys/") && g_str_has_suffix(directory, "/kwatt")) ||
	    strstr(directory, "/platform/kwatt/") || (strstr(directory, "/intel-rapl") && meter_rapl_is_ours())) {
		fail(error, "%s is kwatt's own estimate, not a meter", path);
		return nullptr;
	}
	if (!g_str_has_prefix(file, "energy") && !g_str_has_prefix(file, "power")) {
		fail(error, "%s: a meter's file is a pipe, or is named power* (microwatts) or energy* (microjoules)", path);
		return nullptr;
	}
	meter = meter_new(title, is_package ? "package" : "wall");
	if (g_str_has_prefix(file, "energy")) {
		meter_add_counter(meter, path, sysfs_number(directory, "max_energy_range_uj"), KWATT_MAX_UW / 1e6);
	} else {
		meter->poll = poll_power;
		meter->source = g_strdup(path);
		meter->free_source = g_free;
	}
	return meter;
}

/* A graphics card measures only itself, and battery.c knows when a battery is a meter. */
void hwmon_find_meters(GPtrArray *meters)
{
	static const char *const graphics[] = { "amdgpu", "i915", "nouveau", "radeon", "xe", nullptr };
	g_auto(GStrv) chips = sysfs_glob("/sys/class/hwmon/*");

	for (char **chip = chips; *chip; chip++) {
		g_autofree char *name = sysfs_read(*chip, "name") ?: sysfs_read(*chip, "device/name");
		g_autofree char *path = best_file(*chip);
		struct meter *meter = nullptr;

		if (name && path && !g_strv_contains(graphics, name) && !sysfs_says(*chip, "device/type", "Battery"))
			meter = hwmon_meter(name, path, nullptr);
		if (meter)
			g_ptr_array_add(meters, meter);
	}
}
