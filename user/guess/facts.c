// SPDX-License-Identifier: GPL-2.0-or-later
/* Asking a machine what it is. */

#include "guess/guess.h"
#include "kernel/cpus.h"
#include "sysfs.h"

/* Its first value in a file such as /proc/cpuinfo, or "". */
static char *field_of(const char *text, const char *name)
{
	g_autofree char *pattern = g_strdup_printf("^%s\\s*: *(.*)$", name);
	g_auto(GStrv) parts = g_regex_split_simple(pattern, text ?: "", G_REGEX_MULTILINE | G_REGEX_RAW, 0);

	return g_strdup(g_strv_length(parts) > 1 ? parts[1] : "");
}

static double number_of(const char *text, const char *name)
{
	g_autofree char *value = field_of(text, name);

	return g_ascii_strtod(value, nullptr);
}

static int count_distinct(const char *root, const char *file)
{
	g_auto(GStrv) paths = sysfs_glob("%s" CPUS "/cpu[0-9]*/topology/%s", root, file);
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);

	for (char **path = paths; *path; path++)
		g_hash_table_add(seen, sysfs_read(*path, nullptr) ?: g_strdup(""));
	return g_hash_table_size(seen);
}

static void read_board(struct facts *facts, const char *root)
{
	g_autofree char *path = g_strconcat(root, "/sys/firmware/devicetree/base/compatible", nullptr), *names = nullptr;
	size_t bytes = 0;

	g_file_get_contents(path, &names, &bytes, nullptr);
	for (size_t i = 0; i + 1 < MIN(bytes, sizeof(facts->board)); i++)
		facts->board[i] = g_ascii_isgraph(names[i]) ? names[i] : ' ';
}

/* An ARM guest has no flag, but its firmware names the hypervisor. The numbers are SMBIOS's chassis types. */
static enum chassis read_chassis(const struct facts *facts, const char *root, const char *cpuinfo)
{
	g_autofree char *dmi = g_strconcat(root, "/sys/class/dmi/id", nullptr), *flags = field_of(cpuinfo, "flags");
	g_autofree char *vendor = sysfs_read(dmi, "sys_vendor"), *product = sysfs_read(dmi, "product_name");
	g_autofree char *names = g_strjoin(" ", facts->board, vendor ?: "", product ?: "", nullptr);
	double type = sysfs_number(dmi, "chassis_type");

	if (strstr(flags, " hypervisor") ||
	    g_regex_match_simple("dummy-virt|xen,|QEMU|KVM|VMware|Virtual|Compute Engine|OpenStack|Amazon EC2(?!.*metal)", names, G_REGEX_RAW, 0))
		return CHASSIS_VIRTUAL;
	if ((type >= 8 && type <= 11) || type == 14 || (type >= 30 && type <= 32))
		return CHASSIS_LAPTOP;
	if ((type >= 3 && type <= 7) || type == 13 || type == 15 || type == 16 || type == 35 || type == 36)
		return CHASSIS_DESKTOP;
	return type == 17 || type == 23 || type == 25 || type == 28 || type == 29 ? CHASSIS_SERVER : CHASSIS_UNKNOWN;
}

/* Firmware often lifts the limit out of reach, and leaves the rating beside it. */
static double read_rated_watts(const char *root)
{
	g_auto(GStrv) zones = sysfs_glob("%s/sys/class/powercap/intel-rapl:[0-9]", root);
	double watts = 0;

	for (char **zone = zones; *zone; zone++) {
		g_autofree char *name = sysfs_read(*zone, "name");
		double uw = sysfs_number(*zone, "constraint_0_max_power_uw");

		uw = uw > 0 ? uw : sysfs_number(*zone, "constraint_0_power_limit_uw");
		watts += name && g_str_has_prefix(name, "package") && uw < 1e9 ? uw / 1e6 : 0;
	}
	return watts;
}

/* @root is "" for this machine, or has a copy of another's /proc and /sys. */
struct facts facts_read(const char *root)
{
	g_autofree char *proc = g_strconcat(root, "/proc", nullptr), *first = g_strconcat(root, CPUS "/cpu0", nullptr);
	g_autofree char *cpuinfo = sysfs_read(proc, "cpuinfo"), *meminfo = sysfs_read(proc, "meminfo");
	g_autofree char *name = field_of(cpuinfo, "model name"), *part = field_of(cpuinfo, "CPU part");
	g_autofree char *online = sysfs_read(first, "../online");
	g_autoptr(GArray) cpus = cpus_parse(online ?: "0");
	double khz = sysfs_number(first, "cpufreq/base_frequency");
	struct facts facts = {
		.chips = count_distinct(root, "physical_package_id"),
		.cores = count_distinct(root, "thread_siblings_list"),
		.threads = cpus->len,
		.mhz = fmax(khz > 0 ? khz / 1000 : sysfs_number(first, "acpi_cppc/nominal_freq"), 0),
		.memory_gb = number_of(meminfo, "MemTotal") / (1 << 20),
		.rated_watts = read_rated_watts(root),
	};

	if (part[0])
		g_snprintf(facts.cpu, sizeof(facts.cpu), "ARM part %s", part);
	else
		g_snprintf(facts.cpu, sizeof(facts.cpu), "%s; family %.0f model %.0f stepping %.0f", name, number_of(cpuinfo, "cpu family"),
			   number_of(cpuinfo, "model"), number_of(cpuinfo, "stepping"));
	read_board(&facts, root);
	facts.chassis = read_chassis(&facts, root, cpuinfo);
	return facts;
}
