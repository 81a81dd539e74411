// SPDX-License-Identifier: GPL-2.0-or-later
/* Putting one step of a calibration into effect, and holding it while its windows come. */

#include <math.h>

#include "cmd/cmd.h"
#include "cmd/stepping.h"

/* A display needs this long to settle. */
constexpr int MANUAL_SETTLE_S = 3;

static bool pin(struct calibration *c, const struct step *step, GError **error)
{
	for (guint t = 0; t < c->sweep->nr_types; t++) {
		const GArray *cpus = c->sweep->types[t].cpus;

		for (guint i = 0; c->sweep->types[t].khz->len && i < cpus->len; i++) {
			if (!control_pin(c->link, g_array_index(cpus, guint32, i), step->khz[t], error))
				return false;
		}
	}
	return true;
}

/* The user's command runs on through the steps, and starts again when it has ended well. */
static bool keep_command_running(struct calibration *c, GError **error)
{
	if (c->load && group_is_running(c->load))
		return true;
	if (c->load && !g_spawn_check_wait_status(c->load->status, error))
		return fail_in(error, "%s: ", c->command[0]);
	c->load = c->load ?: group_new(nullptr, error);
	return c->load && group_spawn(c->load, c->command, nullptr, error);
}

bool step_start(struct calibration *c, const struct step *step, GError **error)
{
	bool idle = step->load.kind == LOAD_IDLE;

	if (c->load && (idle || !c->command)) {
		g_clear_pointer(&c->last_load, group_end);
		c->last_load = g_steal_pointer(&c->load);
		group_ask_to_end(c->last_load);
	}
	if (!pin(c, step, error))
		return false;
	if (idle || c->command)
		return idle || keep_command_running(c, error);
	c->load = load_start(&step->load, c->temporary_directory, error);
	return c->load;
}

/* Steps end with a window. A load that fails still leaves true rows, only fewer kinds of them. */
bool step_hold(struct calibration *c, const struct step *step, double seconds, GError **error)
{
	double until_s = monotonic_s() + seconds - c->f.stream->window_ms / 2e3;

	do {
		if (!follow_one_window(&c->f, error) || (c->load && c->command && !keep_command_running(c, error)))
			return false;
		if (c->last_load && !group_is_running(c->last_load))
			g_clear_pointer(&c->last_load, group_end);
		if (cmd_interrupted)
			return fail(error, "interrupted");
	} while (monotonic_s() < until_s);
	if (c->load && !c->command && !group_is_running(c->load) && !c->failed[step->load.kind]) {
		c->failed[step->load.kind] = true;
		cmd_note(LOAD_PROGRAM " could not run the %s load", load_name(&step->load));
	}
	return true;
}

static bool hold_for_number(struct calibration *c, const struct step *step, GError **error)
{
	struct meter *meter = c->f.meter;
	size_t slips = SIZE_MAX;

	if (!step_hold(c, step, MANUAL_SETTLE_S, error))
		return false;
	series_add(meter->series, monotonic_s(), NAN);
	if (!step_hold(c, step, (STEP_WINDOWS - 1) * c->f.stream->window_ms / 1e3, error))
		return false;
	for (meter->awaits_number = true; meter->awaits_number;) {
		if (slips != meter->dropped)
			cmd_note("%s", slips == SIZE_MAX ? "watts on the display?" : "that is no number of watts; again?");
		slips = meter->dropped;
		if (!step_hold(c, step, 0, error))
			return false;
	}
	return true;
}

/* For a person or a slow meter, whose one reading stands for the whole step. */
bool step_hold_for_reading(struct calibration *c, const struct step *step, GError **error)
{
	if (c->f.meter->is_manual)
		return hold_for_number(c, step, error);
	for (c->f.meter->awaits_number = true; c->f.meter->awaits_number;) {
		if (!step_hold(c, step, 0, error))
			return false;
	}
	return true;
}
