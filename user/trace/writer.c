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

bool trace_writer_open(struct trace_writer *w, GError **error)
{
	if (output_is_stream(w->path)) {
		w->file = strcmp(w->path, "-") ? fopen(w->path, "ae") : stdout;
	} else {
		w->partial_path = g_strconcat(w->path, ".partial-XXXXXX", NULL);
		w->file = fdopen(g_mkstemp_full(w->partial_path, O_WRONLY | O_CLOEXEC, 0666), "w");
	}
	return w->file || fail_errno(error, w->path);
}

static void put_text(const struct trace_writer *w, const char *text)
{
	g_autofree char *cell = csv_quote(text);

	fprintf(w->file, ",%s", cell);
}

static void put_number(const struct trace_writer *w, double value)
{
	if (isnan(value))
		fputc(',', w->file);
	else
		fprintf(w->file, ",%.9g", value);
}

static void put_header(struct trace_writer *w, const struct window *first)
{
	for (guint i = 0; i < first->rows->len; i++) {
		const struct window_row *row = &g_array_index(first->rows, struct window_row, i);

		w->has_khz |= row->khz > 0;
		w->has_isolated |= !isnan(row->isolated_util_pct);
	}
	fprintf(w->file, "time_s%s,window,component,share%s%s", w->workload ? ",workload" : "",
		w->has_khz ? ",freq_khz" : "", w->metered ? ",watts" : "");
	for (guint i = 0; i < w->events->len; i++)
		put_text(w, g_array_index(w->events, struct kwatt_event, i).name);
	fprintf(w->file, "%s," TRACE_SLOTS_COLUMN "\n", w->has_isolated ? "," TRACE_ISOLATED_COLUMN : "");
}

static void put_row(const struct trace_writer *w, const struct window *window,
		    const struct window_row *row, double watts)
{
	fprintf(w->file, "%.6f", w->time_s);
	if (w->workload)
		put_text(w, w->workload);
	fprintf(w->file, ",%u", window->sequence);
	put_text(w, row->domain);
	put_number(w, row->share);
	if (w->has_khz)
		put_number(w, row->khz);
	if (w->metered)
		put_number(w, watts);
	for (guint i = 0; i < w->events->len; i++) {
		bool is_util = g_array_index(w->events, struct kwatt_event, i).source ==
			       KWATT_SOURCE_UTIL;

		put_number(w, is_util ? row->util_pct : row->rates[i]);
	}
	if (w->has_isolated)
		put_number(w, row->isolated_util_pct);
	fprintf(w->file, ",%u\n", w->pmu_slots);
}

/* time_s is the window's end. It moves by the kernel's lengths, unless windows were lost. */
bool trace_writer_add(struct trace_writer *w, const struct window *window, double watts,
		      GError **error)
{
	double now_s = g_get_real_time() / 1e6;

	w->time_s += window->seconds;
	if (now_s - w->time_s > 1)
		w->time_s = now_s;
	if (!w->nr_windows++)
		put_header(w, window);
	for (guint i = 0; i < window->rows->len; i++)
		put_row(w, window, &g_array_index(window->rows, struct window_row, i), watts);
	return !fflush(w->file) || fail_errno(error, w->partial_path ?: w->path);
}

/* The trace replaces the target only if it has rows, and all of them were written. */
bool trace_writer_close(struct trace_writer *w, GError **error)
{
	g_autofree char *partial_path = w->partial_path;
	bool written = !ferror(w->file) && (!partial_path || !fsync(fileno(w->file)));

	if (w->file != stdout)
		written &= !fclose(w->file);
	if (!written)
		return fail_errno(error, partial_path ?: w->path);
	if (partial_path && (w->nr_windows ? rename(partial_path, w->path) : unlink(partial_path)))
		return fail_errno(error, partial_path);
	return true;
}
