// SPDX-License-Identifier: GPL-2.0-or-later
/* The learner on a recorded trace, which stands in for the kernel and the meter. */

#include "fit/dataset.h"
#include "learn/replay.h"
#include "progress.h"
#include "trace/copy.h"

/* A model's history has all but forgotten what lies further back. */
constexpr size_t RUN_UP_WINDOWS = 24;

/* As the service does, it ends a batch early when the meter goes. A window's own watts are known only once it has had its estimate. */
static size_t end_of_batch(const struct trace *trace, size_t start)
{
	size_t end = start + 1;

	while (end < MIN(start + LEARNER_BATCH, trace->nr_windows) &&
	       !(end > 1 && window_watts(trace, end - 2) > 0 && isnan(window_watts(trace, end - 1))))
		end++;
	return end;
}

/* Each window's estimate by the model that ran at the time. @trace has watts. */
struct prediction *learner_replay(struct learner *l, const struct trace *trace)
{
	struct prediction *all = g_new(struct prediction, trace->nr_windows);
	g_autofree guint32 *numbers = g_new(guint32, trace->nr_windows);

	for (size_t window = 0; window < trace->nr_windows; window++) {
		numbers[window] = window;
		all[window] = (struct prediction){ NAN, NAN };
	}
	for (size_t start = 0, end; start < trace->nr_windows; start = end) {
		size_t run_up = MIN(start, RUN_UP_WINDOWS);

		end = end_of_batch(trace, start);
		g_autoptr(Trace) part = trace_subset(trace, (struct window_set){ numbers + start - run_up, run_up + end - start });
		g_autofree struct prediction *estimates = l->model ? predict(l->model, part, numbers + run_up, end - start, nullptr) : nullptr;
		if (estimates)
			memcpy(all + start, estimates, (end - start) * sizeof(*all));
		learner_feed(l, trace, (struct window_set){ numbers + start, end - start }, estimates);
		progress("learning", end, trace->nr_windows);
	}
	return all;
}
