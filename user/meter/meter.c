// SPDX-License-Identifier: GPL-2.0-or-later
/* Choosing a meter, and what all kinds have in common. */

#include <math.h>
#include <sys/stat.h>

#include "meter/source.h"

/* Nothing is assumed about a gap between two readings of power that is this many usual ones. */
constexpr int MOST_GAPS = 4;
/* A meter is too coarse with fewer steps than this from idle to full load. */
constexpr int FEWEST_STEPS = 20;

struct meter *meter_new(const char *name, const char *scope)
{
	struct meter *meter = g_new(struct meter, 1);

	*meter = (struct meter){
		.name = g_strdup(name),
		.scope = scope,
		.poll_ms = METER_POLL_MS,
		.series = series_new(),
		.last_watts = NAN,
		.range_watts = { INFINITY, 0 },
	};
	return meter;
}

void meter_free(void *data)
{
	struct meter *meter = data;

	meter->free_source(meter->source);
	g_array_unref(meter->series);
	g_free(meter->name);
	g_free(meter);
}

static guint64 common_divisor(guint64 a, guint64 b)
{
	return b ? common_divisor(b, a % b) : a;
}

/* Power runs in a straight line from one reading to the next, but a typed one has held all along. */
void meter_note_power(struct meter *meter, double now_s, double watts)
{
	double gap_s = meter->series->len ? now_s - series_end_s(meter->series) : 0;
	double mean = gap_s < MOST_GAPS * (meter->usual_gap_s ?: gap_s) ? (watts + meter->last_watts) / 2 : NAN;

	series_add(meter->series, now_s, meter->is_manual ? watts : mean);
	meter->usual_gap_s = fmax(meter->usual_gap_s + (gap_s - meter->usual_gap_s) / (meter->usual_gap_s ? 8 : 1),
				  gap_s ? METER_POLL_MS / 1e3 : 0);
	if (watts != meter->last_watts)
		meter->changed_s = now_s;
	meter->last_watts = watts;
	meter->range_watts[0] = fmin(meter->range_watts[0], watts);
	meter->range_watts[1] = fmax(meter->range_watts[1], watts);
	meter->step_uw = common_divisor(meter->step_uw, llrint(watts * 1e6));
}

/* It takes a load that has varied to tell. */
bool meter_is_coarse(const struct meter *meter)
{
	double range_watts = meter->range_watts[1] - meter->range_watts[0];

	return range_watts > 0 && range_watts < FEWEST_STEPS * meter->step_uw / 1e6;
}

bool meter_poll(struct meter *meter, GError **error)
{
	double now_s = monotonic_s();

	if (!meter->poll(meter, now_s, error))
		return false;
	if (meter->is_manual || !meter->series->len || now_s - series_end_s(meter->series) < METER_PATIENCE_S)
		return true;
	return fail(error, "%s: the meter has given no new reading for %d s", meter->name, METER_PATIENCE_S);
}

/* Best first: those that see the whole machine, and then RAPL. None has been read yet. */
GPtrArray *meters_found(void)
{
	GPtrArray *meters = g_ptr_array_new_with_free_func(meter_free);

	hwmon_find_meters(meters);
	battery_find_meters(meters);
	ipmi_find_meters(meters);
	rapl_find_meters(meters);
	return meters;
}

static bool start(struct meter *meter, GError **error)
{
	double until_s = monotonic_s() + METER_PATIENCE_S;

	while (meter_poll(meter, error)) {
		if (meter->series->len)
			return true;
		if (monotonic_s() > until_s)
			return fail(error, "%s: the meter gives no reading in %d s", meter->name, METER_PATIENCE_S);
		g_usleep(METER_POLL_MS * 1000);
	}
	return false;
}

/* An hwmon meter is named "CHIP (FILE)". */
static bool is_called(const struct meter *meter, const char *name)
{
	return strlen(name) == strcspn(meter->name, " ") && !g_ascii_strncasecmp(meter->name, name, strlen(name));
}

static bool is_hwmon(const struct meter *meter)
{
	return strchr(meter->name, '(');
}

/* The one called @name, or the best that gives a reading. Of several chips, only the user knows which is which. */
static struct meter *find_meter(const char *name, GError **error)
{
	g_autoptr(GPtrArray) found = meters_found();
	g_autoptr(GString) choices = g_string_new(nullptr);
	g_autoptr(GError) first_failure = nullptr;
	guint matches = 0, match = 0;

	for (guint i = 0; i < found->len; i++) {
		g_string_append_printf(choices, "\n  %s", ((struct meter *)found->pdata[i])->name);
		if (name ? is_called(found->pdata[i], name) : is_hwmon(found->pdata[i])) {
			matches++;
			match = i;
		}
	}
	for (guint i = match; (name ? matches == 1 && i == match : matches < 2) && i < found->len; i++) {
		if (start(found->pdata[i], first_failure ? nullptr : &first_failure))
			return g_ptr_array_steal_index(found, i);
	}
	if (first_failure)
		fail(error, "%s", first_failure->message);
	else if (found->len)
		fail(error, "choose a meter with --meter, by its name or file:%s", choices->str);
	else
		fail(error, "this machine has no hwmon power chip, discharging battery, IPMI or RAPL: attach a meter, and use --meter 'cmd:COMMAND' or --meter manual");
	return nullptr;
}

/* @which is NULL for the best that can be found. docs/calibration.md lists the rest. */
struct meter *meter_open(const char *which, GError **error)
{
	g_autoptr(Meter) meter = nullptr;
	struct stat file;

	if (!which || !g_ascii_strcasecmp(which, "auto"))
		return find_meter(nullptr, error);
	if (!g_ascii_strcasecmp(which, "manual"))
		return manual_meter();
	if (!g_ascii_strcasecmp(which, "ipmi"))
		meter = ipmi_meter();
	else if (g_str_has_prefix(which, "cmd:"))
		meter = command_meter(which + strlen("cmd:"), error);
	else if (!strcmp(which, "-") || (!stat(which, &file) && (S_ISFIFO(file.st_mode) || S_ISCHR(file.st_mode))))
		meter = pipe_meter(which, error);
	else if (strchr(which, '/'))
		meter = hwmon_meter(nullptr, which, error);
	else
		return find_meter(which, error);
	return meter && start(meter, error) ? g_steal_pointer(&meter) : nullptr;
}
