// SPDX-License-Identifier: GPL-2.0-only
/*
 * The life cycle of sampling: which plan runs, on which CPUs, and when a window
 * ends. The views reach readings only through here.
 *
 * One mutex guards all of it, and the ledger, the counters and the plan's sums.
 * The hooks never take it, and neither do the hotplug callbacks: under the
 * mutex we open perf events, which waits for hotplug to finish. So a callback
 * only notes the change and queues the work, and the work makes the running
 * CPUs match, as it does after a counter is lost and after suspend.
 *
 * No timer ends a window. The first tick past the deadline queues the work on
 * its own CPU, and on an idle machine the next reader does the job.
 */

#include <linux/cpuhotplug.h>
#include <linux/delay.h>
#include <linux/mutex.h>
#include <linux/sched/clock.h>
#include <linux/suspend.h>

#include "counter.h"
#include "hooks.h"
#include "sampler.h"
#include "tally.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

/* Readers wait for a first window, so that one is short. */
#define FIRST_WINDOW_NS	((u64)KWATT_MIN_WINDOW_MS * NSEC_PER_MSEC)
/* Bounds the work that a jumpy load can ask for. */
#define CALM_NS		(64 * NSEC_PER_MSEC)

static void settle_work_fn(struct work_struct *work);

static DEFINE_MUTEX(lock);
static DECLARE_WORK(settle_work, settle_work_fn);
static DECLARE_WORK(unbound_settle_work, settle_work_fn);
static RAW_NOTIFIER_HEAD(listeners);

static struct kwatt_model *model;
static const struct kwatt_recording *recording;
static struct kwatt_plan *plan;
static u32 generation;
static u32 sequence;
static u64 window_start_ns;
static u32 isolated_cpus;
static bool suspended;
static struct kwatt_reason fault;	/* why a CPU is not counting, or empty */

/* For readers that take no lock: the plan while it gives true readings, and the open window's count. */
static struct kwatt_plan __rcu *live_plan;
static u64 ticks_known_ns;
static seqcount_t window_seq = SEQCNT_ZERO(window_seq);

/* Written by the hotplug callbacks, without the lock. */
static cpumask_var_t online;
static atomic_t cpus_changed;
static int hotplug_state;

static void start_window(u64 now_ns)
{
	bool awaited = model && !fault.text[0] && !kwatt_ledger_coarse();

	WRITE_ONCE(window_start_ns, now_ns);
	WRITE_ONCE(plan->deadline_ns, now_ns + (awaited ? FIRST_WINDOW_NS : plan->window_ns));
}

static bool counter_lost(int cpu)
{
	for (u32 slot = 0; slot < plan->nr_slots; slot++) {
		if (kwatt_counter_is_dead(plan->counters[slot], cpu))
			return true;
	}
	return READ_ONCE(plan->cpus[cpu]->lost);
}

static bool any_counter_lost(void)
{
	int cpu;

	for_each_cpu(cpu, online) {
		if (plan->cpus[cpu] && kwatt_cpu_is_running(plan->cpus[cpu]) && counter_lost(cpu))
			return true;
	}
	return false;
}

/* Books the window, unless it is not @whole: a count is missing from it. */
static void end_window(bool whole)
{
	struct kwatt_window window = { .plan = plan, .isolated_cpus = isolated_cpus };
	struct kwatt_estimate estimate;
	u64 now_ns;

	/* Its readers never spin, so we may sleep with it odd. */
	raw_write_seqcount_begin(&window_seq);
	kwatt_cpu_sample_local();
	now_ns = max(local_clock(), window_start_ns + 1);
	window.sequence = sequence++;
	window.end_ns = ktime_get_ns();
	window.length_ns = now_ns - window_start_ns;
	kwatt_tally_window(plan, now_ns);
	kwatt_tally_os(plan, window.length_ns);

	if (!whole) {
		kwatt_ledger_skip();
	} else if (plan->model) {
		kwatt_estimate_sums(plan, window.length_ns, &estimate);
		kwatt_ledger_book(plan, &estimate, window.length_ns);
		trace_kwatt_window(window.length_ns, estimate.total_uw, estimate.out_of_range_ppm);
		window.estimated = true;
		window.power_uw = estimate.total_uw;
	}
	start_window(now_ns);
	raw_write_seqcount_end(&window_seq);
	if (whole)
		raw_notifier_call_chain(&listeners, KWATT_SAMPLER_WINDOW, &window);
}

static void announce_change(void)
{
	rcu_assign_pointer(live_plan, model && !suspended && !fault.text[0] ? plan : NULL);
	raw_notifier_call_chain(&listeners, KWATT_SAMPLER_CHANGE, NULL);
}

static bool window_is_whole(void)
{
	return !fault.text[0] && !any_counter_lost();
}

static void count_cpus(struct kwatt_plan *counted)
{
	int cpu;

	kwatt_for_each_group(group, counted) {
		group->nr_present = 0;
		for_each_cpu_and(cpu, group->cpus, cpu_present_mask)
			group->nr_present++;
		group->nr_present = group->nr_present ?: 1;
	}
}

static void close_cpu(int cpu)
{
	kwatt_cpu_switch(cpu, NULL);
	for (u32 slot = 0; slot < plan->nr_slots; slot++)
		kwatt_counter_close(plan->counters[slot], cpu);
}

/* Makes the plan run on just the online CPUs, or says in @fault why it cannot. */
static void follow_cpus(void)
{
	int cpu;

	/* Fully ordered, as in note_cpu(): a change that the loop misses sets it again. */
	atomic_xchg(&cpus_changed, 0);
	fault.text[0] = '\0';
	isolated_cpus = 0;
	count_cpus(plan);
	for_each_possible_cpu(cpu) {
		struct kwatt_cpu *c = plan->cpus[cpu];
		bool wanted = c && cpumask_test_cpu(cpu, online);

		if (!wanted || counter_lost(cpu))
			close_cpu(cpu);
		if (!wanted)
			continue;
		isolated_cpus += kwatt_cpu_is_isolated(cpu);
		if (!kwatt_cpu_is_running(c) && !kwatt_plan_open_cpu(plan, cpu, &fault))
			kwatt_cpu_switch(cpu, c);
	}
	/* A window has just ended, so a CPU that is not running has no part in the next. */
	for_each_possible_cpu(cpu) {
		if (plan->cpus[cpu])
			plan->cpus[cpu]->in_window = kwatt_cpu_is_running(plan->cpus[cpu]);
	}
	if (fault.text[0])
		kwatt_ledger_skip();
	start_window(window_start_ns);
}

/* Ends the window if it is due or the CPUs have changed, and says whether it did. */
static bool settle(void)
{
	bool changed, lost;

	if (!plan && atomic_xchg(&cpus_changed, 0))
		announce_change();
	if (!plan || suspended)
		return false;
	changed = atomic_read(&cpus_changed);
	lost = any_counter_lost();
	if (!changed && !lost && local_clock() < plan->deadline_ns)
		return false;

	end_window(!lost && !fault.text[0]);
	if (changed || lost || fault.text[0]) {
		follow_cpus();
		announce_change();
	}
	return true;
}

/* The whole model on the latest tick of every CPU. This also renews the slopes. */
static u64 estimate_last_tick(void)
{
	struct kwatt_estimate estimate;

	kwatt_tally_last_tick(plan, local_clock());
	kwatt_estimate_sums(plan, 0, &estimate);
	return estimate.total_uw;
}

static void settle_work_fn(struct work_struct *work)
{
	mutex_lock(&lock);
	if (!settle() && model && !suspended && !fault.text[0]) {
		estimate_last_tick();
		WRITE_ONCE(plan->calm_until_ns, local_clock() + CALM_NS);
	}
	mutex_unlock(&lock);
}

/* Returns why there is no reading, or NULL once there is one. */
static const char *settle_for_reading(void)
{
	settle();
	if (!model)
		return "no model is loaded";
	if (suspended)
		return "the machine is suspending";

	if (!fault.text[0] && !kwatt_ledger_coarse()) {
		fsleep(FIRST_WINDOW_NS / NSEC_PER_USEC);
		WRITE_ONCE(plan->deadline_ns, 0);
		settle();
	}
	if (fault.text[0])
		return fault.text;
	return kwatt_ledger_coarse() ? NULL : "a counter keeps stopping";
}

/* Hands every CPU from the running plan, if any, to @next, which may be NULL. */
static void swap_plan(struct kwatt_plan *next)
{
	struct kwatt_plan *prev = plan;
	bool whole = prev && !suspended && window_is_whole();
	int cpu;

	for_each_possible_cpu(cpu) {
		struct kwatt_cpu *c = next && cpumask_test_cpu(cpu, online) ? next->cpus[cpu] : NULL;
		struct kwatt_reason ignored;

		/* A CPU that has just come online is left to follow_cpus(). */
		kwatt_cpu_switch(cpu, c && !kwatt_plan_open_cpu(next, cpu, &ignored) ? c : NULL);
	}
	if (prev)
		end_window(whole);
	else
		window_start_ns = local_clock();
	plan = next;
	if (next)
		kwatt_tally_os(next, 0);
}

static int replan(struct kwatt_model *next_model, const struct kwatt_recording *next_recording,
		  struct kwatt_reason *why)
{
	struct kwatt_plan *prev = plan, *next = NULL;
	struct kwatt_model *prev_model = model;
	int err;

	if (next_model || next_recording) {
		if (suspended)
			return kwatt_refuse(why, -EBUSY, "the machine is suspending");
		/* A counter that is to be shared must not be a dead one. */
		settle();
		next = kwatt_plan_create(next_model, next_recording, online, why);
		if (IS_ERR(next))
			return PTR_ERR(next);
		err = prev ? 0 : kwatt_hooks_attach(why);
		if (err) {
			kwatt_plan_free(next);
			return err;
		}
		next->work = &settle_work;
		next->unbound_work = &unbound_settle_work;
		next->deadline_ns = U64_MAX;
		count_cpus(next);
		kwatt_tally_os(next, 0);
		if (next_model)
			kwatt_estimate_prepare(next);
	}

	WRITE_ONCE(ticks_known_ns, U64_MAX);
	swap_plan(next);
	model = next_model;
	recording = next_recording;
	if (model != prev_model) {
		generation++;
		kwatt_ledger_new_model();
	}
	if (next)
		follow_cpus();
	else if (prev)
		kwatt_hooks_detach();
	announce_change();
	WRITE_ONCE(ticks_known_ns, local_clock() + TICK_NSEC * 9 / 8);

	if (prev) {
		synchronize_rcu();
		kwatt_plan_free(prev);
	}
	if (model != prev_model)
		kwatt_model_free(prev_model);
	return 0;
}

/* Takes over @next, a validated model, unless it fails. NULL unloads. */
int kwatt_sampler_set_model(struct kwatt_model *next, struct kwatt_reason *why)
{
	int err;

	mutex_lock(&lock);
	err = replan(next, recording, why);
	mutex_unlock(&lock);
	return err;
}

/*
 * @next stays the caller's, and must last until it is replaced. Replacing it
 * with NULL always ends its use, even if an error says that its counters stay
 * open until the next load.
 */
int kwatt_sampler_set_recording(const struct kwatt_recording *next, struct kwatt_reason *why)
{
	int err;

	mutex_lock(&lock);
	err = replan(model, next, why);
	if (err && !next) {
		recording = NULL;
		plan->recording = NULL;
	}
	mutex_unlock(&lock);
	return err;
}

static const char *frequency_source(void)
{
	int cpu;

	if (plan->clock == KWATT_CLOCK_APERF)
		return "measured by APERF/MPERF";
	if (plan->clock == KWATT_CLOCK_CYCLES)
		return "measured by cycles";
	for_each_cpu(cpu, online) {
		if (plan->cpus[cpu] && READ_ONCE(plan->cpus[cpu]->reported_khz))
			return "reported by cpufreq";
	}
	return "none";
}

/* Calls @inspect under the lock, and returns what it returns. */
int kwatt_sampler_inspect(int (*inspect)(const struct kwatt_status *status, void *data),
			  void *data)
{
	struct kwatt_status status = {};
	const char *no_data;
	int cpu, ret;

	mutex_lock(&lock);
	no_data = settle_for_reading();
	if (no_data)
		strscpy(status.no_data.text, no_data, sizeof(status.no_data.text));
	else
		status.coarse = *kwatt_ledger_coarse();
	status.model = model;
	status.generation = generation;
	if (plan) {
		status.window_ms = div_u64(plan->window_ns, NSEC_PER_MSEC);
		status.isolated_cpus = isolated_cpus;
		for_each_cpu(cpu, online)
			status.uncovered_cpus += !plan->cpus[cpu];
		status.tick_hook = kwatt_hooks_tick_name();
		status.frequency_source = frequency_source();
	}
	ret = inspect(&status, data);
	mutex_unlock(&lock);
	return ret;
}

/* For those who need energy up to now. A window is still long enough for each busy CPU to be in it. */
void kwatt_sampler_end_window(void)
{
	mutex_lock(&lock);
	if (plan && !suspended) {
		s64 short_ns = window_start_ns + 2 * TICK_NSEC - local_clock();

		if (short_ns > 0)
			fsleep(min_t(u64, short_ns, 2 * TICK_NSEC) / NSEC_PER_USEC);
		WRITE_ONCE(plan->deadline_ns, 0);
		settle();
	}
	mutex_unlock(&lock);
}

int kwatt_sampler_read_coarse(struct kwatt_coarse *coarse)
{
	int err = 0;

	mutex_lock(&lock);
	if (settle_for_reading())
		err = -ENODATA;
	else
		*coarse = *kwatt_ledger_coarse();
	mutex_unlock(&lock);
	return err;
}

int kwatt_sampler_read_fine(enum kwatt_fine what, u64 *value)
{
	int err = 0;

	mutex_lock(&lock);
	if (settle_for_reading())
		err = -ENODATA;
	else if (what == KWATT_FINE_POWER_UW)
		*value = estimate_last_tick();
	else if (what == KWATT_FINE_WINDOW_POWER_UW)
		*value = kwatt_ledger_window_uw();
	else
		*value = kwatt_ledger_energy_uj(0);
	mutex_unlock(&lock);
	return err;
}

int kwatt_sampler_read_cpu(int cpu, struct kwatt_cpu_reading *reading)
{
	struct kwatt_cpu *c;
	int err = -ENODATA;

	mutex_lock(&lock);
	c = settle_for_reading() ? NULL : plan->cpus[cpu];
	if (c && kwatt_cpu_is_running(c)) {
		kwatt_estimate_cpu(c, local_clock(), reading);
		reading->energy_uj = kwatt_ledger_cpu_energy_uj(cpu);
		err = 0;
	}
	mutex_unlock(&lock);
	return err;
}

const struct kwatt_plan *kwatt_sampler_live_plan(void)
{
	return rcu_dereference(live_plan);
}

/* A new plan has no CPU's latest tick until one has passed. */
bool kwatt_sampler_knows_ticks(u64 now_ns)
{
	return now_ns >= READ_ONCE(ticks_known_ns);
}

/* The result is odd while a window is being ended. */
unsigned int kwatt_sampler_window_begin(u64 *start_ns)
{
	unsigned int seq = raw_read_seqcount(&window_seq);

	*start_ns = READ_ONCE(window_start_ns);
	return seq;
}

/* Whether the window of @seq has been open all along. */
bool kwatt_sampler_window_held(unsigned int seq)
{
	return !(seq & 1) && !read_seqcount_retry(&window_seq, seq);
}

void kwatt_sampler_listen(struct notifier_block *listener)
{
	mutex_lock(&lock);
	raw_notifier_chain_register(&listeners, listener);
	mutex_unlock(&lock);
}

void kwatt_sampler_unlisten(struct notifier_block *listener)
{
	mutex_lock(&lock);
	raw_notifier_chain_unregister(&listeners, listener);
	mutex_unlock(&lock);
}

static int note_cpu(unsigned int cpu, bool is_online)
{
	if (is_online)
		cpumask_set_cpu(cpu, online);
	else
		cpumask_clear_cpu(cpu, online);
	atomic_xchg(&cpus_changed, 1);
	schedule_work(&settle_work);
	return 0;
}

static int on_cpu_online(unsigned int cpu)
{
	return note_cpu(cpu, true);
}

static int on_cpu_offline(unsigned int cpu)
{
	return note_cpu(cpu, false);
}

/*
 * Firmware may reset a PMU during sleep, so the counters are closed and opened
 * afresh. The time asleep falls between two windows, and books nothing.
 */
static int on_power_event(struct notifier_block *block, unsigned long event, void *data)
{
	bool sleeping = event == PM_SUSPEND_PREPARE || event == PM_HIBERNATION_PREPARE ||
			event == PM_RESTORE_PREPARE;
	int cpu;

	mutex_lock(&lock);
	if (plan && sleeping && !suspended) {
		bool whole = window_is_whole();

		for_each_possible_cpu(cpu)
			close_cpu(cpu);
		end_window(whole);
		kwatt_ledger_skip();
	} else if (plan && !sleeping && suspended) {
		window_start_ns = local_clock();
		kwatt_tally_os(plan, 0);
		follow_cpus();
	}
	suspended = sleeping;
	announce_change();
	mutex_unlock(&lock);
	return NOTIFY_OK;
}

static struct notifier_block power_notifier = { .notifier_call = on_power_event };

int kwatt_sampler_init(void)
{
	if (!zalloc_cpumask_var(&online, GFP_KERNEL))
		return -ENOMEM;
	hotplug_state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "kwatt:online", on_cpu_online,
					  on_cpu_offline);
	if (hotplug_state < 0) {
		cancel_work_sync(&settle_work);
		free_cpumask_var(online);
		return hotplug_state;
	}
	register_pm_notifier(&power_notifier);
	return 0;
}

void kwatt_sampler_exit(void)
{
	struct kwatt_reason unused;

	unregister_pm_notifier(&power_notifier);
	mutex_lock(&lock);
	replan(NULL, NULL, &unused);
	kwatt_hooks_exit();
	mutex_unlock(&lock);
	cpuhp_remove_state_nocalls(hotplug_state);
	cancel_work_sync(&settle_work);
	cancel_work_sync(&unbound_settle_work);
	free_cpumask_var(online);
}
