// SPDX-License-Identifier: GPL-2.0-or-later
/* What is kept for the next boot, or for another command to show. */

#include <signal.h>
#include <unistd.h>

#include "json.h"
#include "output.h"
#include "saved.h"

static bool make_directory(GError **error)
{
	return !g_mkdir_with_parents(SAVED_DIRECTORY, 0755) || fail_errno(error, SAVED_DIRECTORY);
}

/* Whether the user has saved one. */
bool saved_has_model(void)
{
	return !access(SAVED_MODEL, F_OK) || errno != ENOENT;
}

/* One that was forced onto this machine is saved as this machine's, and uncalibrated. */
bool saved_write_model(const struct model *model, GError **error)
{
	struct model own = *model;

	if (model->other_hardware) {
		own.hardware = nullptr;
		own.seen_error_pct = NAN;
		own.unseen_error_pct = NAN;
	}
	return make_directory(error) && model_write(&own, SAVED_MODEL, error);
}

bool saved_write_cap(const struct cap_request *cap, GError **error)
{
	g_autofree char *text = json_to_text(json_pack("{s:f s:o* s:f s:b}", "watts", cap->watts,
						       "guard_pct", isnan(cap->guard_pct) ? nullptr : json_real(cap->guard_pct),
						       "window_s", cap->window_s, "force", cap->force));

	if (!cap->watts)
		return !unlink(SAVED_CAP) || errno == ENOENT || fail_errno(error, SAVED_CAP);
	return make_directory(error) && output_replace(SAVED_CAP, text, error);
}

/* With none saved, the watts are 0. */
bool saved_read_cap(struct cap_request *cap, GError **error)
{
	json_error_t cause;
	bool ok;

	*cap = (struct cap_request){ .guard_pct = NAN, .window_s = 1 };
	if (access(SAVED_CAP, F_OK) && errno == ENOENT)
		return true;
	json_t *json = json_load_file(SAVED_CAP, JSON_REJECT_DUPLICATES, &cause);
	ok = json && !json_unpack_ex(json, &cause, JSON_STRICT, "{s:F s?F s?F s?b}", "watts", &cap->watts, "guard_pct",
				     &cap->guard_pct, "window_s", &cap->window_s, "force", &cap->force);
	json_decref(json);
	if (!ok)
		return fail(error, SAVED_CAP ":%d: %s", MAX(cause.line, 1), cause.text);
	return (cap->watts > 0 && cap->watts <= KWATT_MAX_UW / 1e6 && !(cap->guard_pct < 0 || cap->guard_pct > 100) &&
		cap->window_s > 0 && cap->window_s < G_MAXINT16) || fail(error, SAVED_CAP ": a number is out of range");
}

bool saved_write_check(guint32 model_hash, const struct check *check, GError **error)
{
	g_autofree char *text = json_to_text(json_pack("{s:I s:o s:o s:o s:b}", "model_hash", (json_int_t)model_hash,
						       "error_pct", json_figure(check->error_pct), "bias_pct", json_figure(check->bias_pct),
						       "time_s", json_number(rint(check->time_s)), "passed", check->passed));

	return make_directory(error) && output_replace(SAVED_CHECK, text, error);
}

/* The last one, if it was of this model. */
struct check saved_read_check(guint32 model_hash)
{
	json_auto_t *json = json_load_file(SAVED_CHECK, 0, nullptr);
	struct check check;
	json_int_t hash;

	if (json_unpack(json, "{s:I s:F s:F s:F s:b}", "model_hash", &hash, "error_pct", &check.error_pct, "bias_pct", &check.bias_pct,
			"time_s", &check.time_s, "passed", &check.passed) || hash != model_hash)
		return (struct check){ NAN, NAN, NAN, false };
	return check;
}

/* Counts are a side channel, so only root may read what is learned. It is on the disk before it replaces the old file. */
bool saved_write_private(const char *path, const char *text, GError **error)
{
	return make_directory(error) && g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600, error);
}

const struct learning no_learning = { .error_pct = NAN, .meter_seen_s = NAN };

void saved_write_learning(const struct learning *l)
{
	g_autofree char *state = g_utf8_make_valid(l->state, -1), *meter = g_utf8_make_valid(l->meter, -1);
	g_autofree char *text = json_to_text(json_pack("{s:i s:s s:s s:o s:o s:i}", "pid", getpid(), "state", state, "meter", meter,
						       "error_pct", json_figure(rint(100 * l->error_pct) / 100),
						       "meter_seen_s", json_figure(rint(l->meter_seen_s)), "windows", l->windows));

	g_file_set_contents_full(RUN_LEARNING, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0644, nullptr);
}

/* A learner that was killed has left its file behind. */
struct learning saved_read_learning(void)
{
	json_auto_t *json = json_load_file(RUN_LEARNING, 0, nullptr);
	struct learning l = no_learning;
	const char *state, *meter;
	int pid;

	if (json_unpack(json, "{s:i s:s s:s s:i}", "pid", &pid, "state", &state, "meter", &meter, "windows", &l.windows) ||
	    (kill(pid, 0) && errno == ESRCH))
		return no_learning;
	g_strlcpy(l.state, state, sizeof(l.state));
	g_strlcpy(l.meter, meter, sizeof(l.meter));
	json_unpack(json, "{s:F}", "error_pct", &l.error_pct);
	json_unpack(json, "{s:F}", "meter_seen_s", &l.meter_seen_s);
	return l;
}
