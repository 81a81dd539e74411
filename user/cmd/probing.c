// SPDX-License-Identifier: GPL-2.0-or-later
/* Before a calibration: whether a meter follows this machine's load, and how late or how slowly. */

#include <math.h>

#include "cmd/metering.h"
#include "cmd/stepping.h"

/* A meter has moved once it is this much further on, and follows the load once it has gone this far in all. */
constexpr double MOVED = 0.025;
constexpr double FOLLOWED = 0.08;
constexpr int SETTLED_S = 3;
/* A meter that has changed this often is not waiting for its next update. */
constexpr int LIVELY_CHANGES = 8;
/* A fast meter has crossed within this time, and one window more. */
constexpr double SHARP_S = 2;

/* Idle and busy in turn, for PULSES_S. The lengths differ, so that the pattern fits the meter at only one lag. */
static const double pulses_s[] = { 2, 3, 1, 2, 4, 1, 2, 4, 3 };

/* How a meter answered a step in the load. Times are from that step. */
struct edge {
	bool followed;
	guint changes;
	double first_s, last_s;	/* of its moves */
};

/* A short mean evens out a fast meter's noise. */
static double shown_watts(const struct meter *meter)
{
	double end_s = series_end_s(meter->series);
	double mean = meter->period_s || meter->usual_gap_s > 0.5 ? NAN : series_mean(meter->series, end_s - 0.5, end_s);

	return isnan(mean) ? meter->last_watts : mean;
}

static bool watch_edge(struct calibration *c, bool busy, struct edge *edge, GError **error)
{
	const struct meter *meter = c->f.meter;
	const struct step step = sweep_probe(c->sweep, busy);
	double start_s = monotonic_s(), start_watts = shown_watts(meter), watts = start_watts, changed_s = meter->changed_s, s = 0;

	*edge = (struct edge){};
	if (!step_start(c, &step, error))
		return false;
	while (edge->followed ? s < edge->last_s + fmax(SETTLED_S, (edge->last_s - edge->first_s) / 3) :
	       s < (edge->changes < LIVELY_CHANGES ? METER_SLOWEST_S - 10 : METER_PATIENCE_S + meter->average_s)) {
		if (!step_hold(c, &step, 0, error))
			return false;
		s = monotonic_s() - start_s;
		edge->changes += meter->changed_s != changed_s;
		changed_s = meter->changed_s;
		if (!((busy ? 1 : -1) * (shown_watts(meter) - watts) > MOVED * fmax(watts, start_watts)))
			continue;
		watts = shown_watts(meter);
		edge->first_s = edge->first_s ?: s;
		edge->last_s = s;
		edge->followed = fabs(watts / start_watts - 1) > FOLLOWED;
	}
	return true;
}

static bool find_lag(struct calibration *c, bool *found, GError **error)
{
	cmd_note("finding the meter's lag, for %d s", PULSES_S);
	c->f.kept = follow_new_kept();
	for (size_t i = 0; i < G_N_ELEMENTS(pulses_s); i++) {
		struct step step = sweep_probe(c->sweep, i % 2);

		if (!step_start(c, &step, error) || !step_hold(c, &step, pulses_s[i], error))
			return false;
	}
	if (!follow_finish(&c->f, error))
		return false;
	*found = follow_find_lag(&c->f);
	if (*found)
		cmd_note("the meter lags by %.2f s", c->f.lag_s);
	return true;
}

/* A slow meter may begin by showing an earlier load, so it is judged by the step down, which follows one of its updates. */
static bool probe(struct calibration *c, GError **error)
{
	const struct step idle = sweep_probe(c->sweep, false);
	struct meter *meter = c->f.meter;
	struct edge up, down = {};
	bool found = false;

	cmd_note("trying whether %s follows the load", meter->name);
	if (!step_start(c, &idle, error) || !step_hold(c, &idle, 2, error) || !watch_edge(c, true, &up, error) ||
	    (up.changes && !watch_edge(c, false, &down, error)))
		return false;
	if (!up.changes)
		return fail(error, "%s: the meter is stuck at %g W, whatever the load", meter->name, meter->last_watts);
	if (!down.followed && !c->command)
		return fail(error, "%s: the meter does not follow this machine's load: stop other work, check that it measures this machine, or give its --lag",
			    meter->name);

	bool sharp = down.first_s <= METER_MOST_LAG_S + 2 && down.last_s - down.first_s <= SHARP_S + c->f.stream->window_ms / 1e3;
	if (!meter->period_s && (sharp || !down.followed) && !find_lag(c, &found, error))
		return false;
	if (!found && down.followed)
		meter_make_slow(meter, down.last_s + 1);
	else if (!found)
		cmd_note("the load is too even to show a lag, so it is taken as 0 s");
	return true;
}

/* Leaves the follower with the best meter that follows the load, and with its lag. */
bool probe_meters(struct calibration *c, GError **error)
{
	for (;;) {
		bool ok = probe(c, error);

		follow_forget(&c->f);
		if (ok || cmd_interrupted || !g_str_has_prefix((*error)->message, c->f.meter->name) || !metering_next(&c->f, error))
			return ok;
	}
}
