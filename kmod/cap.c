// SPDX-License-Identifier: GPL-2.0-only
/*
 * The power cap: its settings and status, and putting the governor's decisions
 * into effect. It is a watcher like any other module's, and reads kwatt only
 * through that API.
 *
 * @set_lock orders changes of the settings. They are made while the watcher is
 * off, so it needs no lock for the governor, and the limits stay on meanwhile.
 * @status_lock guards just the copy that readers get.
 */

#include <linux/slab.h>
#include <uapi/kwatt_image.h>

#include "cap.h"
#include "governor.h"
#include "idle.h"
#include "trace.h"
#include "watch.h"

/* Under a bursty load, the mean over a window wanders by about this much. */
#define MIN_GUARD_PPM		25000
#define UNCALIBRATED_GUARD_PPM	100000
/* A CPU that comes online may have its policy only after we have heard of it. */
#define RESURVEY_NS		(100 * NSEC_PER_MSEC)

static DEFINE_MUTEX(set_lock);
static DEFINE_MUTEX(status_lock);
static BLOCKING_NOTIFIER_HEAD(listeners);

static struct kwatt_cap_status status = {
	.settings = { .guard_ppm = KWATT_GUARD_BY_MODEL, .window_ms = MSEC_PER_SEC },
};

static struct kwatt_ladder *ladder;	/* NULL with no cap */
static struct kwatt_governor governor;
static struct kwatt_decision applied, fallback;
static u32 guard_ppm;
static u64 stepped_ns;
static u64 idled_ns;		/* forced at that step */
static s64 owed_idle_ns;
static bool idle_seen;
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
	return mul_u64_u32_div(uw, KWATT_PPM - ppm, KWATT_PPM);
}

static void survey(struct kwatt_watcher *watcher)
{
	int error_ppm = kwatt_error_ppm();
	u32 nr_rungs = ladder->nr_rungs;

	kwatt_ladder_survey(ladder);
	if (error_ppm != -ENODATA)
		guard_ppm = guard_for(&status.settings, error_ppm);
	governor.budget_uw = less_guard(status.settings.uw, guard_ppm);
	watcher->threshold_uw = governor.budget_uw;
	if (ladder->nr_rungs != nr_rungs)
		governor.peak_ns = 0;
	/* With another driver and no model to ask, only the least is known to be safe. */
	if (kwatt_governor_worst_case(&governor, &fallback, &watcher->threshold_uw) &&
	    ladder->nr_rungs != nr_rungs)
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
	u32 khz = ladder ? kwatt_ladder_khz(ladder, applied.rung) : 0;
	u64 elapsed_ns = now_ns - stepped_ns;
	bool news = state != status.state;

	if (news || khz != status.limit_khz || applied.idle_ppm / 10000 != last_idle_ppm / 10000)
		trace_kwatt_cap(state, status.settings.uw, power_uw, khz, applied.idle_ppm);
	if (news && state == KWATT_CAP_BLIND)
		pr_info_ratelimited("kwatt: no estimate; holding the cap for the model's worst case\n");

	mutex_lock(&status_lock);
	if (status.limit_khz || last_idle_ppm)
		status.throttled_ns += elapsed_ns;
	if (status.state == KWATT_CAP_LIMITING && kwatt_governor_mean_uw(&governor) > (s64)status.settings.uw)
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
	stepped_ns = now_ns;
	last_idle_ppm = applied.idle_ppm;
	if (news)
		announce();
}

/*
 * Idle time comes in stretches that a reading can see, paid ahead and owed again as
 * the CPUs run. Returns the time until the next step.
 */
static u64 force_idle(u32 idle_ppm)
{
	owed_idle_ns += div_u64(KWATT_WATCH_PERIOD_NS * idle_ppm, KWATT_PPM - idle_ppm);
	if (owed_idle_ns <= 0)
		return KWATT_WATCH_PERIOD_NS;
	idled_ns = max_t(u64, owed_idle_ns, KWATT_WATCH_PERIOD_NS);
	owed_idle_ns -= idled_ns;
	idle_seen = false;
	kwatt_idle_inject(idled_ns);
	return idled_ns;
}

/*
 * Isolated CPUs and urgent tasks run on through idle time, so what it saves is
 * measured, at its end. Returns the time until the load shows again, or 0.
 */
static u64 sit_out_idle(u64 now_ns, s64 power_uw)
{
	s64 since_ns = now_ns - stepped_ns - idled_ns;

	if (!idled_ns || (idle_seen && since_ns >= (s64)KWATT_WATCH_PERIOD_NS))
		return 0;
	if (since_ns < 0)
		return -since_ns;
	if (!idle_seen && since_ns < TICK_NSEC / 2)
		kwatt_governor_note_forced(&governor, power_uw);
	idle_seen = true;
	return max_t(s64, KWATT_WATCH_PERIOD_NS - since_ns, 1);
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
	u64 now_ns = ktime_get_ns(), wait_ns = sit_out_idle(now_ns, power_uw);
	enum kwatt_cap_state state = KWATT_CAP_BLIND;
	bool surveyed;
	int err;

	if (cause == KWATT_CHANGED)
		surveys_due = 2;
	if (wait_ns)
		return wait_ns;
	surveyed = survey_if_due(watcher, now_ns);
	err = kwatt_governor_step(&governor, now_ns, power_uw, idled_ns);
	idled_ns = 0;
	if (err == -ENODATA) {
		kwatt_governor_forget(&governor);
		governor.decision = fallback;
	} else {
		state = kwatt_governor_rests(&governor) ? KWATT_CAP_WAITING : KWATT_CAP_LIMITING;
	}
	if (surveyed || governor.decision.rung != applied.rung)
		kwatt_ladder_apply(ladder, governor.decision.rung);
	applied = governor.decision;
	show(state, now_ns, power_uw);

	if (applied.idle_ppm)
		return force_idle(applied.idle_ppm);
	owed_idle_ns = 0;
	if (state == KWATT_CAP_WAITING && !err && !surveys_due && power_uw <= (s64)watcher->threshold_uw)
		return 0;
	/* An unsteady load is seen on every tick, or the ones between would be guesses. */
	return governor.steady ? KWATT_WATCH_PERIOD_NS : TICK_NSEC;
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

	ladder = kwatt_ladder_create();
	if (!ladder)
		return -ENOMEM;
	err = kwatt_idle_start();
	if (err) {
		kwatt_ladder_free(ladder);
		ladder = NULL;
		return kwatt_refuse(why, err, "cannot make the idle threads: %pe", ERR_PTR(err));
	}
	governor = (struct kwatt_governor){ .ladder = ladder, .decision.rung = ladder->nr_rungs - 1 };
	fallback = (struct kwatt_decision){ 0, KWATT_MAX_IDLE_PPM };
	guard_ppm = UNCALIBRATED_GUARD_PPM;
	applied = governor.decision;
	stepped_ns = ktime_get_ns();
	idled_ns = 0;
	return 0;
}

static void stop(void)
{
	kwatt_ladder_free(ladder);
	ladder = NULL;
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

	if (governor.window_ns != window_ns)
		kwatt_governor_forget(&governor);
	governor.window_ns = window_ns;
	/* So that the status is the new cap's by the time that we return. */
	survey(&watcher);
	show(status.state == KWATT_CAP_OFF ? KWATT_CAP_WAITING : status.state, stepped_ns, 0);
	err = kwatt_watch(&watcher);
	if (!err)
		return 0;
	stop();
	return kwatt_refuse(why, err, "cannot start the governor, so there is no cap: %pe", ERR_PTR(err));
}

static int change(const struct kwatt_cap_settings *settings, struct kwatt_reason *why)
{
	bool had_cap = ladder;
	enum kwatt_cap_state before = status.state;
	int err = settings->uw ? check(settings, why) : 0;

	if (!err && settings->uw && !had_cap)
		err = start(why);
	if (err)
		return err;
	if (had_cap && settings->uw == status.settings.uw && settings->guard_ppm == status.settings.guard_ppm &&
	    settings->window_ms == status.settings.window_ms)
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
