// SPDX-License-Identifier: GPL-2.0-or-later
/* A real power meter behind hwmon, as mean watts over each window. */

#include <math.h>

#include "sysfs.h"
#include "trace/meter.h"

#define HWMON "/sys/class/hwmon"

static bool is_kwatt(const char *directory)
{
	g_autofree char *name = sysfs_read(directory, "name");

	return !g_strcmp0(name, "kwatt");
}

/* An energy counter misses nothing between reads, so it comes first. */
static char *best_file(const char *directory)
{
	static const char *const names[] = { "energy1_input", "power1_input", "power1_average" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autofree char *path = g_build_filename(directory, names[i], NULL);

		if (g_file_test(path, G_FILE_TEST_EXISTS))
			return g_steal_pointer(&path);
	}
	return NULL;
}

/* The one chip called @name, or the only one that measures power. */
static char *find_file(const char *name, GError **error)
{
	g_auto(GStrv) chips = sysfs_glob(HWMON "/*");
	g_autoptr(GString) choices = g_string_new(NULL);
	g_autofree char *found = NULL;
	int matches = 0;

	for (char **chip = chips; *chip; chip++) {
		g_autofree char *chip_name = sysfs_read(*chip, "name");
		g_autofree char *path = best_file(*chip);

		if (!path || is_kwatt(*chip))
			continue;
		g_string_append_printf(choices, "\n  %s: %s", chip_name, path);
		if ((!name || !g_strcmp0(name, chip_name)) && !matches++)
			found = g_steal_pointer(&path);
	}
	if (matches == 1)
		return g_steal_pointer(&found);
	if (!choices->len)
		fail(error, "no hwmon chip measures power here (kwatt's own estimate is no meter)");
	else
		fail(error, "choose a meter with --meter, by its name or file:%s", choices->str);
	return NULL;
}

/* @which is a chip's name, the path of one of its files, or NULL for the only meter. */
struct meter *meter_open(const char *which, GError **error)
{
	g_autoptr(Meter) meter = g_new0(struct meter, 1);
	g_autofree char *directory = NULL;
	g_autofree char *file = NULL;

	meter->path = which && strchr(which, '/') ? g_strdup(which) : find_file(which, error);
	if (!meter->path)
		return NULL;
	directory = g_path_get_dirname(meter->path);
	file = g_path_get_basename(meter->path);
	meter->counts_energy = g_str_has_prefix(file, "energy");
	if (!meter->counts_energy && !g_str_has_prefix(file, "power")) {
		fail(error, "%s: a meter's file is named power* (microwatts) or energy* (microjoules)",
		     meter->path);
		return NULL;
	}
	if (is_kwatt(directory) || g_str_has_suffix(directory, "/kwatt")) {
		fail(error, "%s is kwatt's own estimate, not a meter", meter->path);
		return NULL;
	}
	return meter_poll(meter, error) ? g_steal_pointer(&meter) : NULL;
}

bool meter_poll(struct meter *meter, GError **error)
{
	g_autofree char *text = sysfs_read(meter->path, NULL);
	gint64 now_us = g_get_monotonic_time();
	double seconds = (now_us - meter->last_us) / 1e6;
	guint64 micro;

	if (!text || !g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT64, &micro, NULL))
		return fail(error, "%s: the meter gives no reading", meter->path);

	if (meter->last_us) {
		meter->seconds += seconds;
		if (meter->counts_energy)
			meter->joules += (micro - meter->last_value) / 1e6;
		else
			meter->joules += (micro + meter->last_value) / 2e6 * seconds;
		/* hwmon does not say where a counter wraps. */
		meter->spoiled |= meter->counts_energy && micro < meter->last_value;
	}
	meter->last_value = micro;
	meter->last_us = now_us;
	return true;
}

/* The mean over the @seconds since the last one, or NaN if the counter wrapped. */
bool meter_take_mean(struct meter *meter, double *watts, double *seconds, GError **error)
{
	if (!meter_poll(meter, error))
		return false;
	*watts = meter->spoiled || !meter->seconds ? NAN : meter->joules / meter->seconds;
	*seconds = meter->seconds;
	meter->joules = 0;
	meter->seconds = 0;
	meter->spoiled = false;
	return true;
}

void meter_free(struct meter *meter)
{
	g_free(meter->path);
	g_free(meter);
}
