// SPDX-License-Identifier: GPL-2.0-or-later
/* From a feature's name to what the kernel counts for it. */

#include <perfmon/pfmlib_perf_event.h>
#include <sched.h>
#include <unistd.h>

#include "kernel/cpus.h"
#include "kernel/events.h"
#include "kernel/hardware.h"
#include "sysfs.h"
#include "trace/history.h"

constexpr int MOST_SLOTS = 64;

#define PERF(type, config)	{ KWATT_SOURCE_PERF, PERF_TYPE_##type, config }
#define HARDWARE(id)		PERF(HARDWARE, PERF_COUNT_HW_##id)
#define SOFTWARE(id)		PERF(SOFTWARE, PERF_COUNT_SW_##id)
#define OS(id)			{ KWATT_SOURCE_OS, KWATT_OS_##id, 0 }
#define CACHE(id, op, result)	PERF(HW_CACHE, PERF_COUNT_HW_CACHE_##id | \
	PERF_COUNT_HW_CACHE_OP_##op << 8 | PERF_COUNT_HW_CACHE_RESULT_##result << 16)

/* Dashes in perf's spellings have become underscores by the time they get here. */
static const struct known_event {
	const char *name;
	const char *alias;
	struct {
		__u32 source;
		__u32 type;
		__u64 config;
	};
} known_events[] = {
	{ "instructions", nullptr, HARDWARE(INSTRUCTIONS) },
	{ "cycles", "cpu_cycles", HARDWARE(CPU_CYCLES) },
	{ "llc_references", "cache_references", HARDWARE(CACHE_REFERENCES) },
	{ "llc_misses", "cache_misses", HARDWARE(CACHE_MISSES) },
	{ MEMORY_EVENT, nullptr, HARDWARE(CACHE_MISSES) },
	{ "page_faults", "faults", SOFTWARE(PAGE_FAULTS) },
	{ "context_switches", "cs", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu_migrations", "migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "cpu_util_pct", nullptr, { .source = KWATT_SOURCE_UTIL } },
	{ "freq_khz", nullptr, { .source = KWATT_SOURCE_KHZ } },
	{ "branches", "branch_instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch_misses", nullptr, HARDWARE(BRANCH_MISSES) },
	{ "bus_cycles", nullptr, HARDWARE(BUS_CYCLES) },
	{ "ref_cycles", nullptr, HARDWARE(REF_CPU_CYCLES) },
	{ "stalled_cycles_frontend", "idle_cycles_frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled_cycles_backend", "idle_cycles_backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "minor_faults", nullptr, SOFTWARE(PAGE_FAULTS_MIN) },
	{ "l1d_loads", "l1_dcache_loads", CACHE(L1D, READ, ACCESS) },
	{ "l1d_load_misses", "l1_dcache_load_misses", CACHE(L1D, READ, MISS) },
	{ "l1d_stores", "l1_dcache_stores", CACHE(L1D, WRITE, ACCESS) },
	{ "l1i_load_misses", "l1_icache_load_misses", CACHE(L1I, READ, MISS) },
	{ "llc_loads", nullptr, CACHE(LL, READ, ACCESS) },
	{ "llc_load_misses", nullptr, CACHE(LL, READ, MISS) },
	{ "llc_stores", nullptr, CACHE(LL, WRITE, ACCESS) },
	{ "llc_store_misses", nullptr, CACHE(LL, WRITE, MISS) },
	{ "dtlb_load_misses", nullptr, CACHE(DTLB, READ, MISS) },
	{ "itlb_load_misses", nullptr, CACHE(ITLB, READ, MISS) },
	{ "cpu_user_pct", nullptr, OS(USER_PCT) },
	{ "cpu_system_pct", nullptr, OS(SYSTEM_PCT) },
	{ "cpu_softirq_pct", nullptr, OS(SOFTIRQ_PCT) },
	{ "cpu_iowait_pct", nullptr, OS(IOWAIT_PCT) },
	{ "interrupts", nullptr, OS(INTERRUPTS) },
	{ "major_faults", nullptr, OS(MAJOR_FAULTS) },
	{ "page_in", nullptr, OS(PAGE_IN) },
	{ "page_out", nullptr, OS(PAGE_OUT) },
	{ "swap_in", nullptr, OS(SWAP_IN) },
	{ "swap_out", nullptr, OS(SWAP_OUT) },
	{ "writeback_bytes", nullptr, OS(WRITEBACK_BYTES) },
	{ "committed_bytes", nullptr, OS(COMMITTED_BYTES) },
	{ "cached_bytes", nullptr, OS(CACHED_BYTES) },
	{ "dirty_bytes", nullptr, OS(DIRTY_BYTES) },
	{ "disk_reads", nullptr, OS(DISK_READS) },
	{ "disk_writes", nullptr, OS(DISK_WRITES) },
	{ "disk_reads_merged", nullptr, OS(DISK_READS_MERGED) },
	{ "disk_writes_merged", nullptr, OS(DISK_WRITES_MERGED) },
	{ "disk_read_bytes", nullptr, OS(DISK_READ_BYTES) },
	{ "disk_write_bytes", nullptr, OS(DISK_WRITE_BYTES) },
	{ "disk_sectors_read", nullptr, OS(DISK_SECTORS_READ) },
	{ "disk_sectors_written", nullptr, OS(DISK_SECTORS_WRITTEN) },
	{ "disk_read_ms", nullptr, OS(DISK_READ_MS) },
	{ "disk_write_ms", nullptr, OS(DISK_WRITE_MS) },
	{ "disk_busy_ms", nullptr, OS(DISK_BUSY_MS) },
	{ "disk_queue_ms", nullptr, OS(DISK_QUEUE_MS) },
	{ "net_rx_bytes", nullptr, OS(NET_RX_BYTES) },
	{ "net_tx_bytes", nullptr, OS(NET_TX_BYTES) },
	{ "net_rx_packets", nullptr, OS(NET_RX_PACKETS) },
	{ "net_tx_packets", nullptr, OS(NET_TX_PACKETS) },
};

const char *const default_events[] = {
	"instructions", "cycles", MEMORY_EVENT, "llc_misses", "llc_references", "page_faults",
	"context_switches", "cpu_migrations", "cpu_util_pct", nullptr
};

static const struct known_event *find_known(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(known_events); i++) {
		if (!strcmp(name, known_events[i].name) || !g_strcmp0(name, known_events[i].alias))
			return &known_events[i];
	}
	return nullptr;
}

/* NULL past the last. */
const char *event_known_name(guint index)
{
	return index < G_N_ELEMENTS(known_events) ? known_events[index].name : nullptr;
}

/* Sets the source of an event that the table has, without asking this machine anything. */
void event_set_known_source(const char *name, struct kwatt_event *event)
{
	const struct known_event *known = find_known(name);

	if (known) {
		event->source = known->source;
		event->type = known->type;
	}
}

bool event_is_known(const char *name)
{
	return find_known(name);
}

const char *event_canonical_name(const char *name)
{
	const struct known_event *known = find_known(name);

	return known ? known->name : name;
}

bool event_takes_pmu_slot(const struct kwatt_event *event)
{
	return event->source == KWATT_SOURCE_PERF && event->type != PERF_TYPE_SOFTWARE &&
	       event->type != PERF_TYPE_TRACEPOINT;
}

/*
 * By the name alone, since a trace may be from another machine. A name that the
 * table lacks is taken for a hardware event, unless a word in it is the OS's.
 */
bool event_name_takes_pmu_slot(const char *name)
{
	static const char *const os_words[] = {
		"pct", "bytes", "ms", "time", "disk", "net", "swap", "faults", "irqs", "softirqs", "interrupts",
		"packets", "pages", nullptr
	};
	const struct known_event *known = find_known(name);
	g_auto(GStrv) words = g_strsplit(name, "_", -1);

	if (known)
		return event_takes_pmu_slot(&(struct kwatt_event){ .source = known->source, .type = known->type });
	for (char **word = words; *word; word++) {
		if (g_strv_contains(os_words, *word))
			return false;
	}
	return true;
}

/* Where there are several core types, each one's PMU lists its CPUs. */
static guint32 core_type_of(int cpu)
{
	g_auto(GStrv) files = sysfs_glob(PMUS "/*/cpus");

	for (char **file = files; *file; file++) {
		g_autofree char *pmu = g_path_get_dirname(*file), *list = sysfs_read(*file, nullptr);
		g_autoptr(GArray) cpus = cpus_parse(list ?: "");

		if (cpus_has(cpus, cpu))
			return sysfs_number(pmu, "type");
	}
	return PERF_TYPE_RAW;
}

/* A pinned perf event that counts all of @cpu, or -1. It reads as its count and its time, or as nothing if it does not fit. */
int event_open(const struct kwatt_event *event, int cpu)
{
	struct perf_event_attr attr = {
		.type = event->type == KWATT_TYPE_CORE ? core_type_of(cpu) : event->type,
		.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
		.size = sizeof(attr),
		.config = event->config[0],
		.pinned = 1,
	};

	attr.config1 = event->config[1];
	attr.config2 = event->config[2];
	return perf_event_open(&attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/* 0 if @cpu has the event, or else why not, as an errno. */
int event_try(const struct kwatt_event *event, int cpu)
{
	if (event->source != KWATT_SOURCE_PERF)
		return 0;
	int file = event_open(event, cpu);
	return file < 0 ? errno : close(file);
}

/* How many hardware events fit: those of @counting, which the module has open, and as many again as can be pinned. */
guint event_count_slots(const GArray *counting)
{
	const struct kwatt_event probe = { .type = PERF_TYPE_HARDWARE, .config = { PERF_COUNT_HW_INSTRUCTIONS } };
	int files[MOST_SLOTS], nr_open = 0, cpu = sched_getcpu();
	guint slots = 0;
	guint64 count[2];

	for (guint i = 0; counting && i < counting->len; i++)
		slots += event_takes_pmu_slot(&g_array_index(counting, struct kwatt_event, i));
	while (nr_open < MOST_SLOTS) {
		int file = event_open(&probe, cpu);

		if (file < 0)
			break;
		files[nr_open++] = file;
		if (read(file, count, sizeof(count)) != sizeof(count))
			break;
		slots++;
	}
	while (nr_open)
		close(files[--nr_open]);
	return slots;
}

static bool parse_number(const char *text, guint64 *value)
{
	bool hex = g_str_has_prefix(text, "0x");

	return g_ascii_string_to_unsigned(text + 2 * hex, hex ? 16 : 10, 0, G_MAXUINT64, value, nullptr);
}

/* Spreads @value over the bits that a format such as "config:0-7,32-35" names. */
static bool set_field(const char *format, guint64 value, struct kwatt_event *event)
{
	g_auto(GStrv) parts = g_strsplit_set(format, ":,", -1);
	guint64 word = 0;

	if (!g_str_has_prefix(format, "config") ||
	    (parts[0][6] && !g_ascii_string_to_unsigned(parts[0] + 6, 10, 1, 2, &word, nullptr)))
		return false;
	for (char **bits = parts + 1; *bits; bits++) {
		char *end;
		guint64 low = g_ascii_strtoull(*bits, &end, 10);
		guint64 high = *end == '-' ? g_ascii_strtoull(end + 1, nullptr, 10) : low;

		for (guint64 bit = low; bit <= MIN(high, 63); bit++, value >>= 1)
			event->config[word] |= (value & 1) << bit;
	}
	return !value;
}

/* @terms is perf's "event=0x3c,umask=1", in which a term may also name one of the PMU's events. */
static bool apply_terms(const char *pmu, const char *terms, bool nested, struct kwatt_event *event,
			GError **error)
{
	g_auto(GStrv) list = g_strsplit(terms, ",", -1);

	for (char **term = list; *term; term++) {
		g_auto(GStrv) pair = g_strsplit(*term, "=", 2);
		const char *key = pair[0] ?: "";
		g_autofree char *events = g_build_filename(pmu, "events", nullptr);
		g_autofree char *formats = g_build_filename(pmu, "format", nullptr);
		g_autofree char *named = nested ? nullptr : sysfs_read(events, *term);
		g_autofree char *format = g_str_has_prefix(key, "config") ?
					  g_strconcat(key, ":0-63", nullptr) : sysfs_read(formats, key);
		guint64 value = 1;

		if (named && !apply_terms(pmu, named, true, event, error))
			return false;
		if (named)
			continue;
		if (!format)
			return fail(error, "%s has no event or field '%s'", pmu, key);
		if ((pair[1] && !parse_number(pair[1], &value)) || !set_field(format, value, event))
			return fail(error, "'%s' does not fit the field %s", *term, format);
	}
	return true;
}

/* A PMU's name may also be its type, as a number. */
static bool resolve_pmu_event(const char *name, const char *terms, struct kwatt_event *event,
			      GError **error)
{
	g_autofree char *pmu = g_build_filename(PMUS, name, nullptr);
	g_autofree char *type_text = sysfs_read(pmu, "type");
	guint64 type;

	if (!parse_number(type_text ?: name, &type))
		return fail(error, "this machine has no PMU '%s' in " PMUS, name);
	event->type = type;
	return apply_terms(pmu, terms, false, event, error);
}

/*
 * By the PMUs that list an event of this name. If each core type's does, with
 * the same code, the module opens that on each CPU's own PMU.
 */
static bool resolve_listed(const char *name, struct kwatt_event *event)
{
	g_auto(GStrv) paths = strpbrk(name, "*?[") ? g_new0(char *, 1) : sysfs_glob(PMUS "/*/events/%s", name);
	struct kwatt_event found = *event;

	for (char **path = paths; *path; path++) {
		g_autofree char *pmu = g_strndup(*path + sizeof(PMUS), strcspn(*path + sizeof(PMUS), "/"));
		g_autofree char *cpus = g_build_filename(PMUS, pmu, "cpus", nullptr);
		struct kwatt_event own = *event;

		if (!resolve_pmu_event(pmu, name, &own, nullptr) || (paths[1] && access(cpus, F_OK)) ||
		    (path > paths && memcmp(own.config, found.config, sizeof(own.config))))
			return false;
		found = own;
	}
	*event = found;
	if (paths[0] && paths[1])
		event->type = KWATT_TYPE_CORE;
	return paths[0];
}

/*
 * Perf's cache-misses are those of the last cache only on Intel: on Zen they are L2's, and on arm64 L1's.
 * Zen counts fills from near and far memory, of all kinds since Zen 3. An arm64 PMU lists what it has.
 */
static void resolve_memory_event(struct kwatt_event *event)
{
	static const char *const arm_names[] = { "ll_cache_miss_rd", "l3d_cache_refill", "l2d_cache_refill" };
	guint family = hardware_amd_family();

	if (family >= 0x17) {
		event->type = KWATT_TYPE_CORE;
		event->config[0] = family >= 0x19 ? 0x4844 : 0x4843;
	}
	for (size_t i = 0; event->type == PERF_TYPE_HARDWARE && i < G_N_ELEMENTS(arm_names); i++) {
		struct kwatt_event listed = *event;

		listed.config[0] = 0;
		if (resolve_listed(arm_names[i], &listed) && (listed.type == KWATT_TYPE_CORE || hardware_count_core_pmus() < 2))
			*event = listed;
	}
}

/* libpfm4 knows the vendors' names, such as mem_load_retired.l3_miss, for the CPU that it runs on. */
static bool resolve_by_library(const char *name, struct kwatt_event *event)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t request = { .attr = &attr, .size = sizeof(request) };

	if (pfm_initialize() || pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request))
		return false;
	/* The module counts all of a CPU's work, and so has no counter for an event such as instructions:u. */
	if (attr.exclude_user || attr.exclude_kernel)
		return false;
	event->type = attr.type;
	event->config[0] = attr.config;
	event->config[1] = attr.config1;
	event->config[2] = attr.config2;
	return true;
}

static void add_library_event(GPtrArray *names, const pfm_event_info_t *event)
{
	guint before = names->len;

	for (int i = 0; i < event->nattrs; i++) {
		pfm_event_attr_info_t attribute = { .size = sizeof(attribute) };

		if (!pfm_get_event_attr_info(event->idx, i, PFM_OS_NONE, &attribute) && attribute.type == PFM_ATTR_UMASK)
			g_ptr_array_add(names, g_strconcat(event->name, ".", attribute.name, nullptr));
	}
	if (names->len == before)
		g_ptr_array_add(names, g_strdup(event->name));
}

/* What libpfm4 knows of this machine's cores. */
GPtrArray *event_library_names(void)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

	for (int id = pfm_initialize() ? PFM_PMU_MAX : 0; id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

		if (pfm_get_pmu_info(id, &pmu) || !pmu.is_present || pmu.type != PFM_PMU_TYPE_CORE)
			continue;
		for (int i = pmu.first_event; i >= 0; i = pfm_get_event_next(i)) {
			pfm_event_info_t event = { .size = sizeof(event) };

			if (!pfm_get_event_info(i, PFM_OS_NONE, &event))
				add_library_event(names, &event);
		}
	}
	return names;
}

/* Fills @event for the feature @name, by @spec if that is not NULL. */
bool event_resolve(const char *name, const char *spec, struct kwatt_event *event, GError **error)
{
	g_autofree char *base = history_base_name(name);
	g_autofree char *plain = trace_column_name(spec ?: base);
	g_auto(GStrv) parts = g_strsplit(spec ?: base, "/", -1);
	const struct known_event *known = find_known(plain);
	guint64 raw;

	*event = (struct kwatt_event){ .source = KWATT_SOURCE_PERF };
	g_strlcpy(event->name, name, sizeof(event->name));
	if (known) {
		event->source = known->source;
		event->type = known->type;
		event->config[0] = known->config;
		if (!strcmp(known->name, MEMORY_EVENT))
			resolve_memory_event(event);
		return true;
	}
	if (plain[0] == 'r' && g_ascii_string_to_unsigned(plain + 1, 16, 0, G_MAXUINT64, &raw, nullptr)) {
		event->type = KWATT_TYPE_CORE;
		event->config[0] = raw;
		return true;
	}
	if (g_strv_length(parts) == 3 && !parts[2][0])
		return resolve_pmu_event(parts[0], parts[1], event, error) ||
		       fail_in(error, "event '%s': ", name);
	if (resolve_listed(plain, event) || resolve_by_library(plain, event))
		return true;
	return fail(error, "no counter is known for '%s': see 'kwatt counters', and name one with --event %s=SPEC, where SPEC is like cycles, r00c0 or cpu/event=0x3c/",
		    spec ?: base, base);
}

/* NAME=SPEC, or just a name or a spec, in which case *@spec is NULL. */
bool event_split_option(const char *option, char **name, const char **spec, GError **error)
{
	size_t length = strcspn(option, "=/");
	g_autofree char *spelling = g_strndup(option, option[length] == '=' ? length : strlen(option));

	*spec = option[length] == '=' ? option + length + 1 : nullptr;
	*name = trace_column_name(spelling);
	return (**name && (!*spec || **spec)) || fail(error, "--event '%s' is not NAME=SPEC", option);
}

/* A spec that resolves to @event on this machine, or NULL if its name does. */
char *event_spec(const struct kwatt_event *event)
{
	struct kwatt_event by_name;

	if (event_resolve(event->name, nullptr, &by_name, nullptr) &&
	    !memcmp(&by_name.source, &event->source, sizeof(*event) - sizeof(event->name)))
		return nullptr;
	for (const struct known_event *k = known_events;
	     k < known_events + G_N_ELEMENTS(known_events); k++) {
		if (k->source == event->source && k->type == event->type &&
		    k->config == event->config[0])
			return g_strdup(k->name);
	}
	return g_strdup_printf("%u/config=%#llx,config1=%#llx,config2=%#llx/", event->type,
			       event->config[0], event->config[1], event->config[2]);
}
