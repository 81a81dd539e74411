// SPDX-License-Identifier: GPL-2.0-or-later
/* Meters behind hwmon. A chip may measure the machine, its CPUs, or just a fan or a laser. */

#include <math.h>
#include <stdlib.h>
#include <uapi/kwatt_image.h>

#include "meter/source.h"
#include "sysfs.h"

/* The first that matches a channel says what it covers. The patterns ignore case. */
static const struct kind {
	const char *chip;
	const char *label;
	const char *scope;	/* NULL if it is no meter for a machine */
	bool summed;		/* with the others of its kind, on all chips of that name */
	const char *needs;	/* another file of the chip */
} kinds[] = {
	{ .chip = "^(kwatt|amdgpu|i915|nouveau|radeon|xe|acpi_fan)$", .label = "" },
	{ .chip = "", .label = "^([rt]x_power|ecore\\d+)$" },
	{ .chip = "^power_meter$", .label = "", .scope = "wall" },
	{ .chip = "", .label = "^(total system power|power total|vdd_in|pom_5v_in)$", .scope = "wall" },
	/* A PMBus device with a fan is a power supply, and not a regulator. */
	{ .chip = "", .label = "^pin$", .scope = "wall", .summed = true, .needs = "fan1_input" },
	{ .chip = "^(amd_energy|zenergy)$", .label = "^esocket", .scope = "package", .summed = true },
	{ .chip = "^(apm_xgene|smpro_hwmon|fam15h_power|zenpower)$", .label = "", .scope = "package", .summed = true },
	{ .chip = "^package", .label = "", .scope = "package" },
	{ .chip = "", .label = "", .scope = METER_UNKNOWN },
};

/* Some drivers keep their files with the device. */
static char *chip_name(const char *directory)
{
	return sysfs_read(directory, "name") ?: sysfs_read(directory, "device/name") ?: g_strdup("");
}

/* The file beside @path whose name has the same number, such as in2_label for curr2_input. */
static char *sibling(const char *path, const char *type, const char *item)
{
	g_autofree char *directory = g_path_get_dirname(path), *file = g_path_get_basename(path);
	const char *number = file + strspn(file, G_CSET_a_2_z);

	return g_strdup_printf("%s/%s%.*s_%s", directory, type, (int)strspn(number, G_CSET_DIGITS), number, item);
}

static bool is_type(const char *path, const char *type)
{
	g_autofree char *file = g_path_get_basename(path);

	return g_str_has_prefix(file, type);
}

static const struct kind *kind_of(const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path), *chip = chip_name(directory);
	g_autofree char *label_path = sibling(path, is_type(path, "curr") ? "in" : is_type(path, "energy") ? "energy" : "power", "label");
	g_autofree char *label = sysfs_read(label_path, nullptr);
	const struct kind *kind = kinds;

	while (!g_regex_match_simple(kind->chip, chip, G_REGEX_CASELESS, 0) ||
	       !g_regex_match_simple(kind->label, label ?: "", G_REGEX_CASELESS, 0) ||
	       (kind->needs && isnan(sysfs_number(directory, kind->needs))))
		kind++;
	return kind;
}

/* Milliamps times millivolts are microwatts. */
static bool poll_power(struct meter *meter, double now_s, GError **error)
{
	const GPtrArray *paths = meter->source;
	double sum_uw = 0;

	for (guint i = 0; i < paths->len; i++) {
		g_autofree char *volts = is_type(paths->pdata[i], "curr") ? sibling(paths->pdata[i], "in", "input") : nullptr;
		double uw = sysfs_number(paths->pdata[i], nullptr) * (volts ? sysfs_number(volts, nullptr) : 1);

		/* A bus error may pass, but a sensor that has gone has gone. */
		if (isnan(uw) && (!meter->heard_s || !g_file_test(paths->pdata[i], G_FILE_TEST_EXISTS)))
			return fail(error, "%s: the meter gives no reading", (char *)paths->pdata[i]);
		sum_uw += uw;
	}
	return meter_note_power(meter, now_s, sum_uw / 1e6, error);
}

static void add_channel(struct meter *meter, const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path), *interval = sibling(path, "power", "average_interval");

	if (is_type(path, "energy")) {
		meter_add_counter(meter, path, sysfs_number(directory, "max_energy_range_uj"), KWATT_MAX_UW / 1e6);
		return;
	}
	meter->poll = poll_power;
	meter->source = meter->source ?: g_ptr_array_new_with_free_func(g_free);
	meter->free_source = (GDestroyNotify)g_ptr_array_unref;
	g_ptr_array_add(meter->source, g_strdup(path));
	if (g_str_has_suffix(path, "_average"))
		meter_set_average(meter, sysfs_number(interval, nullptr) / 1e3);
}

/* The one file that the user has named. */
struct meter *hwmon_meter(const char *path, GError **error)
{
	g_autofree char *real_path = realpath(path, nullptr);
	g_autofree char *directory = g_path_get_dirname(real_path ?: path);
	struct meter *meter;

	if (sysfs_says(directory, "name", "kwatt") || (g_str_has_prefix(directory, "/sys/") && g_str_has_suffix(directory, "/kwatt")) ||
	    strstr(directory, "/platform/kwatt/") || (strstr(directory, "/intel-rapl") && meter_rapl_is_ours())) {
		fail(error, "%s is kwatt's own estimate, not a meter", path);
		return nullptr;
	}
	if (!is_type(path, "energy") && !is_type(path, "power") && !is_type(path, "curr")) {
		fail(error, "%s: a meter's file is a pipe, or is named power* (microwatts), energy* (microjoules) or curr* (milliamps)", path);
		return nullptr;
	}
	meter = meter_new(path, kind_of(real_path ?: path)->scope ?: METER_UNKNOWN);
	add_channel(meter, path);
	return meter;
}

/* One file for each channel: an energy counter if it has one. Only a chip with no power or energy is read by its amps. */
static GPtrArray *channels_of(const char *chip)
{
	static const char *const patterns[] = {
		"energy*_input", "power*_input", "power*_average", "device/power*_average", "curr*_input"
	};
	g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

	for (size_t i = 0; i < G_N_ELEMENTS(patterns) - !!paths->len; i++) {
		g_auto(GStrv) found = sysfs_glob("%s/%s", chip, patterns[i]);

		for (char **path = found; *path; path++) {
			g_autofree char *volts = sibling(*path, "in", "input");

			/* An ina3221's fourth current is the sum of the others, and its fourth voltage a shunt's. */
			if (is_type(*path, "curr") && (isnan(sysfs_number(volts, nullptr)) ||
						       (g_str_has_suffix(*path, "4_input") && sysfs_says(chip, "name", "ina3221"))))
				continue;
			if (g_hash_table_add(taken, g_steal_pointer(&volts)))
				g_ptr_array_add(paths, g_strdup(*path));
		}
	}
	return paths;
}

/* A power supply's chip has a type, and battery.c knows when a battery is a meter. */
void hwmon_find_meters(GPtrArray *meters)
{
	g_autoptr(GHashTable) sums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
	g_auto(GStrv) chips = sysfs_glob("/sys/class/hwmon/*");

	for (char **chip = chips; *chip; chip++) {
		g_autofree char *name = chip_name(*chip), *supply_type = sysfs_read(*chip, "device/type");
		g_autoptr(GPtrArray) paths = channels_of(*chip);

		for (guint i = 0; !supply_type && i < paths->len; i++) {
			const struct kind *kind = kind_of(paths->pdata[i]);
			g_autofree char *key = g_strdup_printf("%s %d", name, is_type(paths->pdata[i], "energy"));
			struct meter *meter = kind->summed ? g_hash_table_lookup(sums, key) : nullptr;
			g_autofree char *title = meter ? g_strdup_printf("%s (%s and others like it)", name, (char *)paths->pdata[i]) :
							 g_strdup_printf("%s (%s)", name, (char *)paths->pdata[i]);

			if (!kind->scope)
				continue;
			if (!meter) {
				meter = meter_new(title, kind->scope);
				g_ptr_array_add(meters, meter);
			}
			g_free(g_steal_pointer(&meter->name));
			meter->name = g_steal_pointer(&title);
			if (kind->summed)
				g_hash_table_insert(sums, g_steal_pointer(&key), meter);
			add_channel(meter, paths->pdata[i]);
		}
	}
}
