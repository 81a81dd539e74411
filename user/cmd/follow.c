// SPDX-License-Identifier: GPL-2.0-or-later
/* Pairing each of the kernel's windows with a meter's mean over the same time. */

#include <math.h>
#include <sys/wait.h>

#include "cmd/cmd.h"
#include "cmd/follow.h"

/* If we saw the window's ends this much off, as a share of its length, the two do not match. */
#define MOST_SKEW 0.2

static bool take_window(struct follower *f, GError **error)
{
	const struct window *window = &f->stream->window;
	double watts = NAN, metered_s;

	if (f->meter && !meter_take_mean(f->meter, &watts, &metered_s, error))
		return false;
	if (f->meter && fabs(metered_s / window->seconds - 1) > MOST_SKEW)
		watts = NAN;
	return f->take(window, watts, f->data, error);
}

/* Runs until the time is up, the child ends or a signal comes. */
bool follow_windows(struct follower *f, GError **error)
{
	bool polls = f->meter && !f->meter->counts_energy;
	double followed_s = 0, unused;

	cmd_catch_signals();
	if (f->meter && !meter_take_mean(f->meter, &unused, &unused, error))
		return false;
	while (!cmd_interrupted) {
		if (!stream_wait(f->stream, polls ? METER_POLL_MS : KWATT_MAX_WINDOW_MS, error))
			return false;
		if (!f->stream->arrived) {
			if (polls && !meter_poll(f->meter, error))
				return false;
			continue;
		}
		if (!take_window(f, error))
			return false;
		followed_s += f->stream->window.seconds;
		if (f->duration_s && followed_s >= f->duration_s)
			break;
		if (f->child && waitpid(f->child, &f->child_status, WNOHANG) == f->child) {
			f->child = 0;
			break;
		}
	}
	return true;
}
