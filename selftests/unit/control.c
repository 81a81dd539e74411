// SPDX-License-Identifier: GPL-2.0-or-later
/* The cap's control law, against a simulated machine whose predictions may be wrong. */

#include "cap/control.c"
#include "tap.h"

constexpr int PERIOD_MS = 8;
constexpr int RUN_MS = 6000;
constexpr double IDLE_WATTS = 3;
static const double busy_watts[] = { 6, 10, 14, 19 };	/* above idle, at each step */

struct machine {
	double budget_watts;
	double prediction_error;	/* as a share of the power above idle */
	double unstoppable;		/* the share of the load that runs on through idle time */
	int busy_ms, period_ms;		/* of bursts, if the period is not 0 */
	int end_ms;			/* of the load, if it is not 0 */
};

struct outcome {
	double mean_watts, most_watts;	/* the second over any one second; both after the first two */
	u32 first_step, lowest_step, highest_step;
	int lifted_ms;
	struct kwatt_control control;
};

static const struct machine *machine;
static double load;

static s64 predict(u32 step)
{
	return 1e6 * (IDLE_WATTS + (step == KWATT_NO_LOAD ? 0 : load * busy_watts[step] * (1 + machine->prediction_error)));
}

static struct outcome run(struct machine m)
{
	struct outcome o = { .lowest_step = G_MAXUINT32 };
	struct kwatt_control *c = &o.control;
	static double joules[RUN_MS + 1];

	machine = &m;
	*c = (struct kwatt_control){
		.predict_uw = predict, .nr_steps = G_N_ELEMENTS(busy_watts), .budget_uw = m.budget_watts * 1e6,
		.window_ns = 1000 * MS, .dwell_ns = 24 * MS, .decision.step = G_N_ELEMENTS(busy_watts) - 1,
	};
	kwatt_control_forget(c);
	for (int ms = 0; ms < RUN_MS; ms++) {
		double idle = c->decision.idle_ppm / 1e6;

		load = !(m.end_ms && ms >= m.end_ms) && !(m.period_ms && ms % m.period_ms >= m.busy_ms);
		joules[ms + 1] = joules[ms] +
				 (IDLE_WATTS + load * busy_watts[c->decision.step] * (1 - idle * (1 - m.unstoppable))) / 1e3;
		if (ms % PERIOD_MS == 0)
			kwatt_control_update(c, (struct kwatt_observation){ (1000 + ms) * MS, joules[ms + 1] * 1e6,
									     idle * PERIOD_MS * MS });
		o.first_step = ms ? o.first_step : c->decision.step;
		o.lifted_ms = c->decision.step + 1 < c->nr_steps ? ms + 1 - m.end_ms : o.lifted_ms;
		if (ms < 2000)
			continue;
		o.most_watts = fmax(o.most_watts, joules[ms + 1] - joules[ms - 999]);
		o.lowest_step = MIN(o.lowest_step, c->decision.step);
		o.highest_step = MAX(o.highest_step, c->decision.step);
	}
	o.mean_watts = (joules[RUN_MS] - joules[2000]) / (RUN_MS - 2000) * 1e3;
	return o;
}

static void it_goes_straight_to_the_step_that_fits(void)
{
	expect_near(run((struct machine){ .budget_watts = 15 }).first_step, 1, 0);
	expect_near(run((struct machine){ .budget_watts = 23 }).first_step, 3, 0);
}

static void a_steady_load_spends_any_budget_on_neighbouring_steps(void)
{
	for (double watts = 4.5; watts < 22; watts += 0.25) {
		struct outcome o = run((struct machine){ .budget_watts = watts });

		expect_near(o.mean_watts, watts, 0.01 * watts);
		expect(o.most_watts <= 1.01 * watts, "%g W in one second, for %g", o.most_watts, watts);
		expect(o.highest_step - o.lowest_step <= 1, "steps %u to %u", o.lowest_step, o.highest_step);
	}
}

static void the_metered_energy_corrects_wrong_predictions(void)
{
	for (double watts = 6; watts < 20; watts++) {
		struct outcome low = run((struct machine){ .budget_watts = watts, .prediction_error = -0.15 });
		struct outcome high = run((struct machine){ .budget_watts = watts, .prediction_error = 0.15 });

		expect(low.mean_watts <= 1.02 * watts, "%g W for %g", low.mean_watts, watts);
		expect(high.mean_watts >= 0.97 * watts, "%g W for %g", high.mean_watts, watts);
	}
}

static void load_that_idle_time_cannot_stop_is_made_up_for(void)
{
	expect_near(run((struct machine){ .budget_watts = 6, .unstoppable = 0.25 }).mean_watts, 6, 0.03);
}

static void bursts_use_what_their_pauses_save(void)
{
	expect_near(run((struct machine){ .budget_watts = 9, .busy_ms = 25, .period_ms = 50 }).mean_watts, 9, 0.2);
}

/* The narrowest guard band is 2.5%, and the model's error needs some of it. */
static void bursts_leave_some_of_the_guard_band(void)
{
	for (int period_ms = 30; period_ms <= 110; period_ms += 20) {
		for (double watts = 7; watts < 12.3; watts += 0.1) {
			struct outcome o = run((struct machine){ .budget_watts = watts, .busy_ms = period_ms / 2, .period_ms = period_ms });

			expect(o.most_watts <= 1.02 * watts, "%g W in one second, for %g", o.most_watts, watts);
			expect_near(o.mean_watts, watts, 0.02 * watts);
		}
	}
}

static void the_limit_lifts_when_the_load_ends(void)
{
	struct outcome o = run((struct machine){ .budget_watts = 10, .end_ms = 3000 });

	expect(o.lifted_ms > 0 && o.lifted_ms <= 80, "it lifted after %d ms", o.lifted_ms);
	expect(kwatt_control_rests(&o.control), "it does not rest");
}

static void a_budget_out_of_reach_leaves_time_to_run_and_shows_as_over(void)
{
	struct outcome o = run((struct machine){ .budget_watts = 3.5 });

	expect_near(o.control.decision.idle_ppm, KWATT_MAX_IDLE_PPM, 0);
	expect_near(kwatt_control_mean_uw(&o.control) / 1e6, o.mean_watts, 0.02);
}

int main(void)
{
	run_test(it_goes_straight_to_the_step_that_fits);
	run_test(a_steady_load_spends_any_budget_on_neighbouring_steps);
	run_test(the_metered_energy_corrects_wrong_predictions);
	run_test(load_that_idle_time_cannot_stop_is_made_up_for);
	run_test(bursts_use_what_their_pauses_save);
	run_test(bursts_leave_some_of_the_guard_band);
	run_test(the_limit_lifts_when_the_load_ends);
	run_test(a_budget_out_of_reach_leaves_time_to_run_and_shows_as_over);
	return tap_finish();
}
