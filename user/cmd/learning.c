// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The learner as a service: finding a meter, recording beside it, and loading and saving what is learned.
 *
 * It works in sessions. One lasts while the meter answers and the running model stays. The kernel ends it
 * as soon as anyone else loads a model or records, and the next begins from whatever is then running.
 */

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cmd/counting.h"
#include "cmd/guessing.h"
#include "cmd/learning.h"
#include "cmd/loading.h"
#include "cmd/metering.h"
#include "cmd/training.h"
#include "kernel/events.h"
#include "kernel/hardware.h"
#include "learn/learner.h"
#include "output.h"
#include "saved.h"
#include "trace/copy.h"

constexpr int RETRY_S = 5;
constexpr int METER_SEARCH_S = 30;
constexpr int BATCH_S = 30;
constexpr int POLL_MS = 1000;
/* Boards keep /var on a memory card, so once the store has grown it is saved only this often. */
constexpr int MOST_UNSAVED_S = 3600;
constexpr int LIVE_ERROR_S = 120;

struct service {
	bool replaces_saved;
	bool only_watches;
	struct learner learner;
	struct follower f;
	struct trace_writer writer;
	GPtrArray *batch;	/* of windows */
	double batch_s;
	bool swapped;
	double unsaved_s;
	double weight_s;	/* of the live error */
	guint judged;		/* tells the model that the live error is of */
	struct learning shown;
};

/* Says it once, and keeps it for kwatt status. */
static void set_state(struct service *s, const char *state)
{
	if (state && strncmp(state, s->shown.state, sizeof(s->shown.state) - 1)) {
		g_strlcpy(s->shown.state, state, sizeof(s->shown.state));
		cmd_note("%s", state);
	}
	s->shown.windows = s->learner.store ? s->learner.store->nr_windows : 0;
	saved_write_learning(&s->shown);
}

static void save_store(struct service *s)
{
	g_autofree char *text = s->unsaved_s && s->learner.store && s->learner.store->nr_windows ? trace_to_csv(s->learner.store) : nullptr;
	g_autoptr(GError) error = nullptr;

	s->unsaved_s = 0;
	if (text && !saved_write_private(SAVED_WINDOWS, text, &error))
		cmd_note("the latest windows are not saved: %s", error->message);
}

static bool store_has(const struct trace *store, enum label label, const char *name)
{
	return store->labels[label].names->len == 2 && !strcmp(store->labels[label].names->pdata[1], name);
}

/* Windows of other hardware, another meter's scope or other core types would teach something false. */
static void check_store(struct service *s)
{
	const struct trace *store = s->learner.store;

	if (store && store->nr_windows && !(store_has(store, LABEL_HARDWARE, s->writer.hardware) &&
					    store_has(store, LABEL_METER_SCOPE, s->f.meter->scope) && trace_nr_domains(store) == s->writer.domains->len)) {
		cmd_note("the stored windows are of other hardware, other core types or another meter, so learning starts afresh");
		g_clear_pointer(&s->learner.store, trace_free);
	}
}

/* Through the trace format, so that what is learned is just what a recording would hold. */
static struct trace *batch_as_trace(struct service *s, GError **error)
{
	FILE *file = fdopen(memfd_create("batch", MFD_CLOEXEC), "w");
	bool ok = file || fail_errno(error, "a file in memory");

	s->writer.file = file;
	s->writer.nr_windows = 0;
	for (guint i = 0; ok && i < s->batch->len; i++)
		ok = trace_writer_add(s->batch->pdata[i], &s->writer, error);
	g_autofree char *path = ok ? g_strdup_printf("/proc/self/fd/%d", fileno(file)) : nullptr;
	struct trace *trace = ok ? trace_read(&path, 1, nullptr, error) : nullptr;
	g_clear_pointer(&s->writer.file, fclose);
	return trace;
}

static void feed_batch(struct service *s)
{
	g_autoptr(GError) error = nullptr;
	g_autoptr(Trace) trace = s->batch->len && !s->only_watches ? batch_as_trace(s, &error) : nullptr;
	g_autofree guint32 *windows = g_new(guint32, s->batch->len);
	g_autofree struct prediction *estimates = g_new(struct prediction, s->batch->len);

	for (guint i = 0; i < s->batch->len; i++) {
		const struct window *window = s->batch->pdata[i];

		windows[i] = i;
		estimates[i] = (struct prediction){ window->watts, window->out_of_range };
	}
	if (trace && trace->nr_windows == s->batch->len)
		s->swapped |= learner_feed(&s->learner, trace, (struct window_set){ windows, s->batch->len }, estimates);
	s->unsaved_s += trace ? s->batch_s : 0;
	if (trace && s->unsaved_s > fmin(MOST_UNSAVED_S, s->learner.store ? s->learner.store->nr_windows / 2 : 0))
		save_store(s);
	g_ptr_array_set_size(s->batch, 0);
	s->batch_s = 0;
	set_state(s, nullptr);
}

static bool take_window(const struct window *window, void *service, GError **)
{
	struct service *s = service;
	double miss_pct = 100 * fabs(window->watts / window->meter_watts - 1);

	g_ptr_array_add(s->batch, window_copy(window, s->writer.events ? s->writer.events->len : 0));
	s->batch_s += window->seconds;
	if (isfinite(miss_pct)) {
		s->weight_s = fmin(s->weight_s + window->seconds, fmax(LIVE_ERROR_S, window->seconds));
		s->shown.error_pct = fmax(s->shown.error_pct, 0) + (miss_pct - fmax(s->shown.error_pct, 0)) * window->seconds / s->weight_s;
		s->shown.meter_seen_s = g_get_real_time() / 1e6;
	}
	/* A new model soon has a figure of its own. */
	if (s->weight_s == window->seconds)
		set_state(s, nullptr);
	return true;
}

/* The model is saved once the kernel has taken it. A full disk leaves the one before. */
static bool put_in_service(struct service *s, GError **error)
{
	struct model *model = s->learner.model;
	g_autoptr(GError) unsaved = nullptr;

	if (!s->replaces_saved && saved_has_model())
		return true;
	training_label_model(model, s->learner.store);
	model->window_ms = s->f.stream->window_ms;
	loading_copy_events(model, s->writer.events);
	if (!loading_upload(model, error))
		return fail_in(error, "the new model is not loaded: ");
	g_autofree char *text = model_to_json(model);
	if (!(saved_has_model() ? saved_write_model(model, &unsaved) : saved_write_private(SAVED_LEARNED, text, &unsaved)))
		cmd_note("the new model runs, but is not saved: %s", unsaved->message);
	return true;
}

/* The recording has the running model's domains, and a guess has one for all core types. */
static bool split_guess(const struct model *running, GError **error)
{
	g_autoptr(GArray) types = hardware_core_types(nullptr, nullptr);

	if (!g_str_has_prefix(running->origin, "guessed") || running->domains->len == types->len)
		return true;
	struct facts facts = facts_read("");
	struct curve curve = guess_curve(&facts);
	g_autoptr(Model) model = curve_model_here(&curve, types);
	return loading_upload(model, error);
}

/* A meter that nobody has chosen must be known to cover the machine or its CPUs, and the same as a calibrated model does. */
static bool find_meter(struct service *s, const struct model *running, GError **error)
{
	const char *scope = isnan(model_error_pct(running)) || !g_strcmp0(running->meter_scope, METER_UNKNOWN) ? nullptr : running->meter_scope;
	struct follower *f = &s->f;

	if (f->meter && (metering_choice || !scope || !strcmp(scope, f->meter->scope)))
		return true;
	if (!f->spare_meters || !f->spare_meters->len) {
		g_clear_pointer(&f->spare_meters, g_ptr_array_unref);
		if (!metering_list(f, scope, error))
			return fail_in(error, "waiting for a meter: ");
	}
	for (guint i = f->spare_meters->len; !metering_choice && i--;) {
		const struct meter *meter = f->spare_meters->pdata[i];

		if (scope ? strcmp(meter->scope, scope) : !strcmp(meter->scope, METER_UNKNOWN))
			g_ptr_array_remove_index(f->spare_meters, i);
	}
	if (!f->spare_meters->len)
		return fail(error, "waiting for a meter that is known to cover %s power", scope ?: "wall or package");
	if (!metering_next(f, error))
		return fail_in(error, "waiting for a meter: ");
	f->meter->poll_ms = POLL_MS;
	g_strlcpy(s->shown.meter, f->meter->name, sizeof(s->shown.meter));
	return true;
}

static bool start_session(struct service *s, GError **error)
{
	g_autoptr(Model) running = loading_read_back(error);
	guint judged = running ? g_str_hash(running->name) + g_str_hash(running->origin) : 0;

	if (judged != s->judged) {
		s->shown.error_pct = NAN;
		s->weight_s = 0;
	}
	s->judged = judged;
	if (!running)
		return fail_in(error, "waiting for a model to start from: ");
	s->only_watches = !s->replaces_saved && saved_has_model();
	if (!find_meter(s, running, error) || (!s->only_watches && !split_guess(running, error)))
		return false;
	s->writer = (struct trace_writer){ .path = "a batch", .meter_scope = s->f.meter->scope };
	s->f.stream = s->only_watches ? stream_open(nullptr, error) : counting_start_yielding(&s->writer, error);
	if (!s->f.stream)
		return fail_in(error, "giving way: ");
	/* Only now is it certain that no other model comes unnoticed. */
	g_clear_pointer(&s->learner.model, model_free);
	s->learner.model = loading_read_back(error);
	if (!s->only_watches)
		check_store(s);
	return s->learner.model;
}

static bool run_session(struct service *s, GError **error)
{
	g_autofree char *state = g_strdup_printf(s->only_watches ? "checking the saved model beside %s, for %s power" : "learning beside %s, for %s power",
						 s->f.meter->name, s->f.meter->scope);
	bool ok = true, was_watching = s->only_watches;

	set_state(s, state);
	ok = s->f.meter->period_s || follow_skip(&s->f, error);
	for (s->swapped = false; ok && !cmd_interrupted && !s->swapped && was_watching == s->only_watches;) {
		ok = follow_one_window(&s->f, error);
		if (!ok && s->f.meter_failed && s->batch->len)
			((struct window *)s->batch->pdata[s->batch->len - 1])->meter_watts = NAN;
		if (!ok || s->batch->len >= LEARNER_BATCH || s->batch_s >= BATCH_S) {
			double start_s = monotonic_s();

			feed_batch(s);
			ok = ok && (monotonic_s() - start_s < fmax(s->f.meter->period_s, POLL_MS / 2e3) || follow_skip(&s->f, error));
			s->only_watches = !s->replaces_saved && saved_has_model();
		}
	}
	/* A model that someone else has just loaded was not in the trial. */
	if (s->swapped && (ok || s->f.meter_failed))
		ok &= put_in_service(s, ok ? error : nullptr);
	return ok;
}

static void end_session(struct service *s)
{
	follow_forget(&s->f);
	g_clear_pointer(&s->f.stream, stream_close);
	if (s->f.meter_failed)
		g_clear_pointer(&s->f.meter, meter_free);
	s->f.meter_failed = false;
	trace_writer_clear(&s->writer);
	s->writer = (struct trace_writer){};
	g_ptr_array_set_size(s->batch, 0);
	s->batch_s = 0;
}

/* It lasts as long as the process. */
static bool take_lock(GError **error)
{
	int lock = g_mkdir_with_parents(RUN_DIRECTORY, 0755) ? -1 : open(RUN_DIRECTORY "/learn.lock", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (lock < 0)
		return fail_errno(error, RUN_DIRECTORY) || fail_in(error, "this needs root: ");
	return !flock(lock, LOCK_EX | LOCK_NB) || fail(error, "another kwatt learn is running: see 'systemctl status kwatt-learn'");
}

/* Runs until a signal comes. */
bool learning_serve(bool replaces_saved, GError **error)
{
	g_autoptr(GPtrArray) batch = follow_new_kept();
	struct service s = { .replaces_saved = replaces_saved, .f = { .take = take_window, .data = &s }, .batch = batch, .shown = no_learning };
	g_autoptr(GError) unread = nullptr;

	if (!metering_check(error) || !take_lock(error))
		return false;
	if (!access(SAVED_WINDOWS, F_OK))
		s.learner.store = trace_read((char *[]){ SAVED_WINDOWS }, 1, nullptr, &unread);
	if (unread)
		cmd_note("learning starts afresh: %s", unread->message);
	cmd_catch_signals();
	while (!cmd_interrupted) {
		g_autoptr(GError) pause = nullptr;
		bool ok = start_session(&s, &pause) && run_session(&s, &pause);

		end_session(&s);
		if (!ok && !cmd_interrupted) {
			set_state(&s, pause->message);
			sleep(s.f.meter || (s.f.spare_meters && s.f.spare_meters->len) || !s.learner.model ? RETRY_S : METER_SEARCH_S);
		}
	}
	save_store(&s);
	unlink(RUN_LEARNING);
	follow_clear(&s.f);
	learner_clear(&s.learner);
	return true;
}
