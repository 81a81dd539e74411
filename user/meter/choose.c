// SPDX-License-Identifier: GPL-2.0-or-later
/* Which meters there are, and in what order to try them. */

#include <math.h>
#include <sys/stat.h>

#include "meter/source.h"

/* Long enough for an energy counter to have moved. */
constexpr double GLANCE_S = 0.3;

static int rank_of(const struct meter *meter, const char *wanted_scope)
{
	if (!g_strcmp0(meter->scope, wanted_scope))
		return 0;
	/* Many machines' psys zones count nonsense, so the packages go before it. */
	if (!strcmp(meter->name, "psys"))
		return 3;
	return !strcmp(meter->scope, "wall") ? 1 : !strcmp(meter->scope, "package") ? 2 : 4;
}

static int by_rank(const void *a, const void *b, void *wanted_scope)
{
	return rank_of(*(struct meter *const *)a, wanted_scope) - rank_of(*(struct meter *const *)b, wanted_scope);
}

/* Best first: those of @wanted_scope, unless that is NULL, then by how much they are known to cover. None has been read. */
GPtrArray *meters_found(const char *wanted_scope)
{
	GPtrArray *meters = g_ptr_array_new_with_free_func(meter_free);

	rapl_find_meters(meters);
	hwmon_find_meters(meters);
	battery_find_meters(meters);
	ipmi_find_meters(meters);
	g_ptr_array_sort_with_data(meters, by_rank, (void *)wanted_scope);
	return meters;
}

/* An hwmon meter is named "CHIP (FILE)". */
static bool is_called(const struct meter *meter, const char *name)
{
	return strlen(name) == strcspn(meter->name, " ") && !g_ascii_strncasecmp(meter->name, name, strlen(name));
}

/* Its best channel. Of several chips with that name, only the user knows which is which. */
static struct meter *find_called(const char *name, GError **error)
{
	g_autoptr(GPtrArray) found = meters_found(nullptr);
	g_autoptr(GString) choices = g_string_new(nullptr);
	struct meter *first = nullptr;
	bool ambiguous = false;
	guint index;

	for (guint i = 0; i < found->len; i++) {
		struct meter *meter = found->pdata[i];

		g_string_append_printf(choices, "\n  %s", meter->name);
		if (!is_called(meter, name))
			continue;
		ambiguous |= first && !strcmp(first->scope, meter->scope) &&
			     strncmp(first->name, meter->name, strrchr(first->name, '/') - first->name + 1);
		first = first ?: meter;
	}
	if (!ambiguous && g_ptr_array_find(found, first, &index))
		return g_ptr_array_steal_index(found, index);
	fail(error, "choose a meter with --meter, by its name or file:%s", found->len ? choices->str : " this machine has none");
	return nullptr;
}

static struct meter *find_given(const char *which, const char *field, GError **error)
{
	struct stat file;

	if (g_str_has_prefix(which, "cmd:"))
		return command_meter(which + strlen("cmd:"), field, error);
	if (!strcmp(which, "-") || (!stat(which, &file) && (S_ISFIFO(file.st_mode) || S_ISCHR(file.st_mode))))
		return pipe_meter(which, field, error);
	if (field) {
		fail(error, "--meter-field is for a meter that prints lines: cmd:COMMAND, a pipe or a serial port");
		return nullptr;
	}
	if (!g_ascii_strcasecmp(which, "manual"))
		return manual_meter();
	if (!g_ascii_strcasecmp(which, "ipmi"))
		return ipmi_meter();
	return strchr(which, '/') ? hwmon_meter(which, error) : find_called(which, error);
}

/* The meters to try in turn. @which is NULL for all that are found; docs/reference/calibration.md lists the rest. */
GPtrArray *meter_candidates(const char *which, const char *field, const char *wanted_scope, GError **error)
{
	bool any = !field && (!which || !g_ascii_strcasecmp(which, "auto"));
	g_autoptr(GPtrArray) meters = any ? meters_found(wanted_scope) : g_ptr_array_new_with_free_func(meter_free);
	struct meter *given = any ? nullptr : find_given(which ?: "auto", field, error);

	if (given)
		g_ptr_array_add(meters, given);
	if (any && !meters->len)
		fail(error, "this machine has no hwmon power chip, discharging battery, IPMI or RAPL: attach a meter, and use --meter 'cmd:COMMAND' or --meter manual");
	return meters->len ? g_steal_pointer(&meters) : nullptr;
}

/* Of sensors whose place is not known, the one that shows the most is the likeliest to see the whole machine. */
static guint find_largest(GPtrArray *meters)
{
	double most_watts = 0;
	guint largest = 0;

	for (int round = 0; round < 2; round++) {
		g_usleep(round * GLANCE_S * G_USEC_PER_SEC);
		for (guint i = 0; i < meters->len; i++) {
			struct meter *meter = meters->pdata[i];

			if (!strcmp(meter->scope, METER_UNKNOWN) && meter_poll(meter, nullptr) && meter->last_watts > most_watts) {
				most_watts = meter->last_watts;
				largest = i;
			}
		}
	}
	return largest;
}

/* Takes the next of @candidates, which has one, and waits for its first reading. */
struct meter *meter_start_next(GPtrArray *candidates, GError **error)
{
	bool in_doubt = candidates->len > 1 && !strcmp(((struct meter *)candidates->pdata[0])->scope, METER_UNKNOWN);
	g_autoptr(Meter) meter = g_ptr_array_steal_index(candidates, in_doubt ? find_largest(candidates) : 0);
	double until_s = monotonic_s() + METER_SLOWEST_S;

	meter->heard_s = 0;
	while (meter->is_manual || meter_poll(meter, error)) {
		if (meter->is_manual || meter->heard_s)
			return g_steal_pointer(&meter);
		if (monotonic_s() > until_s) {
			fail(error, "%s: the meter gives no reading in %d s", meter->name, METER_SLOWEST_S);
			break;
		}
		g_usleep(METER_POLL_MS * 1000);
	}
	return nullptr;
}
