// SPDX-License-Identifier: GPL-2.0-or-later
/* What record and calibrate share: choosing the events, and having the module count them. */

#include <linux/perf_event.h>
#include <math.h>

#include "cmd/counting.h"
#include "kernel/cpus.h"
#include "kernel/events.h"
#include "kernel/hardware.h"
#include "trace/history.h"

gboolean counting_os;
char **counting_core_types;
char **counting_events;
int counting_window_ms;

const GOptionEntry counting_entries[] = {
	{ "event", 'e', 0, G_OPTION_ARG_STRING_ARRAY, &counting_events, "Count this too", "NAME[=SPEC]" },
	{ "window", 0, 0, G_OPTION_ARG_INT, &counting_window_ms, "The length of a row (default 1000, or the running model's)", "MS" },
	{ "cpus", 0, 0, G_OPTION_ARG_STRING_ARRAY, &counting_core_types, "A core type; repeat it for each (default: as found)", "NAME=LIST" },
	{}
};

static void add_event(GArray *events, const struct kwatt_event *event)
{
	for (guint i = 0; i < events->len; i++) {
		if (!strcmp(event_canonical_name(g_array_index(events, struct kwatt_event, i).name),
			    event_canonical_name(event->name)))
			return;
	}
	g_array_append_vals(events, event, 1);
}

static bool add_given_events(GArray *events, GError **error)
{
	for (char **option = counting_events; option && *option; option++) {
		g_autofree char *name = nullptr;
		struct kwatt_event event;
		const char *spec;

		if (!event_split_option(*option, &name, &spec, error) ||
		    !event_resolve(name, spec, &event, error))
			return false;
		if (strlen(name) >= sizeof(event.name))
			return fail(error, "'%s' is too long for a name: use --event NAME=SPEC", name);
		add_event(events, &event);
	}
	return true;
}

/* With a model running, the windows and domains are its own, and its events cost nothing more. */
static bool follow_model(struct trace_writer *writer, GError **error)
{
	g_autoptr(Link) link = link_open(error);
	g_autoptr(GError) refusal = nullptr;
	struct kwatt_tables tables;
	g_autoptr(GBytes) image = link ? control_read_back(link, &tables, &refusal) : nullptr;

	if (!image)
		return link && (refusal->code == ENODATA || fail(error, "%s", refusal->message));
	for (u32 i = 0; i < kwatt_count(&tables, KWATT_FEATURES); i++) {
		struct kwatt_event event = tables.features[i].event;
		g_autofree char *base = history_base_name(event.name);

		g_strlcpy(event.name, base, sizeof(event.name));
		if (event.source != KWATT_SOURCE_KHZ)
			add_event(writer->events, &event);
	}
	if (counting_core_types)
		return fail(error, "the running model has its own core types: unload it to record with --cpus");
	g_array_set_size(writer->domains, 0);
	g_array_append_vals(writer->domains, tables.domains, kwatt_count(&tables, KWATT_DOMAINS));
	if (counting_window_ms && counting_window_ms != (int)tables.image->window_ms)
		return fail(error, "the running model's window is %u ms: unload it to record with another",
			    tables.image->window_ms);
	return true;
}

/* Gives up the last event past the first @needed that takes a slot in the PMU. */
static bool drop_optional(GArray *events, guint needed, GString *dropped)
{
	for (guint i = events->len; i-- > needed;) {
		const struct kwatt_event *event = &g_array_index(events, struct kwatt_event, i);

		if (event_takes_pmu_slot(event)) {
			g_string_append_printf(dropped, " %s", event->name);
			g_array_remove_index(events, i);
			return true;
		}
	}
	return false;
}

/* @name is from the table of known events. */
static void add_by_name(GArray *events, const char *name, bool only_os, bool spares_pmu)
{
	struct kwatt_event event;

	(void)event_resolve(name, nullptr, &event, nullptr);
	/* Where it is a generic event, it is llc_misses again. */
	if (!strcmp(name, MEMORY_EVENT) && event.type == PERF_TYPE_HARDWARE)
		return;
	if (events->len < KWATT_MAX_FEATURES && (!only_os || event.source == KWATT_SOURCE_OS) &&
	    !(spares_pmu && event_takes_pmu_slot(&event)))
		add_event(events, &event);
}

static struct stream *open_what_fits(const struct recording *recording, guint needed, GError **error)
{
	g_autoptr(GString) dropped = g_string_new(nullptr);
	g_autoptr(GError) refusal = nullptr;
	struct stream *stream;

	do {
		g_clear_error(&refusal);
		stream = stream_open(recording, &refusal);
	} while (!stream && refusal->code != EPERM && drop_optional(recording->events, needed, dropped));
	if (!stream)
		fail(error, "%s", refusal->message);
	else if (dropped->len && !recording->yields)
		cmd_note("this machine has no counter, or no room, for:%s", dropped->str);
	return stream;
}

static struct stream *start(struct trace_writer *writer, bool yields, GError **error)
{
	g_autoptr(GArray) grid_khz = cpus_grid_khz(-1);
	struct stream *stream;

	if (counting_window_ms && (counting_window_ms < KWATT_MIN_WINDOW_MS || counting_window_ms > KWATT_MAX_WINDOW_MS)) {
		fail(error, "--window must be from %d to %d ms", KWATT_MIN_WINDOW_MS, KWATT_MAX_WINDOW_MS);
		return nullptr;
	}
	writer->events = g_array_new(false, false, sizeof(struct kwatt_event));
	writer->domains = hardware_core_types(counting_core_types, error);
	if (!writer->domains || !add_given_events(writer->events, error) || !follow_model(writer, error))
		return nullptr;
	guint needed = writer->events->len;
	if (needed > KWATT_MAX_FEATURES) {
		fail(error, "a recording may have up to %d events", KWATT_MAX_FEATURES);
		return nullptr;
	}
	/* The module's counters are pinned, which puts them ahead of the guests' own. */
	bool spares_pmu = hardware_hosts_guests();
	if (spares_pmu && !yields)
		cmd_note("this is a KVM host, so its guests keep the PMU; --event names any hardware events to take");
	for (const char *const *name = default_events; *name; name++)
		add_by_name(writer->events, *name, false, spares_pmu);
	for (guint i = 0; counting_os && event_known_name(i); i++)
		add_by_name(writer->events, event_known_name(i), true, spares_pmu);

	stream = open_what_fits(&(struct recording){ writer->events, grid_khz, writer->domains,
						     counting_window_ms ?: KWATT_MAX_WINDOW_MS, false, yields }, needed, error);
	writer->pmu_slots = stream && !yields ? event_count_slots(writer->events) : NAN;
	writer->hardware = hardware_name();
	return stream;
}

/* Also gives @writer the events, core types and slots. */
struct stream *counting_start(struct trace_writer *writer, GError **error)
{
	return start(writer, false, error);
}

/* The same in silence, for a recording that ends as soon as anyone else records or loads a model. */
struct stream *counting_start_yielding(struct trace_writer *writer, GError **error)
{
	return start(writer, true, error);
}
