// SPDX-License-Identifier: GPL-2.0-only
/*
 * Forcing the CPUs idle, all at once so that the package can sleep too. Not every
 * kernel exports its own idle injection, and smpboot would run a thread on each
 * isolated CPU as it starts and stops, and wait for that.
 */

#include <linux/cpu.h>
#include <linux/kthread.h>
#include <linux/sched.h>
#include <uapi/linux/sched/types.h>

#include "cap/idle.h"
#include "compat.h"

static DEFINE_MUTEX(threads_lock);
static DEFINE_PER_CPU(struct task_struct *, threads);
static DEFINE_PER_CPU(u64, until_ns);
static DEFINE_PER_CPU(struct timer_list, end_timers);
static int hotplug_state;

/*
 * The kernel ends idle time by flagging the running task for a reschedule, but leaves out the flag's
 * copy that cond_resched() looks at. If that task is a more urgent one, it can then spin for ever in
 * a loop that tests one flag and yields by the other. This timer fires only if idle time is overdue.
 */
static void finish_flagging(struct timer_list *timer)
{
	preempt_fold_need_resched();
}

/* A CPU that starts to go offline sends its thread elsewhere, where it must not idle. */
static void idle_until(u64 end_ns)
{
	s64 left_ns = end_ns - ktime_get_ns();

	if (left_ns <= 0 || !cpus_read_trylock())
		return;
	if (current->nr_cpus_allowed == 1) {
		struct timer_list *timer = this_cpu_ptr(&end_timers);

		timer_setup(timer, finish_flagging, TIMER_PINNED);
		mod_timer(timer, jiffies + nsecs_to_jiffies(left_ns) + 2);
		play_idle_precise(left_ns, U64_MAX);
		timer_delete_sync(timer);
	}
	cpus_read_unlock();
}

static int idle_thread(void *until)
{
	for (;;) {
		u64 end_ns;

		set_current_state(TASK_IDLE);
		if (kthread_should_stop())
			break;
		end_ns = xchg((u64 *)until, 0);
		if (!end_ns) {
			schedule();
			continue;
		}
		__set_current_state(TASK_RUNNING);
		idle_until(end_ns);
	}
	__set_current_state(TASK_RUNNING);
	return 0;
}

static int add_thread(unsigned int cpu)
{
	struct task_struct *thread;

	if (!kwatt_may_throttle(cpu))
		return 0;
	thread = kthread_create_on_cpu(idle_thread, per_cpu_ptr(&until_ns, cpu), cpu, "kwatt_idle/%u");
	if (IS_ERR(thread))
		return PTR_ERR(thread);
	sched_set_fifo(thread);
	wake_up_process(thread);
	mutex_lock(&threads_lock);
	per_cpu(threads, cpu) = thread;
	mutex_unlock(&threads_lock);
	return 0;
}

static int remove_thread(unsigned int cpu)
{
	struct task_struct *thread;

	mutex_lock(&threads_lock);
	thread = per_cpu(threads, cpu);
	per_cpu(threads, cpu) = NULL;
	mutex_unlock(&threads_lock);
	if (!thread)
		return 0;
	/* It must run to end, even on a CPU that a more urgent task never leaves. */
	sched_setattr_nocheck(thread, &(struct sched_attr){
		.sched_policy = SCHED_FIFO,
		.sched_priority = MAX_RT_PRIO - 1,
	});
	kthread_stop(thread);
	return 0;
}

static void remove_threads(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		remove_thread(cpu);
}

/* The hotplug core would make the first and last calls on each CPU itself, isolated or not. */
int kwatt_idle_start(void)
{
	int cpu, ret = 0;

	cpus_read_lock();
	for_each_online_cpu(cpu)
		ret = ret ?: add_thread(cpu);
	ret = ret ?: cpuhp_setup_state_nocalls_cpuslocked(CPUHP_AP_ONLINE_DYN, "kwatt/idle:online",
							  add_thread, remove_thread);
	if (ret < 0)
		remove_threads();
	cpus_read_unlock();
	hotplug_state = ret;
	return min(ret, 0);
}

void kwatt_idle_stop(void)
{
	cpus_read_lock();
	cpuhp_remove_state_nocalls_cpuslocked(hotplug_state);
	remove_threads();
	cpus_read_unlock();
}

/* The caller is a real-time thread too, so none of these holds it up before the others are woken. */
void kwatt_idle_inject(u64 ns)
{
	u64 end_ns = ktime_get_ns() + ns;
	int cpu;

	mutex_lock(&threads_lock);
	for_each_online_cpu(cpu) {
		if (per_cpu(threads, cpu)) {
			WRITE_ONCE(per_cpu(until_ns, cpu), end_ns);
			wake_up_process(per_cpu(threads, cpu));
		}
	}
	mutex_unlock(&threads_lock);
}
