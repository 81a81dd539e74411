// SPDX-License-Identifier: GPL-2.0-only
/*
 * Weighing what each cgroup does on each CPU: at the tick, and when the CPU passes
 * from one cgroup to another, the counts since the last time go through the slopes
 * and onto the tab of the cgroup that ran.
 *
 * A switch holds the runqueue lock, so nothing here allocates or wakes. Each CPU's
 * lock is its own but for once a window, when its tab is changed for an empty one.
 */

#include <linux/cgroup.h>
#include <linux/hash.h>
#include <linux/sched/clock.h>
#include <linux/slab.h>

#include "charge.h"
#include "counter.h"
#include "probe.h"

DEFINE_STATIC_KEY_FALSE(kwatt_charging);

struct till {
	raw_spinlock_t lock;
	struct kwatt_tab *tab;
	bool marked;		/* the CPU's marks are from since we started */
};

static DEFINE_PER_CPU(struct till, tills) = { .lock = __RAW_SPIN_LOCK_UNLOCKED(tills.lock) };
static struct kwatt_tab *spare;

static __always_inline struct cgroup *owner_of(struct task_struct *task)
{
	return is_idle_task(task) ? NULL : task_dfl_cgroup(task);
}

/* The counts since the last time, and @busy_ns. */
static __always_inline s64 take_fj(struct kwatt_cpu *c, s64 busy_ns)
{
	/* Pairs with the release in publish_slopes(). */
	const struct kwatt_slopes *slopes = smp_load_acquire(&c->bin->slopes);
	s64 fj = busy_ns * slopes->busy_uw;

	for (size_t i = 0, n = c->nr_slots; i < n; i++) {
		u64 count = kwatt_event_count(c->slots[i].event);

		fj += (count - c->slots[i].charged) * slopes->count_fj[i];
		c->slots[i].charged = count;
	}
	return fj;
}

static __always_inline void add_charge(struct kwatt_tab *tab, struct cgroup *cgroup, u64 fj)
{
	u32 i = hash_ptr(cgroup, KWATT_TAB_BITS);

	tab->total_fj += fj;
	while (unlikely(tab->entries[i].cgroup != cgroup)) {
		if (tab->entries[i].cgroup) {
			i = (i + 1) % ARRAY_SIZE(tab->entries);
			continue;
		}
		if (tab->count == KWATT_TAB_ENTRIES || !cgroup_tryget(cgroup))
			return;
		tab->entries[i].cgroup = cgroup;
		tab->used[tab->count++] = i;
	}
	tab->entries[i].fj += fj;
}

/* Of @ns in the idle task, the time in interrupts. The kernel's idle time may come in steps, so this has a sign. */
static noinline s64 idle_work_ns(struct kwatt_cpu *c, s64 ns)
{
	u64 before_ns = c->charged_idle_ns;

	c->charged_idle_ns = kwatt_cpu_idle_ns(c->cpu);
	if (kwatt_idle_is_forced())
		return 0;
	return max_t(s64, ns - (c->charged_idle_ns - before_ns), -TICK_NSEC);
}

static __always_inline void charge(struct kwatt_cpu *c, struct cgroup *cgroup, u64 now_ns)
{
	struct till *till = this_cpu_ptr(&tills);
	s64 ns = max_t(s64, now_ns - c->charged_ns, 0), fj;

	c->charged_ns = now_ns;
	if (unlikely(!cgroup))
		ns = idle_work_ns(c, ns);
	fj = take_fj(c, ns);
	if (likely(till->marked)) {
		raw_spin_lock(&till->lock);
		/* At least a microwatt, so that time alone decides under a model that the tick cannot follow. */
		if (likely(cgroup))
			add_charge(till->tab, cgroup, max(fj, ns));
		else
			till->tab->idle_fj += fj ?: ns;
		raw_spin_unlock(&till->lock);
	}
	till->marked = true;
}

void kwatt_charge_tick(struct kwatt_cpu *c, u64 now_ns)
{
	charge(c, owner_of(current), now_ns);
}

static void on_switch(void *data, bool preempt, struct task_struct *prev, struct task_struct *next,
		      unsigned int prev_state)
{
	struct cgroup *leaving = owner_of(prev);
	struct kwatt_cpu *c;

	if (leaving == owner_of(next))
		return;
	c = kwatt_cpu_local();
	if (c && !kwatt_cpu_is_isolated(c->cpu) && kwatt_cpu_update_events(c))
		charge(c, leaving, local_clock());
}

static const struct kwatt_probe probe = { "sched_switch", on_switch };

void kwatt_charge_clear(struct kwatt_tab *tab)
{
	while (tab->count) {
		struct kwatt_charge *entry = &tab->entries[tab->used[--tab->count]];

		cgroup_put(entry->cgroup);
		*entry = (struct kwatt_charge){};
	}
	tab->total_fj = 0;
	tab->idle_fj = 0;
}

/* The caller clears the tab before it takes another. */
struct kwatt_tab *kwatt_charge_take(int cpu)
{
	struct till *till = per_cpu_ptr(&tills, cpu);

	raw_spin_lock_irq(&till->lock);
	swap(till->tab, spare);
	raw_spin_unlock_irq(&till->lock);
	return spare;
}

static void free_tabs(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct till *till = per_cpu_ptr(&tills, cpu);

		if (till->tab)
			kwatt_charge_clear(till->tab);
		kvfree(till->tab);
		till->tab = NULL;
		till->marked = false;
	}
	kvfree(spare);
}

int kwatt_charge_start(struct kwatt_reason *why)
{
	int cpu, err;

	spare = kvzalloc(sizeof(*spare), GFP_KERNEL);
	err = spare ? 0 : -ENOMEM;
	for_each_possible_cpu(cpu) {
		per_cpu(tills, cpu).tab = err ? NULL : kvzalloc(sizeof(*spare), GFP_KERNEL);
		err = per_cpu(tills, cpu).tab ? 0 : -ENOMEM;
	}
	err = err ?: kwatt_probes_attach(&probe, 1, why);
	if (err)
		free_tabs();
	else
		static_branch_enable(&kwatt_charging);
	return err;
}

void kwatt_charge_stop(void)
{
	static_branch_disable(&kwatt_charging);
	kwatt_probes_detach(&probe, 1);
	/* The tick is no tracepoint. */
	synchronize_rcu();
	free_tabs();
}
