// SPDX-License-Identifier: GPL-2.0-or-later
/* What the commands that read a meter share. */

#include <math.h>
#include <sched.h>
#include <sys/resource.h>

#include "cmd/metering.h"

constexpr int MOST_GIVEN_LAG_S = 60;

char *metering_choice;
double metering_lag_s = NAN;

static char *scope, *field;

const GOptionEntry metering_entries[] = {
	{ "meter", 0, 0, G_OPTION_ARG_FILENAME, &metering_choice, "An hwmon chip or file, rapl, psys, battery, ipmi, cmd:COMMAND, a pipe, or manual (default: the best that is found)", "METER" },
	{ "meter-field", 0, 0, G_OPTION_ARG_STRING, &field, "The watts in its lines: a column's number or name, or a JSON key such as a.0.b. Several, with commas, are summed", "FIELD" },
	{ "scope", 0, 0, G_OPTION_ARG_STRING, &scope, "What the meter covers (default: by its kind)", "wall|package" },
	{ "lag", 0, 0, G_OPTION_ARG_DOUBLE, &metering_lag_s, "How late the meter is (default: measured)", "SECONDS" },
	{}
};

/* A load must not keep us from the meter. Children do not inherit this, and without privilege it does nothing. */
static void stay_punctual(void)
{
	if (sched_getscheduler(0) == SCHED_OTHER && !getpriority(PRIO_PROCESS, 0) &&
	    !sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &(struct sched_param){}))
		setpriority(PRIO_PROCESS, 0, -10);
}

/* Goes on to the next meter that gives a reading. If there is none, it fails with the last one's fault, which may be set already. */
bool metering_next(struct follower *f, GError **error)
{
	g_clear_pointer(&f->meter, meter_free);
	while (!f->meter && f->spare_meters->len) {
		if (*error)
			cmd_note("%s; trying the next", (*error)->message);
		g_clear_error(error);
		f->meter = meter_start_next(f->spare_meters, error);
	}
	if (f->meter && scope)
		f->meter->scope = g_ascii_strcasecmp(scope, "wall") ? "package" : "wall";
	if (f->meter && !strcmp(f->meter->scope, METER_UNKNOWN))
		cmd_note("it is not known what %s covers: --scope can say", f->meter->name);
	return f->meter;
}

bool metering_check(GError **error)
{
	if (scope && g_ascii_strcasecmp(scope, "wall") && g_ascii_strcasecmp(scope, "package"))
		return fail(error, "--scope is wall (the whole machine) or package (the CPUs)");
	return !(metering_lag_s < 0 || metering_lag_s > MOST_GIVEN_LAG_S) || fail(error, "--lag must be from 0 to %d seconds", MOST_GIVEN_LAG_S);
}

/* Sets the follower's spare meters and lag. It prefers those of @wanted_scope, unless that is NULL. */
bool metering_list(struct follower *f, const char *wanted_scope, GError **error)
{
	f->lag_s = fmax(metering_lag_s, 0);
	f->spare_meters = meter_candidates(metering_choice, field, wanted_scope, error);
	return f->spare_meters;
}

/* The same, and starts the first. */
bool metering_start(struct follower *f, const char *wanted_scope, GError **error)
{
	stay_punctual();
	return metering_check(error) && metering_list(f, wanted_scope, error) && metering_next(f, error);
}

/* Says whether the kept windows' watts have changed. */
bool metering_remove_lag(struct follower *f)
{
	if (!f->meter || !isnan(metering_lag_s) || !follow_find_lag(f) || !f->lag_s)
		return f->found_slow;
	cmd_note("the meter lags by %.2f s, which is removed", f->lag_s);
	return true;
}

void metering_report(const struct meter *meter)
{
	if (meter->dropped && !meter->is_manual)
		cmd_note("dropped %zu of the meter's samples, which made no sense", meter->dropped);
	if (meter_is_coarse(meter))
		cmd_note("the meter is too coarse: it moves in steps of %g W, and went only from %g W to %g W",
			 meter->step_uw / 1e6, meter->range_watts[0], meter->range_watts[1]);
}
