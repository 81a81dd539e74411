// SPDX-License-Identifier: GPL-2.0-or-later
/* A discharging battery feeds the whole machine, and says how fast. */

#include <math.h>

#include "meter/source.h"
#include "sysfs.h"

constexpr int BATTERY_POLL_MS = 250;

/* NaN if none discharges. Some drivers count discharge as negative, and a mouse has a battery too. */
static double discharge_watts(char *const *supplies)
{
	double sum = NAN;

	for (; *supplies; supplies++) {
		double uw;

		if (!sysfs_says(*supplies, "type", "Battery") || sysfs_says(*supplies, "scope", "Device") ||
		    !sysfs_says(*supplies, "status", "Discharging"))
			continue;
		uw = sysfs_number(*supplies, "power_now");
		if (isnan(uw))
			uw = sysfs_number(*supplies, "current_now") * sysfs_number(*supplies, "voltage_now") / 1e6;
		sum = fmax(sum, 0) + fabs(uw) / 1e6;
	}
	return sum;
}

static bool poll_battery(struct meter *meter, double now_s, GError **error)
{
	double watts = discharge_watts(meter->source);

	if (isnan(watts))
		return fail(error, "battery: it is no longer discharging: unplug the charger");
	return meter_note_power(meter, now_s, watts, error);
}

void battery_find_meters(GPtrArray *meters)
{
	g_auto(GStrv) supplies = sysfs_glob("/sys/class/power_supply/*");

	if (isnan(discharge_watts(supplies)))
		return;
	struct meter *meter = meter_new("battery", "wall");
	meter->poll = poll_battery;
	meter->poll_ms = BATTERY_POLL_MS;
	meter->source = g_steal_pointer(&supplies);
	meter->free_source = (GDestroyNotify)g_strfreev;
	g_ptr_array_add(meters, meter);
}
