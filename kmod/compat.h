/* SPDX-License-Identifier: GPL-2.0-only */
/* Every test of the kernel's version lives here. */
#ifndef KWATT_COMPAT_H
#define KWATT_COMPAT_H

#include <linux/hardirq.h>
#include <linux/netlink.h>
#include <linux/seqlock.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 10, 0)
#define KWATT_TICK_FUNCTION "scheduler_tick"
#else
#define KWATT_TICK_FUNCTION "sched_tick"
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 84)
#define timer_delete_sync del_timer_sync
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 16, 0)
#define rdmsrq rdmsrl
#define rdmsrq_safe rdmsrl_safe
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 17, 0)
#define KWATT_UNBOUND_WQ system_unbound_wq
#else
#define KWATT_UNBOUND_WQ system_dfl_wq
#endif

/* The kernel's own name for this has come and gone. */
static __always_inline bool kwatt_latch_retry(const seqcount_latch_t *latch, unsigned int start)
{
	return read_seqcount_retry(&latch->seqcount, start);
}

/* The frequent interrupts that x86 keeps out of the generic sum. */
static inline u32 kwatt_arch_interrupts(int cpu)
{
#if defined(CONFIG_X86) && defined(KWATT_IRQ_COUNTS)
	u32 sum = 0;

	for (int i = 0; i < IRQ_COUNT_MAX; i++)
		sum += per_cpu(irq_stat, cpu).counts[i];
	return sum;
#elif defined(CONFIG_X86_LOCAL_APIC) && defined(CONFIG_SMP)
	const irq_cpustat_t *stat = &per_cpu(irq_stat, cpu);

	return stat->apic_timer_irqs + stat->apic_irq_work_irqs + stat->irq_resched_count +
	       stat->irq_call_count;
#else
	return 0;
#endif
}

/*
 * 6.1 cannot format an extack message, and later kernels cut one at 80 bytes.
 * @text must last until the acknowledgment has been sent.
 */
static inline void kwatt_set_extack(struct netlink_ext_ack *extack, const char *text)
{
	if (extack)
		extack->_msg = text;
}

#endif /* KWATT_COMPAT_H */
