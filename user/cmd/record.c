// SPDX-License-Identifier: GPL-2.0-or-later

#include <sys/wait.h>

#include "cmd/cmd.h"
#include "cmd/follow.h"
#include "kernel/cpus.h"
#include "kernel/events.h"
#include "trace/history.h"
#include "trace/writer.h"

static char *output_path, *meter_name, *workload;
static char **event_options;
static double duration_s;
static int window_ms;

static const GOptionEntry options[] = {
	{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path, "Write to a file", "TRACE" },
	{ "meter", 0, 0, G_OPTION_ARG_FILENAME, &meter_name, "The hwmon meter, or none (default: the only one)", "CHIP|FILE" },
	{ "event", 'e', 0, G_OPTION_ARG_STRING_ARRAY, &event_options, "Count this too", "NAME[=SPEC]" },
	{ "duration", 'd', 0, G_OPTION_ARG_DOUBLE, &duration_s, "Stop after this long", "SECONDS" },
	{ "window", 0, 0, G_OPTION_ARG_INT, &window_ms, "While no model is loaded (default 1000)", "MS" },
	{ "workload", 0, 0, G_OPTION_ARG_FILENAME, &workload, "Label the rows, so that training can hold them out", "NAME" },
	{ 0 }
};

static char *describe(void)
{
	return g_strdup("It counts the running model's events, those given, and as many of Piga's eight\n"
			"as this machine has room for. It ends with COMMAND, --duration or Ctrl-C.\n");
}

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
	for (char **option = event_options; option && *option; option++) {
		g_autofree char *name = NULL;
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

static bool add_model_events(GArray *events, GError **error)
{
	g_autoptr(Link) link = link_open(error);
	g_autoptr(GError) refusal = NULL;
	struct kwatt_tables tables;
	g_autoptr(GBytes) image = link ? control_read_back(link, &tables, &refusal) : NULL;

	if (!image)
		return link && (refusal->code == ENODATA || fail(error, "%s", refusal->message));
	for (u32 i = 0; i < kwatt_count(&tables, KWATT_FEATURES); i++) {
		struct kwatt_event event = tables.features[i].event;
		g_autofree char *base = history_base_name(event.name);

		g_strlcpy(event.name, base, sizeof(event.name));
		if (event.source != KWATT_SOURCE_KHZ)
			add_event(events, &event);
	}
	if (window_ms && window_ms != (int)tables.image->window_ms)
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

static struct stream *start_counting(GArray *events, GError **error)
{
	g_autoptr(GArray) grid_khz = cpus_grid_khz();
	g_autoptr(GString) dropped = g_string_new(NULL);
	const struct recording recording = { events, grid_khz, window_ms ?: KWATT_MAX_WINDOW_MS };
	g_autoptr(GError) refusal = NULL;
	struct stream *stream;
	guint needed;

	if (!add_given_events(events, error) || !add_model_events(events, error))
		return NULL;
	needed = events->len;
	if (needed > KWATT_MAX_FEATURES) {
		fail(error, "a recording may have up to %d events", KWATT_MAX_FEATURES);
		return NULL;
	}
	for (const char *const *name = default_events; *name && events->len < KWATT_MAX_FEATURES; name++) {
		struct kwatt_event event;

		event_resolve(*name, NULL, &event, NULL);
		add_event(events, &event);
	}

	do {
		g_clear_error(&refusal);
		stream = stream_open(&recording, &refusal);
	} while (!stream && refusal->code != EPERM && drop_optional(events, needed, dropped));
	if (!stream)
		fail(error, "%s", refusal->message);
	else if (dropped->len)
		cmd_note("this machine has no counter, or no room, for:%s", dropped->str);
	return stream;
}

static bool write_window(const struct window *window, double watts, void *writer, GError **error)
{
	return trace_writer_add(writer, window, watts, error);
}

static bool record(struct follower *follower, char **command, GError **error)
{
	GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
			    G_SPAWN_CHILD_INHERITS_STDIN;
	bool ok;

	/* The command's output must not land in the trace. */
	if (command[0] && !g_spawn_async_with_fds(NULL, command, NULL, flags, NULL, NULL,
						  &follower->child, -1, output_path ? -1 : 2, -1, error))
		return false;
	ok = follow_windows(follower, error);
	if (follower->child) {
		kill(follower->child, SIGTERM);
		waitpid(follower->child, NULL, 0);
	}
	if (ok && !cmd_interrupted && !g_spawn_check_wait_status(follower->child_status, error))
		return fail_in(error, "%s: ", command[0]);
	return ok;
}

static bool run(char **command, int count, GError **error)
{
	g_autoptr(GArray) events = g_array_new(false, false, sizeof(struct kwatt_event));
	struct trace_writer writer = {
		.path = output_path ?: "-",
		.events = events,
		.workload = workload,
		.metered = g_strcmp0(meter_name, "none"),
	};
	g_autoptr(Meter) meter = NULL;
	g_autoptr(Stream) stream = NULL;
	bool ok;

	if (duration_s < 0 || (window_ms && (window_ms < KWATT_MIN_WINDOW_MS ||
					     window_ms > KWATT_MAX_WINDOW_MS)))
		return fail(error, "--duration must be positive, and --window from %d to %d ms",
			    KWATT_MIN_WINDOW_MS, KWATT_MAX_WINDOW_MS);
	meter = writer.metered ? meter_open(meter_name, error) : NULL;
	if (writer.metered && !meter)
		return fail_in(error, "no meter (--meter none records without): ");
	stream = start_counting(events, error);
	if (!stream)
		return false;
	writer.pmu_slots = event_count_slots(events);
	if (!trace_writer_open(&writer, error))
		return false;

	ok = record(&(struct follower){ stream, meter, duration_s, .take = write_window,
					.data = &writer }, command, error);
	if (!trace_writer_close(&writer, ok ? error : NULL))
		return false;
	if (output_path && writer.nr_windows)
		cmd_note("wrote %zu windows to %s", writer.nr_windows, output_path);
	return ok;
}

const struct command record_command = {
	"record", "[-- COMMAND...]", "Record counters beside a meter, as a trace to train on",
	{ options }, 0, G_MAXINT, run, describe
};
