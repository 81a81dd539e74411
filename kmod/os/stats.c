// SPDX-License-Identifier: GPL-2.0-only
/*
 * The counters that need no PMU. Reading some of them sleeps, so they are read
 * once a window and cost the tick nothing. CPU time and interrupts are a
 * domain's own; memory, disks and the network are the machine's, and every
 * domain sees them whole.
 */

#include <linux/kernel_stat.h>
#include <linux/mm.h>
#include <linux/mman.h>
#include <linux/tick.h>
#include <linux/units.h>
#include <linux/vmstat.h>

#include "compat.h"
#include "core/cpu.h"
#include "core/fixed.h"
#include "os/disk.h"
#include "os/net.h"
#include "os/stats.h"

#define OS_RANGE(first, last)	GENMASK_ULL(KWATT_OS_##last, KWATT_OS_##first)
#define CPU_TIMES		OS_RANGE(USER_PCT, IOWAIT_PCT)
#define PER_CPU			OS_RANGE(USER_PCT, INTERRUPTS)
#define VM_EVENTS		OS_RANGE(MAJOR_FAULTS, SWAP_OUT)
#define MEMORY			OS_RANGE(WRITEBACK_BYTES, DIRTY_BYTES)
#define LEVELS			OS_RANGE(COMMITTED_BYTES, DIRTY_BYTES)
#define DISK			OS_RANGE(DISK_READS, DISK_QUEUE_MS)
#define DISK_TIMES		OS_RANGE(DISK_READ_MS, DISK_QUEUE_MS)
#define NET			OS_RANGE(NET_RX_BYTES, NET_TX_PACKETS)

/* Running totals, with times in nanoseconds. */
static u64 totals[KWATT_NR_OS_COUNTERS];

static int open_counters(u64 wanted, struct kwatt_reason *why)
{
	int err;

	if ((wanted & VM_EVENTS) && !IS_ENABLED(CONFIG_VM_EVENT_COUNTERS))
		return kwatt_refuse(why, -ENOENT, "paging counters need CONFIG_VM_EVENT_COUNTERS");
	err = wanted & DISK ? kwatt_disk_open(why) : 0;
	if (!err && (wanted & NET))
		kwatt_net_open();
	return err;
}

static void close_counters(u64 wanted)
{
	if (wanted & DISK)
		kwatt_disk_close();
	if (wanted & NET)
		kwatt_net_close();
}

static void read_vm_events(void)
{
	static unsigned long events[NR_VM_EVENT_ITEMS];

	all_vm_events(events);
	totals[KWATT_OS_MAJOR_FAULTS] = events[PGMAJFAULT];
	/* From sectors to the KiB of /proc/vmstat. */
	totals[KWATT_OS_PAGE_IN] = events[PGPGIN] / 2;
	totals[KWATT_OS_PAGE_OUT] = events[PGPGOUT] / 2;
	totals[KWATT_OS_SWAP_IN] = events[PSWPIN];
	totals[KWATT_OS_SWAP_OUT] = events[PSWPOUT];
}

static void read_memory(void)
{
	long cached = global_node_page_state(NR_FILE_PAGES);
	struct sysinfo info;

	si_meminfo(&info);
	cached -= info.bufferram;
#ifdef CONFIG_SWAP
	cached -= global_node_page_state(NR_SWAPCACHE);
#endif
	totals[KWATT_OS_WRITEBACK_BYTES] = global_node_page_state(NR_WRITTEN) * PAGE_SIZE;
	totals[KWATT_OS_COMMITTED_BYTES] = vm_memory_committed() * PAGE_SIZE;
	totals[KWATT_OS_CACHED_BYTES] = max(cached, 0L) * PAGE_SIZE;
	totals[KWATT_OS_DIRTY_BYTES] = global_node_page_state(NR_FILE_DIRTY) * PAGE_SIZE;
}

static void read_machine(u64 wanted)
{
	if (wanted & VM_EVENTS)
		read_vm_events();
	if (wanted & MEMORY)
		read_memory();
	if (wanted & DISK)
		kwatt_disk_read(totals);
	if (wanted & NET)
		kwatt_net_read(totals);
}

static void read_cpus(const struct cpumask *cpus)
{
	u32 interrupts = 0;
	int cpu;

	memset(totals, 0, (KWATT_OS_IOWAIT_PCT + 1) * sizeof(*totals));
	for_each_cpu(cpu, cpus) {
		u64 iowait_us = get_cpu_iowait_time_us(cpu, NULL);
		struct kernel_cpustat stat;
		const u64 *ns = stat.cpustat;

		kcpustat_cpu_fetch(&stat, cpu);
		totals[KWATT_OS_USER_PCT] += ns[CPUTIME_USER] + ns[CPUTIME_NICE];
		totals[KWATT_OS_SYSTEM_PCT] += ns[CPUTIME_SYSTEM] + ns[CPUTIME_IRQ] -
					       kwatt_cpu_false_system_ns(cpu);
		totals[KWATT_OS_SOFTIRQ_PCT] += ns[CPUTIME_SOFTIRQ];
		totals[KWATT_OS_IOWAIT_PCT] += iowait_us == -1ULL ? ns[CPUTIME_IOWAIT] :
								    iowait_us * NSEC_PER_USEC;
		interrupts += kstat_cpu_irqs_sum(cpu) + kwatt_arch_interrupts(cpu);
	}
	totals[KWATT_OS_INTERRUPTS] = interrupts;
}

static u64 rate_milli(enum kwatt_os_counter counter, u64 growth, u32 nr_present, u64 length_ns)
{
	/* The kernel counts these in 32 bits. */
	if (counter == KWATT_OS_INTERRUPTS)
		growth = (u32)growth;
	/* iowait is known to run backwards, and so may a sum while a CPU goes offline. */
	if ((s64)growth < 0)
		return 0;
	if (BIT_ULL(counter) & CPU_TIMES)
		return mul_u64_u64_div_u64(growth, 100 * MILLI, length_ns * nr_present);
	return kwatt_scale(growth, MILLI * (BIT_ULL(counter) & DISK_TIMES ? MSEC_PER_SEC : NSEC_PER_SEC), length_ns, 0);
}

static void read_domain(u64 wanted, const struct kwatt_power_domain *domain, u64 length_ns, u64 *last_totals, u64 *milli)
{
	if (wanted & PER_CPU)
		read_cpus(domain->cpus);
	for (; wanted; wanted &= wanted - 1) {
		enum kwatt_os_counter i = __ffs64(wanted);

		if (BIT_ULL(i) & LEVELS)
			milli[i] = totals[i] * MILLI;
		else if (length_ns)
			milli[i] = rate_milli(i, totals[i] - last_totals[i], domain->nr_present, length_ns);
		last_totals[i] = totals[i];
	}
}

const struct kwatt_os_ops kwatt_os_ops = {
	.open = open_counters,
	.close = close_counters,
	.read_machine = read_machine,
	.read_domain = read_domain,
};
