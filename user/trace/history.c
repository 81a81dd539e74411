// SPDX-License-Identifier: GPL-2.0-or-later
/* Earlier windows as features: "cycles@4" is a moving average of cycles with a memory of 4. */

#include <uapi/kwatt_image.h>
#include <math.h>

#include "trace/history.h"

/* An average has all but forgotten what lies this many memories back. */
constexpr int RUN_UP_MEMORIES = 8;

/* 0 for a feature of the present. */
guint history_memory(const char *name)
{
	const char *at = strrchr(name, '@');
	guint64 memory;

	return at && g_ascii_string_to_unsigned(at + 1, 10, 1, KWATT_MAX_MEMORY, &memory, nullptr) ? memory : 0;
}

char *history_base_name(const char *name)
{
	return g_strndup(name, history_memory(name) ? (size_t)(strrchr(name, '@') - name) : strlen(name));
}

/* A column's name. One that is itself called x@1 becomes x_at_1, so as not to pass for a history. */
char *history_free_name(const char *spelling)
{
	g_autofree char *name = trace_column_name(spelling);
	g_autofree char *base = history_base_name(name);

	return history_memory(name) ? g_strconcat(base, "_at_", name + strlen(base) + 1, nullptr) : g_strdup(name);
}

/* Fills in the window's rows from @past, which has a value for each domain, and moves that on. */
static inline void pass_window(const struct trace *trace, size_t window, const double *values, guint memory,
			       double *past, double *recalled)
{
	for (guint domain = 0; domain < trace_nr_domains(trace); domain++) {
		bool known = trace->continues[window] && !isnan(past[domain]);
		double sum = 0, shares = 0;

		for_each_row_of(row, trace, window) {
			if (trace_domain(trace, row) != domain)
				continue;
			recalled[row] = known ? past[domain] : values[row];
			sum += trace_share(trace, row) * values[row];
			shares += trace_share(trace, row);
		}
		past[domain] = known ? past[domain] + (sum / shares - past[domain]) * (1.0 / memory) : sum / shares;
	}
}

/* What kwatt_recall() will give the evaluator, in floating point to train on. Only @set has values. */
struct column *history_column(const struct trace *trace, struct window_set set, const struct column *of,
			      guint memory)
{
	struct column *column = g_new(struct column, 1);
	double past[KWATT_MAX_COMPONENTS];
	size_t next = 0, run_up = RUN_UP_MEMORIES * memory;

	column->name = g_strdup_printf("%s@%u", of->name, memory);
	column->values = g_new(double, trace->nr_rows);
	for (size_t i = 0; i < set.count; i++) {
		if (!i || set.windows[i] > next + run_up) {
			next = MAX(set.windows[i], run_up) - run_up;
			for (guint domain = 0; domain < KWATT_MAX_COMPONENTS; domain++)
				past[domain] = NAN;
		}
		for (; next <= set.windows[i]; next++)
			pass_window(trace, next, of->values, memory, past, column->values);
	}
	return column;
}
