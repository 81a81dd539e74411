// SPDX-License-Identifier: GPL-2.0-or-later

#include "cmd/cmd.h"
#include "kernel/cpus.h"
#include "kernel/events.h"
#include "kernel/hardware.h"
#include "sysfs.h"

static gboolean list_all;

static const GOptionEntry options[] = {
	{ "all", 'a', 0, G_OPTION_ARG_NONE, &list_all, "Also list the vendor's events, and those that this machine lacks", nullptr },
	{ "json", 0, 0, G_OPTION_ARG_NONE, &cmd_wants_json, "Print JSON, for scripts", nullptr },
	{}
};

/* A model may use only what every core type has. */
static const char *availability(const struct kwatt_event *event, const GArray *types)
{
	g_autoptr(GArray) online = cpus_in("online");
	guint works = 0;

	for (guint t = 0; t < types->len; t++) {
		g_autoptr(GArray) cpus = cpus_parse(g_array_index(types, struct kwatt_domain, t).cpus);
		int err = event_try(event, g_array_index(cpus->len ? cpus : online, guint32, 0));

		if ((err == EACCES || err == EPERM) && event_takes_pmu_slot(event))
			return "unknown without root";
		works += !err || err == EACCES || err == EPERM;
	}
	return works == types->len ? "yes" : works ? "on some core types" : "no";
}

static void add_row(json_t *rows, const char *name, const char *origin, const GArray *types)
{
	struct kwatt_event event;
	const char *available = event_resolve(name, nullptr, &event, nullptr) ? availability(&event, types) : "no";

	if (event.source == KWATT_SOURCE_KHZ || (!list_all && !strcmp(available, "no")))
		return;
	origin = origin ?: event.source == KWATT_SOURCE_OS ? "OS" : event_takes_pmu_slot(&event) ? "hardware" : "software";
	json_array_append_new(rows, json_pack("{s:s s:s s:s s:s}", "name", name, "source", origin, "read",
					      event.source == KWATT_SOURCE_OS ? "each window" : "each tick", "available", available));
}

/* A PMU with a cpumask counts for a package or a device, and the module refuses it. */
static void add_listed(json_t *rows, const GArray *types)
{
	g_auto(GStrv) paths = sysfs_glob(PMUS "/*/events/*");

	for (char **path = paths; *path; path++) {
		g_auto(GStrv) parts = g_strsplit(*path + sizeof(PMUS), "/", 3);
		g_autofree char *cpumask = g_build_filename(PMUS, parts[0], "cpumask", nullptr);
		g_autofree char *spec = g_strdup_printf("%s/%s/", parts[0], parts[2]);

		if (!strchr(parts[2], '.') && !g_file_test(cpumask, G_FILE_TEST_EXISTS))
			add_row(rows, spec, "sysfs", types);
	}
}

static bool run(char **, int, GError **)
{
	g_autoptr(GArray) types = hardware_core_types(nullptr, nullptr);
	g_autoptr(GPtrArray) library = event_library_names();
	guint slots = event_count_slots(nullptr);
	g_autofree char *summary = g_strdup_printf("%u hardware events fit now. libpfm4 knows %u more names for this CPU%s.", slots,
						   library->len, list_all || !library->len ? "" : ", which --all lists");
	json_t *rows = json_array();

	for (guint i = 0; event_known_name(i); i++)
		add_row(rows, event_known_name(i), nullptr, types);
	add_listed(rows, types);
	for (guint i = 0; list_all && i < library->len; i++) {
		g_autofree char *name = g_ascii_strdown(library->pdata[i], -1);

		add_row(rows, name, "libpfm4", types);
	}
	cmd_show(json_pack("{s:O s:i}", "counters", rows, "free_slots", slots), json_pack("[o]", rows), summary);
	return true;
}

const struct command counters_command = {
	.name = "counters",
	.operands = "",
	.summary = "List what a model can count on this machine",
	.options = { options },
	.fewest_operands = 0,
	.most_operands = 0,
	.run = run,
	.describe = nullptr,
};
