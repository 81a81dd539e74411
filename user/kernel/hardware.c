// SPDX-License-Identifier: GPL-2.0-or-later
/* What kind of machine this is: its CPUs' model and number, and their core types. */

#include <stdio.h>
#include <uapi/kwatt_image.h>

#include "kernel/cpus.h"
#include "kernel/events.h"
#include "kernel/hardware.h"
#include "sysfs.h"
#include "trace/trace.h"

/* Cores of one type differ a little in capacity, where some have a higher turbo. */
constexpr double SAME_CAPACITY = 0.8;

/* Adds each value of a field of /proc/cpuinfo once. */
static void add_distinct(GString *text, char *const *lines, const char *field)
{
	for (; *lines; lines++) {
		const char *value = strstr(*lines, ": ");

		if (value && g_str_has_prefix(*lines, field) && !strstr(text->str, value + 1))
			g_string_append(text, value + 1);
	}
}

/* Such as "8 x AMD EPYC 7763". An ARM CPU has no name, but a maker's and a part's number. */
char *hardware_name(void)
{
	g_autofree char *cpuinfo = sysfs_read("/proc", "cpuinfo");
	g_auto(GStrv) lines = g_strsplit(cpuinfo ?: "", "\n", -1);
	g_autoptr(GString) model = g_string_new(nullptr);

	add_distinct(model, lines, "model name");
	if (!model->len) {
		g_string_assign(model, " ARM");
		add_distinct(model, lines, "CPU implementer");
		add_distinct(model, lines, "CPU part");
	}
	while (g_string_replace(model, "  ", " ", 0))
		;
	return g_strdup_printf("%u x%s", cpus_count("present"), g_strchomp(model->str));
}

/* 0 for another maker's CPU. Hygon's are Zen too. */
guint hardware_amd_family(void)
{
	g_autofree char *cpuinfo = sysfs_read("/proc", "cpuinfo");
	const char *family = cpuinfo ? strstr(cpuinfo, "cpu family") : nullptr;
	guint number = 0;

	if (family && (strstr(cpuinfo, "AuthenticAMD") || strstr(cpuinfo, "HygonGenuine")))
		sscanf(family, "cpu family : %u", &number);
	return number;
}

/* Whether it runs KVM guests, has any defined for libvirt or Proxmox, or is set to hand them its PMU. */
bool hardware_hosts_guests(void)
{
	static const char *const signs[] = { "/sys/kernel/debug/kvm/*-*/", "/etc/libvirt/qemu/*.xml", "/etc/pve/qemu-server/*.conf" };
	g_auto(GStrv) drivers = sysfs_glob("/sys/module/kvm_*");
	bool hosts = false;

	for (size_t i = 0; i < G_N_ELEMENTS(signs); i++) {
		g_auto(GStrv) found = sysfs_glob("%s", signs[i]);

		hosts |= !!found[0];
	}
	for (char **driver = drivers; *driver; driver++)
		hosts |= sysfs_number(*driver, "refcnt") > 0 || sysfs_says(*driver, "parameters/enable_mediated_pmu", "Y");
	return hosts && !sysfs_says("/sys/module/kvm/parameters", "enable_pmu", "N");
}

guint hardware_count_core_pmus(void)
{
	g_auto(GStrv) files = sysfs_glob(PMUS "/*/cpus");

	return g_strv_length(files);
}

bool hardware_is_among(const char *name, const char *names)
{
	g_auto(GStrv) each = g_strsplit(names, HARDWARE_SEPARATOR, -1);

	for (char **other = each; *other; other++) {
		if (!g_ascii_strcasecmp(*other, name))
			return true;
	}
	return false;
}

static void add_type(GArray *types, const char *name, const char *cpus)
{
	struct kwatt_domain type = {};

	g_strlcpy(type.name, name, sizeof(type.name));
	g_strlcpy(type.cpus, cpus, sizeof(type.cpus));
	g_array_append_val(types, type);
}

/* A core type's PMU lists its CPUs. */
static void add_types_by_pmu(GArray *types)
{
	g_auto(GStrv) files = sysfs_glob(PMUS "/*/cpus");

	for (char **file = files; *file; file++) {
		g_autofree char *pmu = g_path_get_dirname(*file);
		g_autofree char *cpus = sysfs_read(*file, nullptr);

		if (cpus && cpus[0])
			add_type(types, pmu + sizeof(PMUS), cpus);
	}
}

static double capacity_of(guint cpu)
{
	g_autofree char *directory = g_strdup_printf(CPUS "/cpu%u", cpu);

	return sysfs_number(directory, "cpu_capacity");
}

static void add_types_by_capacity(GArray *types)
{
	g_autoptr(GArray) left = cpus_in("present");

	while (left->len) {
		double capacity = capacity_of(g_array_index(left, guint32, 0));
		g_autoptr(GArray) alike = g_array_new(false, false, sizeof(guint32));
		g_autofree char *name = g_strdup_printf("capacity_%.0f", capacity);
		g_autofree char *list = nullptr;

		for (guint i = left->len; i--;) {
			double ratio = capacity_of(g_array_index(left, guint32, i)) / capacity;

			if (ratio < SAME_CAPACITY || ratio > 1 / SAME_CAPACITY)
				continue;
			g_array_prepend_val(alike, g_array_index(left, guint32, i));
			g_array_remove_index(left, i);
		}
		list = cpus_format((guint32 *)alike->data, alike->len);
		add_type(types, name, list);
	}
}

static bool add_given_type(GArray *types, const char *option, GError **error)
{
	g_auto(GStrv) pair = g_strsplit(option, "=", 2);
	g_autofree char *name = nullptr;

	if (!g_regex_match_simple("^[a-zA-Z0-9_]{1,47}=[0-9][0-9,-]{0,158}$", option, 0, 0))
		return fail(error, "--cpus '%s' is not a name, '=' and a list such as 0-3,8", option);
	name = trace_label_name(pair[0]);
	add_type(types, name, pair[1]);
	return types->len <= KWATT_MAX_COMPONENTS ||
	       fail(error, "there may be up to %d core types", KWATT_MAX_COMPONENTS);
}

/* One struct kwatt_domain or more. @given is NULL, or NAME=LIST for each. */
GArray *hardware_core_types(char *const *given, GError **error)
{
	g_autoptr(GArray) types = g_array_new(false, false, sizeof(struct kwatt_domain));

	for (; given && *given; given++) {
		if (!add_given_type(types, *given, error))
			return nullptr;
	}
	if (given)
		return g_steal_pointer(&types);
	add_types_by_pmu(types);
	if (types->len < 2) {
		g_array_set_size(types, 0);
		add_types_by_capacity(types);
	}
	if (types->len < 2 || types->len > KWATT_MAX_COMPONENTS) {
		g_array_set_size(types, 0);
		add_type(types, "cpu", "");
	}
	return g_steal_pointer(&types);
}
