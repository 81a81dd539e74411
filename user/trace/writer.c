// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The kernel's windows as a trace. Rows go to a file beside the target as they
 * come, so a crash loses neither them nor the trace that was there before.
 */

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "output.h"
#include "trace/csv.h"
#include "trace/trace.h"
#include "trace/writer.h"

#define NUMBER "%.9g"

static double epoch_s(void)
{
	return (g_get_real_time() - g_get_monotonic_time()) / 1e6;
}

bool trace_writer_open(struct trace_writer *w, GError **error)
{
	if (output_is_stream(w->path)) {
		w->file = strcmp(w->path, "-") ? fopen(w->path, "ae") : stdout;
	} else {
		w->partial_path = g_strconcat(w->path, ".partial-XXXXXX", nullptr);
		w->file = fdopen(g_mkstemp_full(w->partial_path, O_WRONLY | O_CLOEXEC, 0666), "w");
	}
	return w->file || fail_errno(error, w->path);
}

/*
 * Opens a resumable trace. The rows of an earlier attempt stay, unless it starts
 * @afresh, but for the last run's, which may be cut short. That run is *@run, or 0.
 */
bool trace_writer_resume(struct trace_writer *w, bool afresh, guint *run, GError **error)
{
	g_autofree char *line = nullptr;
	off_t run_start = 0;
	size_t room;

	*run = 0;
	w->partial_path = g_strconcat(w->path, ".partial", nullptr);
	w->file = fdopen(open(w->partial_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666), "r+");
	if (!w->file)
		return fail_errno(error, w->partial_path);
	for (off_t start = 0; !afresh && getline(&line, &room, w->file) > 0; start = ftello(w->file)) {
		guint number;

		if (!start)
			w->header = g_strdup(line);
		if (sscanf(line, "%*[^,],%*[^,],%u,", &number) == 1 && number > *run && strchr(line, '\n')) {
			*run = number;
			run_start = start;
		}
	}
	if (!run_start)
		g_clear_pointer(&w->header, g_free);
	return (!fseeko(w->file, run_start, SEEK_SET) && !ftruncate(fileno(w->file), run_start)) ||
	       fail_errno(error, w->partial_path);
}

static char *make_header(struct trace_writer *w, const struct window *first)
{
	GString *line = g_string_new("time_s");

	for (guint i = 0; i < first->rows->len; i++) {
		const struct window_row *row = first->rows->pdata[i];

		w->has_khz |= row->khz > 0;
		w->has_isolated |= !isnan(row->isolated_util_pct);
	}
	g_string_append_printf(line, "%s%s,window,component,share%s%s", first->workload ? ",workload" : "",
			       w->resumable ? ",run" : "", w->has_khz ? ",freq_khz" : "", w->meter_scope ? ",watts" : "");
	for (guint i = 0; i < w->events->len; i++)
		csv_append_text(line, g_array_index(w->events, struct kwatt_event, i).name);
	g_string_append(line, w->has_isolated ? "," TRACE_ISOLATED_COLUMN "," TRACE_SLOTS_COLUMN : "," TRACE_SLOTS_COLUMN);
	csv_append_text(line, TRACE_BUSY_COLUMN);
	if (w->domains->len > 1)
		csv_append_text(line, label_names[LABEL_CPUS]);
	if (w->meter_scope)
		csv_append_text(line, label_names[LABEL_METER_SCOPE]);
	csv_append_text(line, label_names[LABEL_HARDWARE]);
	return g_string_free(g_string_append_c(line, '\n'), false);
}

static const char *cpus_of(const struct trace_writer *w, const struct window_row *row)
{
	for (guint i = 0; i < w->domains->len; i++) {
		if (!strcmp(g_array_index(w->domains, struct kwatt_domain, i).name, row->domain))
			return g_array_index(w->domains, struct kwatt_domain, i).cpus;
	}
	return "";
}

static void put_row(GString *line, const struct trace_writer *w, const struct window *window,
		    const struct window_row *row)
{
	g_string_append_printf(line, "%.6f", w->epoch_s + window->end_s);
	csv_append_text(line, window->workload);
	if (w->resumable)
		csv_append_number(line, NUMBER, window->run);
	g_string_append_printf(line, ",%u", window->sequence);
	csv_append_text(line, row->domain);
	csv_append_number(line, NUMBER, row->share);
	if (w->has_khz)
		csv_append_number(line, NUMBER, row->khz);
	if (w->meter_scope)
		csv_append_number(line, NUMBER, window->meter_watts);
	/* In a file, rates are over the share of time. */
	for (guint i = 0; i < w->events->len; i++) {
		bool level = trace_is_level(g_array_index(w->events, struct kwatt_event, i).name);

		csv_append_number(line, NUMBER, row->values[i] * (level ? 1 : row->busy_share / row->share));
	}
	if (w->has_isolated)
		csv_append_number(line, NUMBER, row->isolated_util_pct);
	csv_append_number(line, NUMBER, w->pmu_slots);
	csv_append_number(line, NUMBER, row->busy_share);
	if (w->domains->len > 1)
		csv_append_text(line, cpus_of(w, row));
	csv_append_text(line, w->meter_scope);
	csv_append_text(line, w->hardware);
	g_string_append_c(line, '\n');
}

/* time_s is the window's end. It follows the real clock only in jumps, such as a suspend. */
bool trace_writer_add(const struct window *window, void *writer, GError **error)
{
	g_autoptr(GString) text = g_string_new(nullptr);
	struct trace_writer *w = writer;

	if (epoch_s() - w->epoch_s > 1)
		w->epoch_s = epoch_s();
	if (!w->nr_windows++) {
		g_autofree char *header = make_header(w, window);

		if (w->header && strcmp(header, w->header))
			return fail(error, "%s has other columns than this run: use the same options, or --restart",
				    w->partial_path);
		g_string_assign(text, w->header ? "" : header);
	}
	for (guint i = 0; i < window->rows->len; i++)
		put_row(text, w, window, window->rows->pdata[i]);
	return (fputs(text->str, w->file) >= 0 && !fflush(w->file)) || fail_errno(error, w->partial_path ?: w->path);
}

/* Starts a new file with @windows. The old one goes only once they are all in it. */
bool trace_writer_rewrite(struct trace_writer *w, const GPtrArray *windows, GError **error)
{
	g_autofree char *old_path = g_steal_pointer(&w->partial_path);

	fclose(w->file);
	w->nr_windows = 0;
	if (!trace_writer_open(w, error))
		return false;
	for (guint i = 0; i < windows->len; i++) {
		if (!trace_writer_add(windows->pdata[i], w, error))
			return false;
	}
	unlink(old_path);
	return true;
}

/* The trace replaces the target only if it has rows, and all of them were written. */
bool trace_writer_close(struct trace_writer *w, GError **error)
{
	FILE *file = g_steal_pointer(&w->file);
	bool written = !ferror(file) && (!w->partial_path || !fsync(fileno(file)));

	if (file != stdout)
		written &= !fclose(file);
	if (!written)
		return fail_errno(error, w->partial_path ?: w->path);
	if (w->partial_path && (w->nr_windows || w->header ? rename(w->partial_path, w->path) : unlink(w->partial_path)))
		return fail_errno(error, w->partial_path);
	return true;
}

/* A trace that has not been closed stays partial. */
void trace_writer_clear(struct trace_writer *w)
{
	if (w->file && w->file != stdout)
		fclose(w->file);
	g_clear_pointer(&w->events, g_array_unref);
	g_clear_pointer(&w->domains, g_array_unref);
	g_free(w->hardware);
	g_free(w->header);
	g_free(w->partial_path);
}
