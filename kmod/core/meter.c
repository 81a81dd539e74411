// SPDX-License-Identifier: GPL-2.0-only
/*
 * The meter's life cycle: which config runs, on which CPUs, and when a window ends.
 *
 * One mutex, the meter's lock, guards all of it, and the counters, the booked energy and all scratch space.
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
#include <linux/slab.h>
#include <linux/suspend.h>

#include "core/cpu.h"
#include "core/hooks.h"
#include "core/meter.h"
#include "core/setup.h"

/* Readers wait for a first window, so that one is short. */
#define FIRST_WINDOW_NS	((u64)KWATT_MIN_WINDOW_MS * NSEC_PER_MSEC)
/* Bounds the work that a jumpy load can ask for. */
#define CALM_NS		(64 * NSEC_PER_MSEC)

static void update_work_fn(struct work_struct *work);

static DEFINE_MUTEX(lock);
static DECLARE_WORK(update_work, update_work_fn);
static DECLARE_WORK(unbound_update_work, update_work_fn);
static RAW_NOTIFIER_HEAD(listeners);

static const struct kwatt_os_ops *os_ops;
static struct kwatt_model *model;
static const struct kwatt_recording *recording;
static struct kwatt_config *config;
static u32 generation, changes;
static u32 sequence;
static u32 isolated_cpus, uncovered_cpus;
static bool suspended;
static struct kwatt_reason fault;	/* why a CPU is not counting, or empty */

/* For readers that take no lock: the config, while it gives true readings. */
static struct kwatt_config __rcu *live_config;

/* Written by the hotplug callbacks, without the lock. */
static cpumask_t online[1];
static atomic_t cpus_changed;
static int hotplug_state;

static void set_deadline(void)
{
	bool awaited = model && !fault.text[0] && !kwatt_energy.has_coarse;

	WRITE_ONCE(config->deadline_ns, kwatt_window_start_ns(config) + (awaited ? FIRST_WINDOW_NS : config->window_ns));
}

static bool counter_lost(int cpu)
{
	for (u32 i = 0; i < config->nr_events; i++) {
		if (kwatt_counter_is_dead(config->counters[i], cpu))
			return true;
	}
	return false;
}

/*
 * The window in which a counter stops is booked, since it lacks at most a tick of one CPU's
 * counts, and readers have already seen its energy. Later ones are not, until the counter is back.
 */
static void end_window(void)
{
	struct kwatt_window window = { .sequence = sequence++, .isolated_cpus = isolated_cpus };
	bool books = !fault.text[0] && !suspended;

	kwatt_window_end(config, books, &window);
	if (books)
		raw_notifier_call_chain(&listeners, KWATT_METER_WINDOW, &window);
	else
		kwatt_energy_skip();
	set_deadline();
}

static void announce_change(void)
{
	changes++;
	rcu_assign_pointer(live_config, model && !suspended && !fault.text[0] ? config : NULL);
	raw_notifier_call_chain(&listeners, KWATT_METER_CHANGE, NULL);
}

static void close_cpu(int cpu)
{
	kwatt_cpu_switch(cpu, NULL);
	for (u32 i = 0; i < config->nr_events; i++)
		kwatt_counter_close(config->counters[i], cpu);
}

/* Makes the config run on just the online CPUs, or says in @fault why it cannot. */
static void follow_cpus(void)
{
	int cpu;

	/* Fully ordered, as in note_cpu(): a change that the loop misses sets it again. */
	atomic_xchg(&cpus_changed, 0);
	fault.text[0] = '\0';
	isolated_cpus = 0;
	uncovered_cpus = 0;
	kwatt_config_count_cpus(config);
	for_each_possible_cpu(cpu) {
		if (!config->cpus[cpu] || !cpumask_test_cpu(cpu, online) || counter_lost(cpu))
			close_cpu(cpu);
	}
	WRITE_ONCE(config->lost, false);
	kwatt_window_include(config);
	for_each_cpu(cpu, online) {
		struct kwatt_cpu *c = config->cpus[cpu];

		uncovered_cpus += !c;
		isolated_cpus += c && kwatt_cpu_is_isolated(cpu);
		if (c && !c->window.included && !kwatt_config_open_cpu(config, cpu, &fault))
			kwatt_cpu_switch(cpu, c);
	}
	kwatt_window_include(config);
	if (fault.text[0])
		kwatt_energy_skip();
	set_deadline();
}

/* Ends the window if it is due or the CPUs have changed, and says whether it did. */
static bool update(void)
{
	bool changed, lost;

	if (!config && atomic_xchg(&cpus_changed, 0))
		announce_change();
	if (!config || suspended)
		return false;
	changed = atomic_read(&cpus_changed);
	lost = READ_ONCE(config->lost);
	if (!changed && !lost && local_clock() < READ_ONCE(config->deadline_ns))
		return false;

	end_window();
	if (changed || lost || fault.text[0]) {
		follow_cpus();
		announce_change();
	}
	return true;
}

static void update_work_fn(struct work_struct *work)
{
	mutex_lock(&lock);
	if (!update() && model && !suspended && !fault.text[0]) {
		kwatt_window_follow_step(config);
		WRITE_ONCE(config->calm_until_ns, local_clock() + CALM_NS);
	}
	mutex_unlock(&lock);
}

/* Returns why there is no reading, or NULL once there is one. */
static const char *update_for_reading(void)
{
	update();
	if (!model)
		return "no model is loaded";
	if (suspended)
		return "the machine is suspending";

	if (!fault.text[0] && !kwatt_energy.has_coarse) {
		fsleep(FIRST_WINDOW_NS / NSEC_PER_USEC);
		WRITE_ONCE(config->deadline_ns, 0);
		update();
	}
	if (fault.text[0])
		return fault.text;
	return kwatt_energy.has_coarse ? NULL : "a counter keeps stopping";
}

/* Hands every CPU from the running config, if any, to @next, which may be NULL. */
static void swap_config(struct kwatt_config *next)
{
	struct kwatt_config *prev = config;
	int cpu;

	for_each_possible_cpu(cpu) {
		struct kwatt_cpu *c = next && cpumask_test_cpu(cpu, online) ? next->cpus[cpu] : NULL;
		struct kwatt_reason ignored;

		/* A CPU that has just come online is left to follow_cpus(). */
		kwatt_cpu_switch(cpu, c && !kwatt_config_open_cpu(next, cpu, &ignored) ? c : NULL);
	}
	if (prev)
		end_window();
	config = next;
	if (prev && next && next->model && next->model == prev->model)
		kwatt_window_inherit(next, prev);
	if (next)
		kwatt_window_open(next, prev ? kwatt_window_start_ns(prev) : local_clock());
}

static int reconfigure(struct kwatt_model *next_model, const struct kwatt_recording *next_recording,
		  struct kwatt_reason *why)
{
	struct kwatt_config *prev = config, *next = NULL;
	struct kwatt_model *prev_model = model;
	int err;

	if (next_model || next_recording) {
		if (suspended)
			return kwatt_refuse(why, -EBUSY, "the machine is suspending");
		/* A counter that is to be shared must not be a dead one. */
		update();
		next = kwatt_config_create(next_model, next_recording, os_ops, online, why);
		if (IS_ERR(next))
			return PTR_ERR(next);
		err = prev ? 0 : kwatt_hooks_attach(why);
		if (err) {
			kwatt_config_free(next);
			return err;
		}
		next->work = &update_work;
		next->unbound_work = &unbound_update_work;
	}

	swap_config(next);
	model = next_model;
	recording = next_recording;
	if (model != prev_model) {
		generation++;
		kwatt_energy_new_model();
	}
	if (next) {
		follow_cpus();
		next->ticks_known_ns = local_clock() + kwatt_tick_gap_ns(next) * 9 / 8;
	}
	announce_change();
	if (prev && !next)
		kwatt_hooks_detach();

	if (prev) {
		synchronize_rcu();
		kwatt_config_free(prev);
	}
	if (model != prev_model)
		kvfree(prev_model);
	return 0;
}

/* Takes over @next, a validated model, unless it fails. NULL unloads. */
int kwatt_meter_set_model(struct kwatt_model *next, struct kwatt_reason *why)
{
	int err;

	mutex_lock(&lock);
	err = reconfigure(next, recording, why);
	mutex_unlock(&lock);
	return err;
}

/*
 * @next stays the caller's, and must last until it is replaced. Replacing it
 * with NULL always ends its use, even if an error says that its counters stay
 * open until the next load.
 */
int kwatt_meter_set_recording(const struct kwatt_recording *next, struct kwatt_reason *why)
{
	int err;

	mutex_lock(&lock);
	err = reconfigure(model, next, why);
	if (err && !next) {
		recording = NULL;
		config->recording = NULL;
	}
	mutex_unlock(&lock);
	return err;
}

/* Takes the lock, and ends a window that is due. */
const struct kwatt_meter *kwatt_meter_lock(void)
{
	static struct kwatt_meter meter;

	mutex_lock(&lock);
	meter.no_data = update_for_reading();
	meter.model = model;
	meter.config = config;
	meter.generation = generation;
	meter.changes = changes;
	meter.isolated_cpus = isolated_cpus;
	meter.uncovered_cpus = uncovered_cpus;
	return &meter;
}

void kwatt_meter_unlock(void)
{
	mutex_unlock(&lock);
}

int kwatt_meter_read_coarse(struct kwatt_coarse *coarse)
{
	int err = kwatt_meter_lock()->no_data ? -ENODATA : 0;

	*coarse = kwatt_energy.coarse;
	kwatt_meter_unlock();
	return err;
}

const struct kwatt_config *kwatt_meter_live_config(void)
{
	return rcu_dereference(live_config);
}

void kwatt_meter_listen(struct notifier_block *listener)
{
	mutex_lock(&lock);
	raw_notifier_chain_register(&listeners, listener);
	mutex_unlock(&lock);
}

void kwatt_meter_unlisten(struct notifier_block *listener)
{
	mutex_lock(&lock);
	raw_notifier_chain_unregister(&listeners, listener);
	mutex_unlock(&lock);
}

/* A CPU comes and goes in turn, so one callback serves both ways. */
static int note_cpu(unsigned int cpu)
{
	change_bit(cpu, cpumask_bits(online));
	atomic_xchg(&cpus_changed, 1);
	schedule_work(&update_work);
	return 0;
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
	if (config && sleeping && !suspended) {
		for_each_possible_cpu(cpu)
			close_cpu(cpu);
		end_window();
		kwatt_window_include(config);
		kwatt_energy_skip();
	} else if (config && !sleeping && suspended) {
		kwatt_window_open(config, local_clock());
		follow_cpus();
	}
	suspended = sleeping;
	announce_change();
	mutex_unlock(&lock);
	return NOTIFY_OK;
}

static struct notifier_block power_notifier = { .notifier_call = on_power_event };

int kwatt_meter_init(const struct kwatt_os_ops *os)
{
	os_ops = os;
	hotplug_state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "kwatt:online", note_cpu, note_cpu);
	if (hotplug_state < 0) {
		cancel_work_sync(&update_work);
		return hotplug_state;
	}
	register_pm_notifier(&power_notifier);
	return 0;
}

void kwatt_meter_exit(void)
{
	struct kwatt_reason unused;

	unregister_pm_notifier(&power_notifier);
	mutex_lock(&lock);
	reconfigure(NULL, NULL, &unused);
	kwatt_hooks_exit();
	mutex_unlock(&lock);
	cpuhp_remove_state_nocalls(hotplug_state);
	cancel_work_sync(&update_work);
	cancel_work_sync(&unbound_update_work);
}
