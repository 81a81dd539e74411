// SPDX-License-Identifier: GPL-2.0-only
/*
 * The power cap: its settings and status, and putting the control law's decisions
 * into effect. It is a watcher like any other module's, and reads kwatt only
 * through that API.
 *
 * @set_lock orders changes of the settings. They are made while the watcher is
 * off, so it needs no lock for the control law, and the limits stay on meanwhile.
 * @status_lock guards just the copy that readers get.
 */

#include <linux/slab.h>
#include <uapi/kwatt_image.h>

#include "cap/cap.h"
#include "cap/control.h"
#include "cap/idle.h"
#include "cap/steps.h"
#include "core/fixed.h"
#include "core/trace.h"
#include "core/watch.h"

/* Under a bursty load, the mean over a window wanders by about this much. */
#define MIN_GUARD_PPM		25000
#define UNCALIBRATED_GUARD_PPM	100000
/* A CPU that comes online may have its policy only after we have heard of it. */
#define RESURVEY_NS		(100 * NSEC_PER_MSEC)
/* A change of step is a QoS update on every policy, and an update reads every CPU. More of them take longer turns. */
#define LEAST_DWELL_NS		(24 * NSEC_PER_MSEC)
#define DWELL_NS_PER_POLICY	(4 * NSEC_PER_MSEC)
#define PERIOD_NS_PER_CPU	(500 * NSEC_PER_USEC)
#define MOST_PERIOD_NS		(32 * NSEC_PER_MSEC)

static DEFINE_MUTEX(set_lock);
static DEFINE_MUTEX(status_lock);
static BLOCKING_NOTIFIER_HEAD(listeners);

static struct kwatt_cap_status status = {
	.settings = { .guard_ppm = KWATT_GUARD_BY_MODEL, .window_ms = MSEC_PER_SEC },
};

static struct kwatt_steps *steps;	/* NULL with no cap */
static struct kwatt_control control;
static struct kwatt_decision applied, fallback;
static u32 guard_ppm;
static u64 updated_ns;
static u64 idled_ns;		/* forced at that update */
static s64 owed_idle_ns;
static u64 hidden_until_ns;	/* until then, that idle time hides the load */
static u32 surveys_due;
static u64 resurvey_ns;
static u64 idle_shown_ns;

/* A normal error's standard deviation is a quarter more than its mean size. */
static u32 guard_for(const struct kwatt_cap_settings *settings, int error_ppm)
{
	if (settings->guard_ppm != KWATT_GUARD_BY_MODEL)
		return settings->guard_ppm;
	if (error_ppm < 0)
		return UNCALIBRATED_GUARD_PPM;
	return clamp_t(u64, error_ppm * 5ULL / 4, MIN_GUARD_PPM, KWATT_MAX_GUARD_PPM);
}

static u64 less_guard(u64 uw, u32 ppm)
{
	return kwatt_ppm_of(uw, KWATT_PPM - ppm);
}

static s64 predict_uw(u32 step)
{
	if (step == KWATT_NO_LOAD)
		return kwatt_steps_predict_uw(steps, 0, KWATT_LOAD_NONE);
	return kwatt_steps_predict_uw(steps, step, KWATT_LOAD_PRESENT);
}

/*
 * Finds what is safe with no estimate, which takes one, and so is done beforehand. It also sets
 * the threshold under which no load could pass the budget just by speeding up.
 */
static bool prepare_for_worst(struct kwatt_watcher *watcher)
{
	s64 uw[KWATT_MAX_STEPS], idle_uw = predict_uw(KWATT_NO_LOAD), top_uw = idle_uw;

	for (u32 step = 0; top_uw >= 0 && step < steps->nr_steps; step++) {
		uw[step] = kwatt_steps_predict_uw(steps, step, KWATT_LOAD_WORST);
		top_uw = uw[step];
	}
	if (top_uw < 0)
		return false;
	fallback = kwatt_control_fit(uw, steps->nr_steps, idle_uw, control.budget_uw);
	if (top_uw > max(control.budget_uw, uw[0]) && min(control.budget_uw, uw[0]) > idle_uw)
		watcher->threshold_uw = idle_uw + kwatt_part_of(control.budget_uw - idle_uw, uw[0] - idle_uw,
								top_uw - idle_uw);
	return true;
}

static void survey(struct kwatt_watcher *watcher)
{
	int error_ppm = kwatt_error_ppm();
	bool other_steps;

	kwatt_steps_survey(steps);
	other_steps = steps->nr_steps != control.nr_steps;
	if (error_ppm != -ENODATA)
		guard_ppm = guard_for(&status.settings, error_ppm);
	control.nr_steps = steps->nr_steps;
	control.dwell_ns = clamp_t(s64, steps->nr_policies * DWELL_NS_PER_POLICY, LEAST_DWELL_NS,
				   control.window_ns / 4);
	control.budget_uw = less_guard(status.settings.uw, guard_ppm);
	watcher->threshold_uw = control.budget_uw;
	if (other_steps)
		control.peak_ns = 0;
	/* With another driver and no model to ask, only the least is known to be safe. */
	if (!prepare_for_worst(watcher) && other_steps)
		fallback = (struct kwatt_decision){ 0, KWATT_MAX_IDLE_PPM };
}

static void announce(void)
{
	struct kwatt_cap_status copy;

	kwatt_cap_read(&copy);
	blocking_notifier_call_chain(&listeners, 0, &copy);
}

static void show(enum kwatt_cap_state state, u64 now_ns, s64 power_uw)
{
	static u32 last_idle_ppm;
	u32 khz = steps ? kwatt_steps_khz(steps, applied.step) : 0;
	u64 elapsed_ns = now_ns - updated_ns;
	bool news = state != status.state;

	if (news || khz != status.limit_khz || applied.idle_ppm / 10000 != last_idle_ppm / 10000)
		trace_kwatt_cap(state, status.settings.uw, power_uw, khz, applied.idle_ppm);
	if (news && state == KWATT_CAP_BLIND)
		pr_info_ratelimited("kwatt: no estimate; holding the cap for the model's worst case\n");

	mutex_lock(&status_lock);
	if (status.limit_khz || last_idle_ppm)
		status.throttled_ns += elapsed_ns;
	if (status.state == KWATT_CAP_LIMITING && kwatt_control_mean_uw(&control) > (s64)status.settings.uw)
		status.over_ns += elapsed_ns;
	status.state = state;
	status.guard_ppm = guard_ppm;
	status.limit_khz = khz;
	/* It follows power closely, and anyone may read it. */
	if (news || now_ns - idle_shown_ns >= NSEC_PER_SEC) {
		status.idle_ppm = applied.idle_ppm;
		idle_shown_ns = now_ns;
	}
	mutex_unlock(&status_lock);
	updated_ns = now_ns;
	last_idle_ppm = applied.idle_ppm;
	if (news)
		announce();
}

/* An unsteady load is seen on every tick, or the ones between would be guesses. */
static u64 period_ns(void)
{
	u64 ns = clamp_t(u64, num_online_cpus() * PERIOD_NS_PER_CPU, KWATT_WATCH_PERIOD_NS, MOST_PERIOD_NS);

	return control.steady || applied.idle_ppm ? ns : ns / 2;
}

/*
 * Idle time comes in stretches that are worth the wake-ups, paid ahead and owed again as the
 * CPUs run. Returns the time until the next update, by when they have been running for a period.
 */
static u64 force_idle(u32 idle_ppm, u64 now_ns)
{
	owed_idle_ns += div_u64(period_ns() * idle_ppm, KWATT_PPM - idle_ppm);
	if (owed_idle_ns <= 0)
		return period_ns();
	idled_ns = max_t(u64, owed_idle_ns, KWATT_WATCH_PERIOD_NS);
	owed_idle_ns -= idled_ns;
	hidden_until_ns = now_ns + idled_ns + period_ns();
	kwatt_idle_inject(idled_ns);
	return hidden_until_ns - now_ns;
}

/* The cap is judged by the same energy that users read. */
static int update_control(u64 now_ns, s64 power_uw)
{
	struct kwatt_reading energy;
	int err = power_uw < 0 ? power_uw : kwatt_read_energy(KWATT_MACHINE, &energy);

	return err ?: kwatt_control_update(&control, (struct kwatt_observation){ now_ns, energy.value, idled_ns });
}

static bool survey_if_due(struct kwatt_watcher *watcher, u64 now_ns)
{
	if (!surveys_due || (surveys_due == 1 && now_ns < resurvey_ns))
		return false;
	surveys_due--;
	resurvey_ns = now_ns + RESURVEY_NS;
	survey(watcher);
	return true;
}

static u64 on_power(struct kwatt_watcher *watcher, enum kwatt_cause cause, s64 power_uw)
{
	u64 now_ns = ktime_get_ns();
	enum kwatt_cap_state state = KWATT_CAP_BLIND;
	bool surveyed;
	int err;

	if (cause == KWATT_CHANGED)
		surveys_due = 2;
	if (now_ns < hidden_until_ns)
		return hidden_until_ns - now_ns;
	surveyed = survey_if_due(watcher, now_ns);
	if (applied.step + 1 == steps->nr_steps)
		kwatt_steps_note_reached(steps);
	err = update_control(now_ns, power_uw);
	idled_ns = 0;
	if (err == -ENODATA) {
		kwatt_control_forget(&control);
		control.decision = fallback;
	} else {
		state = kwatt_control_rests(&control) ? KWATT_CAP_WAITING : KWATT_CAP_LIMITING;
	}
	if (surveyed || control.decision.step != applied.step)
		kwatt_steps_apply(steps, control.decision.step);
	applied = control.decision;
	show(state, now_ns, power_uw);

	if (applied.idle_ppm)
		return force_idle(applied.idle_ppm, now_ns);
	owed_idle_ns = 0;
	if (state == KWATT_CAP_WAITING && !err && !surveys_due && power_uw <= (s64)watcher->threshold_uw)
		return 0;
	return period_ns();
}

static struct kwatt_watcher watcher = { .notify = on_power };

static int check(const struct kwatt_cap_settings *settings, struct kwatt_reason *why)
{
	int error_ppm = kwatt_error_ppm();
	struct kwatt_reading idle;
	u64 floor_mw;

	if (error_ppm == -ENODATA || kwatt_predict_power(cpu_possible_mask, 1, KWATT_LOAD_NONE, &idle))
		return kwatt_refuse(why, -ENODATA, "a cap needs an estimate: see 'kwatt status'");
	if (error_ppm == -ENOENT && !settings->force)
		return kwatt_refuse(why, -EPERM, "the model is uncalibrated: calibrate it, or use --force");
	if (less_guard(settings->uw, guard_for(settings, error_ppm)) > idle.value)
		return 0;
	floor_mw = div_u64(idle.value * 1000, KWATT_PPM - guard_for(settings, error_ppm)) + 1;
	return kwatt_refuse(why, -ERANGE, "the lowest cap is %llu.%03llu W: idle power and the guard band",
			    floor_mw / 1000, floor_mw % 1000);
}

static int start(struct kwatt_reason *why)
{
	int err;

	steps = kwatt_steps_create();
	if (!steps)
		return -ENOMEM;
	err = kwatt_idle_start();
	if (err) {
		kwatt_steps_free(steps);
		steps = NULL;
		return kwatt_refuse(why, err, "cannot make the idle threads: %pe", ERR_PTR(err));
	}
	control = (struct kwatt_control){ .predict_uw = predict_uw, .decision.step = steps->nr_steps - 1 };
	fallback = (struct kwatt_decision){ 0, KWATT_MAX_IDLE_PPM };
	guard_ppm = UNCALIBRATED_GUARD_PPM;
	applied = control.decision;
	updated_ns = ktime_get_ns();
	idled_ns = 0;
	return 0;
}

static void stop(void)
{
	kwatt_steps_free(steps);
	steps = NULL;
	kwatt_idle_stop();
	applied = (struct kwatt_decision){};
	guard_ppm = 0;
	mutex_lock(&status_lock);
	status.settings.uw = 0;
	mutex_unlock(&status_lock);
	show(KWATT_CAP_OFF, ktime_get_ns(), 0);
}

/* The watcher is off. A thread that cannot be had leaves no cap, rather than one that nobody holds. */
static int resume(struct kwatt_reason *why)
{
	u64 window_ns = (u64)status.settings.window_ms * NSEC_PER_MSEC;
	int err;

	if (control.window_ns != window_ns)
		kwatt_control_forget(&control);
	control.window_ns = window_ns;
	/* So that the status is the new cap's by the time that we return. */
	survey(&watcher);
	show(status.state == KWATT_CAP_OFF ? KWATT_CAP_WAITING : status.state, updated_ns, 0);
	err = kwatt_watch(&watcher);
	if (!err)
		return 0;
	stop();
	return kwatt_refuse(why, err, "cannot start the governor, so there is no cap: %pe", ERR_PTR(err));
}

static int change(const struct kwatt_cap_settings *settings, struct kwatt_reason *why)
{
	bool had_cap = steps;
	enum kwatt_cap_state before = status.state;
	int err = settings->uw ? check(settings, why) : 0;

	if (!err && settings->uw && !had_cap)
		err = start(why);
	if (err)
		return err;
	if (had_cap && settings->uw == status.settings.uw && settings->guard_ppm == status.settings.guard_ppm &&
	    settings->window_ms == status.settings.window_ms && settings->force == status.settings.force)
		return 0;
	if (had_cap)
		kwatt_unwatch(&watcher);
	mutex_lock(&status_lock);
	status.settings = *settings;
	mutex_unlock(&status_lock);

	if (settings->uw)
		err = resume(why);
	else if (had_cap)
		stop();
	if (had_cap && settings->uw && !err && READ_ONCE(status.state) == before)
		announce();
	return err;
}

/* A refusal leaves the old cap. */
int kwatt_cap_set(const struct kwatt_cap_settings *settings, struct kwatt_reason *why)
{
	int err;

	if (settings->uw > KWATT_MAX_UW)
		return kwatt_refuse(why, -ERANGE, "a cap may be up to 100 kW");
	if (settings->window_ms < KWATT_MIN_CAP_WINDOW_MS || settings->window_ms > KWATT_MAX_CAP_WINDOW_MS)
		return kwatt_refuse(why, -ERANGE, "the cap's window must be 0.2 to 10 s");
	if (settings->guard_ppm > KWATT_MAX_GUARD_PPM && settings->guard_ppm != KWATT_GUARD_BY_MODEL)
		return kwatt_refuse(why, -ERANGE, "the guard band may be up to 50%%");
	mutex_lock(&set_lock);
	err = change(settings, why);
	mutex_unlock(&set_lock);
	return err;
}

void kwatt_cap_read(struct kwatt_cap_status *copy)
{
	mutex_lock(&status_lock);
	*copy = status;
	mutex_unlock(&status_lock);
}

void kwatt_cap_listen(struct notifier_block *listener)
{
	blocking_notifier_chain_register(&listeners, listener);
}

void kwatt_cap_unlisten(struct notifier_block *listener)
{
	blocking_notifier_chain_unregister(&listeners, listener);
}

void kwatt_cap_exit(void)
{
	struct kwatt_reason unused;

	kwatt_cap_set(&(struct kwatt_cap_settings){ .window_ms = MSEC_PER_SEC }, &unused);
}
