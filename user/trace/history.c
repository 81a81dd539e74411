// SPDX-License-Identifier: GPL-2.0-or-later
/* Earlier windows as features: "cycles@4" is a moving average of cycles with a memory of 4. */

#include <kwatt/evaluate.h>
#include <math.h>

#include "trace/history.h"

/* 0 for a feature of the present. */
guint history_memory(const char *name)
{
	const char *at = strrchr(name, '@');
	guint64 memory;

	return at && g_ascii_string_to_unsigned(at + 1, 10, 1, KWATT_MAX_MEMORY, &memory, NULL) ? memory : 0;
}

char *history_base_name(const char *name)
{
	return g_strndup(name, history_memory(name) ? (size_t)(strrchr(name, '@') - name) : strlen(name));
}

/* Whether the window before this one is its past. With no times, it is unless the machine changes. */
bool history_continues(const struct trace *trace, size_t window, double spacing_s)
{
	size_t row = trace->window_start[window];
	double step_s;

	if (!window || trace_label(trace, LABEL_MACHINE, row) != trace_label(trace, LABEL_MACHINE, row - 1) ||
	    trace_file_of(trace, row)->first_row == row)
		return false;
	step_s = trace->time_s ? trace->time_s[row] - trace->time_s[row - 1] : 0;
	return !(step_s < 0 || step_s > KWATT_GAP_WINDOWS * spacing_s);
}

/* What kwatt_recall() will give the evaluator, in floating point to train on. */
struct column *history_column(const struct trace *trace, const char *name, const double *values,
			      guint memory)
{
	struct column *column = g_new(struct column, 1);
	double spacing_s = trace_spacing_s(trace);
	double past[KWATT_MAX_COMPONENTS] = { 0 };

	column->name = g_strdup_printf("%s@%u", name, memory);
	column->values = g_new(double, trace->nr_rows);
	for (size_t window = 0; window < trace->nr_windows; window++) {
		bool continues = history_continues(trace, window, spacing_s);
		double sums[KWATT_MAX_COMPONENTS] = { 0 }, shares[KWATT_MAX_COMPONENTS] = { 0 };

		for_each_row_of(row, trace, window) {
			guint domain = trace_domain(trace, row);

			column->values[row] = continues && !isnan(past[domain]) ? past[domain] : values[row];
			sums[domain] += trace_share(trace, row) * values[row];
			shares[domain] += trace_share(trace, row);
		}
		for (guint d = 0; d < trace_nr_domains(trace); d++) {
			double mean = sums[d] / shares[d];

			past[d] = continues && !isnan(past[d]) ? past[d] + (mean - past[d]) / memory : mean;
		}
	}
	return column;
}
