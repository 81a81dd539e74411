// SPDX-License-Identifier: GPL-2.0-only
/*
 * The thread that tells watchers when power crosses their thresholds. It exists
 * only while there are some.
 *
 * Under all thresholds it sleeps until a CPU's tick sees its load rise, so an
 * idle machine is left alone. A CPU that stops has no tick to tell of it, so
 * above a threshold the thread looks for itself.
 *
 * @life_lock orders the starting and stopping of the thread, and is taken before
 * @list_lock, under which watchers are called.
 */

#include <linux/cpufreq.h>
#include <linux/export.h>
#include <linux/freezer.h>
#include <linux/kthread.h>
#include <linux/swait.h>
#include <kwatt/api.h>

#include "core/cpu.h"
#include "core/meter.h"
#include "core/watch.h"

/* A call that is due within this time is waited for, whatever happens meanwhile. */
#define SOON_NS (8 * KWATT_WATCH_PERIOD_NS)
/* Of one tick. */
#define NOTABLE_BUSY_NS (TICK_NSEC / 8)

enum side { SIDE_NEW, SIDE_LOST, SIDE_BELOW, SIDE_ABOVE };

static DEFINE_MUTEX(life_lock);
static DEFINE_MUTEX(list_lock);
static LIST_HEAD(watchers);
static struct task_struct *thread;
static DECLARE_SWAIT_QUEUE_HEAD(alarm_queue);
static bool alarmed, changed;
/* The lowest that each CPU's load has been since it last raised the alarm. */
static DEFINE_PER_CPU(struct kwatt_tick, lows);

/* In any context. Of the CPUs that see a rise together, only the first writes anything shared. */
static void raise_alarm(void)
{
	if (READ_ONCE(alarmed))
		return;
	WRITE_ONCE(alarmed, true);
	swake_up_one(&alarm_queue);
}

/*
 * On each tick. The slopes may be stale or know nothing of this load, so busy time and frequency count too.
 * The frequency of a CPU that does next to nothing does not: schedutil raises it whenever our thread wakes.
 */
static void watch_for_rise(struct kwatt_cpu *c)
{
	const struct kwatt_power_domain *domain = c->bins.domain;
	struct kwatt_tick now, *low = this_cpu_ptr(&lows);
	bool slept = c->slept_ns > low->at_ns;

	kwatt_read_tick(c, c->awake_since_ns == KWATT_ASLEEP ? S64_MAX : c->latest->ns, &now);
	if (now.uw > low->uw + domain->range_uw / (64 * domain->nr_present) ||
	    now.busy_ns > low->busy_ns + NOTABLE_BUSY_NS ||
	    (now.busy_ns > NOTABLE_BUSY_NS && now.khz > low->khz + low->khz / 32)) {
		*low = now;
		raise_alarm();
	}
	/* A CPU that slept has had readings of nothing, which no tick saw. */
	low->at_ns = c->latest->ns;
	low->uw = slept ? 0 : min(low->uw, now.uw);
	low->busy_ns = slept ? 0 : min(low->busy_ns, now.busy_ns);
	low->khz = min(low->khz, now.khz);
}

static void note_change(void)
{
	/* Ordered against the alarm, which look() clears before it reads this. */
	smp_store_mb(changed, true);
	raise_alarm();
}

static enum side side_of(const struct kwatt_watcher *watcher, s64 power_uw)
{
	if (power_uw < 0)
		return SIDE_LOST;
	return power_uw > watcher->threshold_uw ? SIDE_ABOVE : SIDE_BELOW;
}

static void notify(struct kwatt_watcher *w, bool is_change, s64 power_uw, u64 now_ns)
{
	enum kwatt_cause cause = KWATT_DUE;
	u64 delay_ns;

	if (is_change || w->side == SIDE_NEW)
		cause = KWATT_CHANGED;
	else if (w->side != side_of(w, power_uw))
		cause = KWATT_CROSSED;
	else if (now_ns < w->due_ns)
		return;
	delay_ns = w->notify(w, cause, power_uw);
	w->due_ns = delay_ns ? now_ns + min_t(u64, delay_ns, S64_MAX / 2) : U64_MAX;
	w->side = side_of(w, power_uw);
}

/* Returns when to look again, or U64_MAX to wait for the alarm. */
static u64 look(void)
{
	u64 now_ns = ktime_get_ns(), next_ns = U64_MAX;
	struct kwatt_reading reading;
	struct kwatt_watcher *w;
	bool is_change;
	s64 power_uw;

	smp_store_mb(alarmed, false); /* See note_change(). */
	is_change = xchg(&changed, false);
	power_uw = kwatt_read_power(KWATT_MACHINE, &reading) ?: (s64)reading.value;
	if (power_uw == -EAGAIN) {
		if (is_change)
			WRITE_ONCE(changed, true);
		return now_ns + TICK_NSEC / 2;
	}

	mutex_lock(&list_lock);
	list_for_each_entry(w, &watchers, link) {
		notify(w, is_change, power_uw, now_ns);
		if (w->due_ns <= now_ns + SOON_NS || w->side != SIDE_ABOVE)
			next_ns = min(next_ns, w->due_ns);
		else
			next_ns = min(next_ns, now_ns + KWATT_WATCH_PERIOD_NS);
	}
	/* One watcher's short delay must not make the others deaf. */
	if (!list_is_singular(&watchers) && next_ns <= now_ns + SOON_NS)
		next_ns = min(next_ns, now_ns + KWATT_WATCH_PERIOD_NS);
	mutex_unlock(&list_lock);
	return next_ns;
}

static bool is_wanted(void)
{
	return READ_ONCE(alarmed) || kthread_should_stop() || freezing(current);
}

/* Deaf to the alarm, which bounds what a jumpy load can cost. */
static void nap_until(u64 ns)
{
	ktime_t until = ns;

	set_current_state(TASK_IDLE);
	schedule_hrtimeout_range(&until, TICK_NSEC / 16, HRTIMER_MODE_ABS);
}

static int watch_thread(void *unused)
{
	sched_set_fifo(current);
	set_freezable();
	while (!kthread_freezable_should_stop(NULL)) {
		u64 next_ns = look(), now_ns = ktime_get_ns();

		if (next_ns <= now_ns + SOON_NS) {
			nap_until(max(next_ns, now_ns + TICK_NSEC / 4));
			continue;
		}
		nap_until(now_ns + TICK_NSEC);
		if (next_ns == U64_MAX)
			swait_event_idle_exclusive(alarm_queue, is_wanted());
		else
			swait_event_idle_timeout_exclusive(alarm_queue, is_wanted(),
							   nsecs_to_jiffies(next_ns - now_ns));
	}
	return 0;
}

int kwatt_watch(struct kwatt_watcher *watcher)
{
	struct task_struct *started;

	mutex_lock(&life_lock);
	started = thread ?: kthread_run(watch_thread, NULL, "kwatt_watch");
	if (!IS_ERR(started)) {
		if (!thread)
			kwatt_cpu_set_hook(KWATT_HOOK_WATCH, watch_for_rise);
		thread = started;
		watcher->side = SIDE_NEW;
		mutex_lock(&list_lock);
		list_add_tail(&watcher->link, &watchers);
		mutex_unlock(&list_lock);
		raise_alarm();
	}
	mutex_unlock(&life_lock);
	return PTR_ERR_OR_ZERO(started);
}
EXPORT_SYMBOL_GPL(kwatt_watch);

void kwatt_unwatch(struct kwatt_watcher *watcher)
{
	mutex_lock(&life_lock);
	mutex_lock(&list_lock);
	list_del(&watcher->link);
	mutex_unlock(&list_lock);
	if (list_empty(&watchers)) {
		kwatt_cpu_set_hook(KWATT_HOOK_WATCH, NULL);
		kthread_stop(thread);
		thread = NULL;
	}
	mutex_unlock(&life_lock);
}
EXPORT_SYMBOL_GPL(kwatt_unwatch);

/* A window brings new OS counters, which no tick sees. */
static int on_meter(struct notifier_block *block, unsigned long event, void *data)
{
	if (event == KWATT_METER_CHANGE)
		note_change();
	else
		raise_alarm();
	return NOTIFY_OK;
}

static int on_policy(struct notifier_block *block, unsigned long event, void *data)
{
	note_change();
	return NOTIFY_OK;
}

static struct notifier_block meter_listener = { .notifier_call = on_meter };
static struct notifier_block policy_notifier = { .notifier_call = on_policy };

void kwatt_watch_init(void)
{
	kwatt_meter_listen(&meter_listener);
	cpufreq_register_notifier(&policy_notifier, CPUFREQ_POLICY_NOTIFIER);
}

void kwatt_watch_exit(void)
{
	cpufreq_unregister_notifier(&policy_notifier, CPUFREQ_POLICY_NOTIFIER);
	kwatt_meter_unlisten(&meter_listener);
}
