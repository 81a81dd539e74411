// SPDX-License-Identifier: GPL-2.0-or-later
/* The calibration's loads, as stress-ng's command lines. */

#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "calibrate/load.h"
#include "kernel/cpus.h"

constexpr unsigned long long MIB = 1ULL << 20;
constexpr int MOST_FILE_MIB = 256;
constexpr int WORKER_MIB = 64;

/*
 * @N is the number of CPUs, @H half of that for loads that work in pairs, @L how
 * busy each is, and @M and @F what they may take of memory and of the disk.
 * The ports lie above the ephemeral range.
 */
static const struct {
	const char *name;
	const char *arguments;
} kinds[NR_LOAD_KINDS] = {
	[LOAD_IDLE] = { "idle", nullptr },
	[LOAD_INTEGER] = { "integer", "--cpu @N --cpu-method int64 --cpu-load @L --cpu-load-slice 10" },
	[LOAD_FLOAT] = { "float", "--cpu @N --cpu-method fft --cpu-load @L --cpu-load-slice 20" },
	[LOAD_BURSTS] = { "bursts", "--cpu @N --cpu-method crc16 --cpu-load @L --cpu-load-slice 100" },
	[LOAD_STREAM] = { "stream", "--memrate @N --memrate-bytes @M" },
	[LOAD_CACHE] = { "cache", "--cache @N --cache-no-affinity" },
	[LOAD_PAGES] = { "pages", "--vm @N --vm-bytes @M --vm-method write64" },
	[LOAD_DISK_WRITE] = { "disk-write", "--hdd 1 --hdd-bytes @F --hdd-write-size 1m --hdd-opts wr-seq,fsync" },
	[LOAD_DISK_RANDOM] = { "disk-random", "--hdd @H --hdd-bytes @F --hdd-opts wr-rnd,rd-rnd,fadv-dontneed" },
	[LOAD_TCP] = { "tcp", "--sock @H --sock-if lo --sock-port 61200" },
	[LOAD_UDP] = { "udp", "--udp @H --udp-if lo --udp-port 61200" },
	[LOAD_MIXED] = { "mixed", "--cpu @N --cpu-method matrixprod --cpu-load @L --cpu-load-slice 50 --vm 1 --vm-bytes @M --vm-hang 1" },
};

const char *load_name(const struct load *load)
{
	return kinds[load->kind].name;
}

static void fill_in(GString *line, const char *mark, guint64 number, const char *unit)
{
	g_autofree char *text = g_strdup_printf("%" G_GUINT64_FORMAT "%s", MAX(number, 1), unit);

	g_string_replace(line, mark, text, 0);
}

static char *cpu_list(const cpu_set_t *set)
{
	guint32 cpus[CPU_SETSIZE], count = 0;

	for (guint32 cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, set))
			cpus[count++] = cpu;
	}
	return cpus_format(cpus, count);
}

/* It takes at most a tenth of the memory, and a tenth of the disk's free space. */
static GStrv command_line(const struct load *load, const char *scratch)
{
	guint64 workers = CPU_COUNT(&load->cpus), memory_mib = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / MIB;
	g_autoptr(GString) line = g_string_new(kinds[load->kind].arguments);
	g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
	g_autofree char *cpus = cpu_list(&load->cpus);
	struct statvfs disk = {};

	statvfs(scratch, &disk);
	fill_in(line, "@N", workers, "");
	fill_in(line, "@H", workers / 2, "");
	fill_in(line, "@L", load->busy_pct, "");
	/* stress-ng divides --vm-bytes among the workers, and gives each all of --memrate-bytes. */
	fill_in(line, "@M", load->kind == LOAD_STREAM ? MIN(WORKER_MIB, memory_mib / 10 / workers) :
							MIN(WORKER_MIB * workers, memory_mib / 10), "m");
	fill_in(line, "@F", MIN(MOST_FILE_MIB, (guint64)disk.f_bavail * disk.f_frsize / MIB / 10), "m");
	g_auto(GStrv) words = g_strsplit(line->str, " ", -1);
	g_strv_builder_add_many(argv, LOAD_PROGRAM, "--quiet", "--taskset", cpus, "--temp-path", scratch, nullptr);
	g_strv_builder_addv(argv, (const char **)words);
	return g_strv_builder_end(argv);
}

/* @load is not the idle one. Whatever it writes is in a new directory, which goes with the group. */
struct group *load_start(const struct load *load, const char *temporary_directory, GError **error)
{
	g_autofree char *scratch = g_build_filename(temporary_directory, "kwatt-load-XXXXXX", nullptr);

	if (!mkdtemp(scratch)) {
		fail_errno(error, temporary_directory);
		return nullptr;
	}
	g_auto(GStrv) argv = command_line(load, scratch);
	g_autoptr(Group) group = group_new(scratch, error);
	if (!group)
		return nullptr;
	/* It warns of each worker that is stopped. */
	group->silent = true;
	return group_spawn(group, argv, nullptr, error) ? g_steal_pointer(&group) : nullptr;
}
