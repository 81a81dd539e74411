// SPDX-License-Identifier: GPL-2.0-only
/*
 * The tracepoint kwatt_energy. At the tick, and as a task leaves a CPU or exits, it hands that
 * task the growth of the CPU's running count of energy. Its hooks exist only while it is enabled.
 *
 * The tracepoint core calls us with its mutex held, so no other tracepoint can be hooked from
 * there, and a work item does it. The tracepoint exists from before this module's init
 * until after its exit, hence @alive.
 */

#include <linux/sched/clock.h>
#include <linux/sched/task_stack.h>
#include <linux/trace_events.h>
#include <asm/irq_regs.h>
#include <kwatt/api.h>

#include "attrib/profile.h"
#include "core/cpu.h"
#include "core/probe.h"

/* The handler that is generated for perf has a variable of this name. The one for ftrace finds this instead. */
static struct pt_regs *__regs __maybe_unused;

#define CREATE_TRACE_POINTS
#include "attrib/energy_event.h"

/* Reads of the counters are at least this many times as far apart as they take. That is 0.5% of a CPU. */
#define GAP_PER_READ	200

/* How far a CPU's energy has been handed out. */
struct mark {
	u64 start_ns;		/* of the first sample of the count that this is of, or 0 */
	u64 kfj;
	u64 next_read_ns;
	/* The last read, and the power that led up to it. */
	u64 read_kfj;
	u64 read_busy_ns;
	u64 uw;
};

static DEFINE_PER_CPU(struct mark, marks);
static DEFINE_MUTEX(lock);
static bool wanted, hooked, exit_hooked, alive;

/* What rounding leaves, and what an estimate has missed, goes to the next in line. */
static void hand_out(struct mark *mark, u64 kfj, struct pt_regs *regs)
{
	s64 growth_kfj = kfj - mark->kfj;
	u64 uj = growth_kfj > 0 ? kwatt_kfj_to_uj(growth_kfj) : 0;

	mark->kfj += (uj * NSEC_PER_SEC) >> 10;
	if (uj && !is_idle_task(current))
		trace_kwatt_energy(uj, regs);
}

static void note_read(const struct kwatt_cpu *c, struct mark *mark, u64 busy_ns, u64 kfj)
{
	if (mark->start_ns != c->start_ns)
		*mark = (struct mark){ .start_ns = c->start_ns, .kfj = kfj };
	else if (busy_ns > mark->read_busy_ns && kfj >= mark->read_kfj)
		/* New slopes reprice all since the last tick, which is no work of these few microseconds. */
		mark->uw = min(div64_u64((kfj - mark->read_kfj) << 10, busy_ns - mark->read_busy_ns), c->bins.domain->range_uw);
	mark->read_kfj = kfj;
	mark->read_busy_ns = busy_ns;
}

/* Where the task entered the kernel. */
static struct pt_regs *user_regs(void)
{
	return current->mm && !(current->flags & PF_KTHREAD) ? task_pt_regs(current) : NULL;
}

static void on_tick(struct kwatt_cpu *c)
{
	struct mark *mark = this_cpu_ptr(&marks);

	if (c->latest->busy_ns <= mark->read_busy_ns && mark->start_ns == c->start_ns)
		return;
	note_read(c, mark, c->latest->busy_ns, c->latest->energy_kfj);
	hand_out(mark, c->latest->energy_kfj, (in_hardirq() ? get_irq_regs() : NULL) ?: user_regs());
}

/* A stretch too short to be worth a read counts at the power of the last that was. */
static void end_stretch(void)
{
	struct mark *mark = this_cpu_ptr(&marks);
	struct kwatt_cpu *c = kwatt_cpu_local();
	u64 now_ns = local_clock(), busy_ns;

	if (!c)
		return;
	busy_ns = kwatt_cpu_busy_ns(c, now_ns);
	if (now_ns >= mark->next_read_ns || mark->start_ns != c->start_ns) {
		note_read(c, mark, busy_ns, kwatt_cpu_energy_kfj(c, now_ns));
		mark->next_read_ns = now_ns + GAP_PER_READ * c->config->read_ns;
	}
	hand_out(mark, mark->read_kfj + (max_t(s64, busy_ns - mark->read_busy_ns, 0) * mark->uw >> 10), user_regs());
}

static void on_switch(void *data, bool preempt, struct task_struct *prev, struct task_struct *next,
		      unsigned int prev_state)
{
	end_stretch();
}

/* perf lets go of a task before its last switch, and in many kernels even before the tracepoint for its exit. */
static void notrace on_exit(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops, struct ftrace_regs *regs)
{
	unsigned long flags;

	local_irq_save(flags);
	end_stretch();
	local_irq_restore(flags);
}

static const struct kwatt_probe probe = { "sched_switch", on_switch };
static struct kwatt_function_hook exit_hook = { "do_exit", on_exit };

static void follow_tracepoint(struct work_struct *work)
{
	bool on = READ_ONCE(wanted);
	struct kwatt_reason why;
	int cpu;

	if (on == hooked)
		return;
	if (on && kwatt_probes_attach(&probe, 1, &why)) {
		pr_warn("kwatt: kwatt_energy will count nothing: %s\n", why.text);
		return;
	}
	hooked = on;
	kwatt_cpu_set_hook(KWATT_HOOK_PROFILE, on ? on_tick : NULL);
	if (on) {
		exit_hooked = !kwatt_function_hook_attach(&exit_hook);
		return;
	}
	if (exit_hooked)
		kwatt_function_hook_detach(&exit_hook);
	kwatt_probes_detach(&probe, 1);
	/* The tick is no tracepoint. */
	synchronize_rcu();
	for_each_possible_cpu(cpu)
		per_cpu(marks, cpu).start_ns = 0;
}

static DECLARE_WORK(work, follow_tracepoint);

static int want(bool on)
{
	int err = -EAGAIN;

	mutex_lock(&lock);
	if (alive) {
		WRITE_ONCE(wanted, on);
		queue_work(system_highpri_wq, &work);
		err = 0;
	}
	mutex_unlock(&lock);
	return err;
}

int kwatt_profile_start(void)
{
	return want(true);
}

void kwatt_profile_stop(void)
{
	want(false);
}

/* Whatever perf_event_paranoid allows, this is a fine reading. No mutex is in the way here, so perf waits for the hooks. */
static int __maybe_unused may_open(struct trace_event_call *call, struct perf_event *event)
{
	/* An error for an inherited event would fail the fork. */
	if (event->parent)
		return 0;
	if (!perfmon_capable())
		return -EACCES;
	if (kwatt_error_ppm() == -ENODATA)
		return -ENODATA;
	want(true);
	flush_work(&work);
	return 0;
}

/* TRACE_EVENT_PERF_PERM does this in an initcall, of which a module can have only one. */
void kwatt_profile_init(void)
{
#ifdef CONFIG_EVENT_TRACING
	event_kwatt_energy.perf_perm = may_open;
#endif
	mutex_lock(&lock);
	alive = true;
	mutex_unlock(&lock);
}

void kwatt_profile_exit(void)
{
	mutex_lock(&lock);
	alive = false;
	WRITE_ONCE(wanted, false);
	mutex_unlock(&lock);
	queue_work(system_highpri_wq, &work);
	flush_work(&work);
	kwatt_function_hook_free(&exit_hook);
}

/* What tracefs would say, for a caller that has none mounted. */
u32 kwatt_profile_event_id(void)
{
#ifdef CONFIG_EVENT_TRACING
	return event_kwatt_energy.event.type;
#else
	return 0;
#endif
}
