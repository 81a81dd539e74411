// SPDX-License-Identifier: GPL-2.0-only
/*
 * What each cgroup does on each CPU. At the tick, and when the CPU passes from one cgroup
 * to another, the growth of its busy time and energy goes to the cgroup that ran. While
 * someone asks for processes, each process in a cgroup is treated in the same way.
 *
 * Knowing the energy at a switch takes a read of the counters. Those reads are rationed,
 * in runs, so that some whole stretches are always measured. A cgroup's other stretches
 * count at the power of its measured ones.
 *
 * A switch holds the runqueue lock, so nothing here allocates or wakes. Each CPU's
 * lock is its own but for once a window, when its table is changed for an empty one.
 */

#include <linux/cred.h>
#include <linux/hash.h>
#include <linux/sched/signal.h>
#include <linux/sched/clock.h>
#include <linux/slab.h>

#include "attrib/usage.h"
#include "core/cpu.h"
#include "core/probe.h"

#define READS_IN_A_RUN	32
/* On average, reads are this many times as far apart as they take. That is 0.1% of a CPU. */
#define GAP_PER_READ	1000

struct tracker {
	raw_spinlock_t lock;
	struct kwatt_usage_table *table;

	/* The last switch or sample, or a @ns of 0. */
	u64 ns;
	u64 busy_ns;
	u64 kfj;
	bool measured;

	u32 reads_left;
	u64 next_run_ns;
};

static DEFINE_PER_CPU(struct tracker, trackers) = { .lock = __RAW_SPIN_LOCK_UNLOCKED(trackers.lock) };
static struct kwatt_usage_table *spare;
static bool by_process;

static __always_inline struct cgroup *owner_of(struct task_struct *task)
{
	return is_idle_task(task) ? NULL : task_dfl_cgroup(task);
}

static __always_inline bool is_same_owner(struct task_struct *prev, struct task_struct *next)
{
	return owner_of(prev) == owner_of(next) && (!READ_ONCE(by_process) || prev->tgid == next->tgid);
}

/* Its entry, or a new one with no process yet, or NULL if the table has @most. */
static __always_inline struct kwatt_usage *find_entry(struct kwatt_usage_table *table, struct cgroup *cgroup, u64 birth,
						      u32 pid, u32 most)
{
	for (u32 i = hash_64((unsigned long)cgroup + birth, KWATT_USAGE_BITS);; i = (i + 1) % ARRAY_SIZE(table->entries)) {
		struct kwatt_usage *usage = &table->entries[i];

		if (likely(usage->cgroup == cgroup && usage->process.birth == birth && usage->process.pid == pid))
			return usage;
		if (usage->cgroup)
			continue;
		if (table->count >= most || !cgroup_tryget(cgroup))
			return NULL;
		usage->cgroup = cgroup;
		table->used[table->count++] = i;
		return usage;
	}
}

/* A thread that has exited has one more switch to make, and by then its pointer to the leader may dangle. */
static noinline struct task_struct *find_leader_of_dead(struct task_struct *task)
{
	struct task_struct *leader;

	rcu_read_lock();
	leader = thread_group_leader(task) ? task : pid_task(task_tgid(task), PIDTYPE_PID);
	rcu_read_unlock();
	return leader;
}

/* Interrupts are off, which keeps the leader in memory. */
static __always_inline struct kwatt_usage *find_process(struct kwatt_usage_table *table, struct cgroup *cgroup,
							struct task_struct *task)
{
	const struct task_struct *leader = likely(pid_alive(task)) ? task->group_leader : find_leader_of_dead(task);
	struct kwatt_usage *usage;
	u64 birth;

	if (unlikely(!leader))
		return NULL;
	birth = leader->start_time + task->self_exec_id + 1;
	usage = find_entry(table, cgroup, birth, task->tgid, KWATT_USAGE_PROCESSES);
	if (usage && unlikely(!usage->process.birth)) {
		usage->process = (struct kwatt_process){ birth, task->tgid, from_kuid_munged(&init_user_ns, task_uid(task)) };
		memcpy(usage->process.name, leader->comm, TASK_COMM_LEN - 1);
	}
	return usage;
}

static __always_inline struct kwatt_usage *find_usage(struct kwatt_usage_table *table, struct task_struct *task)
{
	struct cgroup *cgroup = owner_of(task);

	if (unlikely(!cgroup))
		return &table->idle;
	return (READ_ONCE(by_process) ? find_process(table, cgroup, task) : NULL) ?:
	       find_entry(table, cgroup, 0, 0, KWATT_USAGE_ENTRIES) ?: &table->other;
}

/* The totals start again from zero under a new config, which costs a cgroup one stretch. */
static __always_inline void charge(struct tracker *t, struct task_struct *task, u64 now_ns, u64 busy_ns,
				   bool measured, u64 kfj)
{
	s64 ns = busy_ns - t->busy_ns;

	if (likely(t->ns && ns > 0)) {
		struct kwatt_usage *usage;

		raw_spin_lock(&t->lock);
		usage = find_usage(t->table, task);
		WRITE_ONCE(usage->ns, usage->ns + ns);
		if (measured && t->measured && (s64)(kfj - t->kfj) >= 0) {
			WRITE_ONCE(usage->measured_ns, usage->measured_ns + ns);
			WRITE_ONCE(usage->measured_kfj, usage->measured_kfj + kfj - t->kfj);
		}
		raw_spin_unlock(&t->lock);
	}
	t->ns = now_ns;
	t->busy_ns = busy_ns;
	t->kfj = kfj;
	t->measured = measured;
}

static void on_tick(struct kwatt_cpu *c)
{
	struct tracker *t = this_cpu_ptr(&trackers);
	const struct kwatt_sample *latest = c->latest;

	if (latest->ns > t->ns)
		charge(t, current, latest->ns, latest->busy_ns, true, latest->energy_kfj);
}

static void on_switch(void *data, bool preempt, struct task_struct *prev, struct task_struct *next,
		      unsigned int prev_state)
{
	struct kwatt_cpu *c;
	struct tracker *t;
	bool measured;
	u64 now_ns;

	if (is_same_owner(prev, next))
		return;
	c = kwatt_cpu_local();
	if (!c)
		return;
	t = this_cpu_ptr(&trackers);
	now_ns = local_clock();
	if (now_ns >= t->next_run_ns) {
		t->reads_left = READS_IN_A_RUN;
		t->next_run_ns = now_ns + READS_IN_A_RUN * GAP_PER_READ * c->config->read_ns;
	}
	measured = t->reads_left;
	t->reads_left -= measured;
	charge(t, prev, now_ns, kwatt_cpu_busy_ns(c, now_ns), measured,
	       measured ? kwatt_cpu_energy_kfj(c, now_ns) : 0);
}

static const struct kwatt_probe probe = { "sched_switch", on_switch };

void kwatt_usage_tell_processes(bool apart)
{
	WRITE_ONCE(by_process, apart);
}

void kwatt_usage_clear(struct kwatt_usage_table *table)
{
	while (table->count) {
		struct kwatt_usage *usage = &table->entries[table->used[--table->count]];

		cgroup_put(usage->cgroup);
		*usage = (struct kwatt_usage){};
	}
	table->idle = (struct kwatt_usage){};
	table->other = (struct kwatt_usage){};
}

/* The table in use. Its first *@count entries keep their cgroups, though their figures go on growing. */
const struct kwatt_usage_table *kwatt_usage_peek(int cpu, u32 *count)
{
	struct tracker *t = per_cpu_ptr(&trackers, cpu);

	raw_spin_lock_irq(&t->lock);
	*count = t->table->count;
	raw_spin_unlock_irq(&t->lock);
	return t->table;
}

/* The caller clears the table before it takes another. */
struct kwatt_usage_table *kwatt_usage_take(int cpu)
{
	struct tracker *t = per_cpu_ptr(&trackers, cpu);

	raw_spin_lock_irq(&t->lock);
	swap(t->table, spare);
	raw_spin_unlock_irq(&t->lock);
	return spare;
}

static void free_tables(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct tracker *t = per_cpu_ptr(&trackers, cpu);

		if (t->table)
			kwatt_usage_clear(t->table);
		kvfree(t->table);
		t->table = NULL;
		t->ns = 0;
	}
	kvfree(spare);
}

int kwatt_usage_start(struct kwatt_reason *why)
{
	int cpu, err;

	spare = kvzalloc(sizeof(*spare), GFP_KERNEL);
	err = spare ? 0 : -ENOMEM;
	for_each_possible_cpu(cpu) {
		per_cpu(trackers, cpu).table = err ? NULL : kvzalloc(sizeof(*spare), GFP_KERNEL);
		err = per_cpu(trackers, cpu).table ? 0 : -ENOMEM;
	}
	err = err ?: kwatt_probes_attach(&probe, 1, why);
	if (err)
		free_tables();
	else
		kwatt_cpu_set_hook(KWATT_HOOK_USAGE, on_tick);
	return err;
}

void kwatt_usage_stop(void)
{
	kwatt_cpu_set_hook(KWATT_HOOK_USAGE, NULL);
	kwatt_probes_detach(&probe, 1);
	/* The tick is no tracepoint. */
	synchronize_rcu();
	free_tables();
}
