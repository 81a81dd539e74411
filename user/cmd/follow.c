// SPDX-License-Identifier: GPL-2.0-or-later
/* Pairing each of the kernel's windows with a meter's mean over the same time, plus its lag. */

#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/cmd.h"
#include "cmd/follow.h"

/* Any meter must notice this change in utilisation. */
constexpr int NOTICEABLE_PCT = 40;

GPtrArray *follow_new_kept(void)
{
	return g_ptr_array_new_with_free_func(window_free);
}

static void read_meter(const struct follower *f, struct window *window)
{
	double end_s = window->end_s + f->lag_s;

	window->meter_watts = f->meter ? series_mean(f->meter->series, end_s - window->seconds, end_s) : NAN;
}

static bool take(struct follower *f, struct window *window, GError **error)
{
	bool ok = !f->take || f->take(window, f->data, error);
	if (f->kept) {
		g_ptr_array_add(f->kept, window);
		return ok;
	}
	if (f->meter)
		series_forget(f->meter->series, window->end_s - window->seconds);
	window_free(window);
	return ok;
}

static bool is_span_reading(const struct follower *f, double watts)
{
	return fabs(watts / f->span->meter_watts - 1) < 1e-6;
}

/* A reading that goes on for over a window before or after its span is partly of a load that was not recorded. */
static bool end_span(struct follower *f, GError **error)
{
	if (!f->span)
		return true;
	double end_s = f->span->end_s + f->lag_s, start_s = end_s - f->span->seconds;
	double beyond_s = f->stream->window_ms / 1e3 / SERIES_LEAST_KNOWN;

	if (is_span_reading(f, series_mean(f->meter->series, start_s - beyond_s, start_s)) ||
	    is_span_reading(f, series_mean(f->meter->series, end_s, end_s + beyond_s)))
		g_clear_pointer(&f->span, window_free);
	return !f->span || take(f, g_steal_pointer(&f->span), error);
}

/* A slow meter's reading is true only of all its windows together. Given to each, it would flatten the model. */
static bool take_first(struct follower *f, GError **error)
{
	struct window *window = g_queue_pop_head(&f->waiting);

	read_meter(f, window);
	if (!f->meter || !f->meter->period_s)
		return take(f, window, error);
	if (f->span && is_span_reading(f, window->meter_watts)) {
		window_append(f->span, window);
		return true;
	}
	bool ok = end_span(f, error);
	if (isnan(window->meter_watts))
		window_free(window);
	else
		f->span = window;
	return ok;
}

/* Windows wait for the meter to cover them, and while it may be stuck. */
static bool take_covered(struct follower *f, GError **error)
{
	const struct window *window;

	while ((window = g_queue_peek_head(&f->waiting))) {
		if (f->meter && (window->end_s + f->lag_s > series_end_s(f->meter->series) ||
				 (f->doubt_s && window->end_s >= f->doubt_s)))
			break;
		if (!take_first(f, error))
			return false;
	}
	return true;
}

/* It has moved at last, long after it should have. */
static void treat_as_slow(struct follower *f, double period_s)
{
	cmd_note("%s updates seldom, so from now on each of its readings is one window", f->meter->name);
	meter_make_slow(f->meter, period_s);
	f->found_slow = true;
	for (guint i = 0; f->kept && i < f->kept->len; i++)
		((struct window *)f->kept->pdata[i])->meter_watts = NAN;
}

static bool check_meter_moves(struct follower *f, const struct window *window, GError **error)
{
	double util_pct = window_util_pct(window);

	if (!f->meter || f->meter->is_manual)
		return true;
	if (f->changed_s != f->meter->changed_s) {
		if (f->doubt_s && !f->meter->period_s && window->end_s > f->doubt_s + f->lag_s + METER_MOST_LAG_S + 2)
			treat_as_slow(f, window->end_s - f->doubt_s);
		f->changed_s = f->meter->changed_s;
		f->util_pct[0] = util_pct;
		f->util_pct[1] = util_pct;
		f->doubt_s = 0;
	}
	f->util_pct[0] = fmin(f->util_pct[0], util_pct);
	f->util_pct[1] = fmax(f->util_pct[1], util_pct);
	if (!f->doubt_s && f->util_pct[1] - f->util_pct[0] >= NOTICEABLE_PCT)
		f->doubt_s = window->end_s;
	return !f->doubt_s || window->end_s < f->doubt_s + METER_SLOWEST_S ||
	       fail(error, "%s: the meter is stuck: it has shown %g W for %.0f s, with the CPUs from %.0f%% to %.0f%% busy",
		    f->meter->name, f->meter->last_watts, window->end_s - f->changed_s, f->util_pct[0], f->util_pct[1]);
}

/* Returns once a window has ended, or a signal has come. */
bool follow_one_window(struct follower *f, GError **error)
{
	struct window *window = nullptr;

	while (!window && !cmd_interrupted) {
		if (!stream_wait(f->stream, f->meter ? f->meter->poll_ms : KWATT_MAX_WINDOW_MS, &window, error))
			return false;
		if (window) {
			window->workload = f->workload;
			window->run = f->run;
			f->followed_s += window->seconds;
			g_queue_push_tail(&f->waiting, window);
		}
		f->meter_failed = (f->meter && (window || !f->meter->is_manual) && !meter_poll(f->meter, error)) ||
				  (window && !check_meter_moves(f, window, error));
		if (f->meter_failed || !take_covered(f, error))
			return false;
	}
	return true;
}

/* The caller has been away. The meter's next reading would be a mean over several windows, so those get none. */
bool follow_skip(struct follower *f, GError **error)
{
	series_add(f->meter->series, monotonic_s(), NAN);
	f->meter_failed = !meter_poll(f->meter, error);
	return !f->meter_failed;
}

/* Gives the meter a while to catch up. The windows that it does not cover are taken without it. */
bool follow_finish(struct follower *f, GError **error)
{
	const struct window *last = g_queue_peek_tail(&f->waiting);
	double until_s = last && f->meter && !f->meter->is_manual ? last->end_s + f->lag_s : -INFINITY;

	while (!cmd_interrupted && monotonic_s() < until_s + 2 && series_end_s(f->meter->series) < until_s) {
		g_usleep(f->meter->poll_ms * 1000);
		if (!meter_poll(f->meter, error))
			return false;
	}
	while (f->waiting.length) {
		if (!take_first(f, error))
			return false;
	}
	return end_span(f, error);
}

/* Runs until the time is up, @command ends or a signal comes. Either may be nothing. */
bool follow_command(struct follower *f, char **command, double duration_s, bool owns_stdout, GError **error)
{
	GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
			    (f->meter && f->meter->reads_stdin ? 0 : G_SPAWN_CHILD_INHERITS_STDIN);
	bool ok = true, ended = false;
	int status = 0;
	GPid child = 0;

	cmd_catch_signals();
	/* The command's output must not land in a trace or a report. */
	if (command[0] && !g_spawn_async_with_fds(nullptr, command, nullptr, flags, nullptr, nullptr, &child, -1,
						  owns_stdout ? STDERR_FILENO : -1, -1, error))
		return false;
	while (ok && !ended && !cmd_interrupted && !(duration_s && f->followed_s >= duration_s)) {
		if (f->meter)
			f->meter->awaits_number = f->meter->is_manual;
		ok = follow_one_window(f, error);
		ended = child && waitpid(child, &status, WNOHANG) == child;
	}
	if (child && !ended) {
		kill(child, SIGTERM);
		waitpid(child, nullptr, 0);
	}
	if (!ok || !follow_finish(f, error))
		return false;
	return cmd_interrupted || g_spawn_check_wait_status(status, error) || fail_in(error, "%s: ", command[0]);
}

/* Sets the lag, and reads the kept windows' watts anew. Fails if the load has not varied enough to tell. */
bool follow_find_lag(struct follower *f)
{
	g_autoptr(GArray) activities = g_array_new(false, false, sizeof(struct activity));
	double least_pct = INFINITY, most_pct = 0, lag_s;

	for (guint i = 0; i < f->kept->len; i++) {
		const struct window *window = f->kept->pdata[i];
		struct activity activity = {
			window->end_s - window->seconds, window->end_s, window_util_pct(window) * (window_khz(window) ?: 1)
		};

		least_pct = fmin(least_pct, window_util_pct(window));
		most_pct = fmax(most_pct, window_util_pct(window));
		g_array_append_val(activities, activity);
	}
	if (f->meter->is_manual || f->meter->period_s || most_pct - least_pct < SERIES_VARIED_PCT)
		return false;
	lag_s = series_find_offset_s(f->meter->series, activities, 0, 0, fmin(METER_MOST_LAG_S, f->followed_s / 3));
	if (isnan(lag_s))
		return false;
	f->lag_s = lag_s;
	for (guint i = 0; i < f->kept->len; i++)
		read_meter(f, f->kept->pdata[i]);
	return true;
}

/* Drops the windows so far, and what they said of the meter. */
void follow_forget(struct follower *f)
{
	g_queue_clear_full(&f->waiting, window_free);
	g_clear_pointer(&f->span, window_free);
	g_clear_pointer(&f->kept, g_ptr_array_unref);
	f->changed_s = 0;
	f->doubt_s = 0;
}

void follow_clear(struct follower *f)
{
	follow_forget(f);
	g_clear_pointer(&f->stream, stream_close);
	g_clear_pointer(&f->meter, meter_free);
	g_clear_pointer(&f->spare_meters, g_ptr_array_unref);
}
