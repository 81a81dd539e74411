// SPDX-License-Identifier: GPL-2.0-or-later
/* Copying a trace's windows to another trace, or back into text. */

#include <math.h>

#include "trace/copy.h"
#include "trace/csv.h"

static void append_labels(struct trace *to, const struct trace *from, enum label label, const guint32 *rows, size_t count)
{
	struct labels *labels = &to->labels[label];

	if (!labels->of_row && !from->labels[label].of_row)
		return;
	labels->of_row = labels->of_row ? g_renew(guint32, labels->of_row, to->nr_rows + count + 1) : g_new0(guint32, to->nr_rows + count + 1);
	for (size_t i = 0; i < count; i++)
		labels->of_row[to->nr_rows + i] = trace_intern(labels, from->labels[label].names->pdata[trace_label(from, label, rows[i])]);
}

/* Columns are matched by name. A @set with no list of windows is the first so many. */
void trace_append(struct trace *to, const struct trace *from, struct window_set set)
{
	g_autoptr(GArray) rows = g_array_new(false, false, sizeof(guint32));

	to->window_start = g_renew(guint32, to->window_start, to->nr_windows + set.count + 1);
	for (size_t i = 0; i < set.count; i++) {
		to->window_start[to->nr_windows++] = to->nr_rows + rows->len;
		for_each_row_of(row, from, set.windows ? set.windows[i] : i)
			g_array_append_vals(rows, &(guint32){ row }, 1);
	}
	const guint32 *row_of = (guint32 *)rows->data;
	for (guint c = 0; c < from->columns->len; c++) {
		const struct column *column = from->columns->pdata[c];

		if (!g_hash_table_contains(from->hidden, column->name))
			trace_add_column(to, column->name);
	}
	for (guint c = 0; c < to->columns->len; c++) {
		struct column *column = to->columns->pdata[c];
		const struct column *source = trace_column(from, column->name);

		column->values = g_renew(double, column->values, to->nr_rows + rows->len + 1);
		for (guint i = 0; i < rows->len; i++)
			column->values[to->nr_rows + i] = source ? source->values[row_of[i]] : NAN;
	}
	for (int label = 0; label < NR_LABELS; label++)
		append_labels(to, from, label, row_of, rows->len);
	if (!to->files->len)
		g_array_append_vals(to->files, &(struct trace_file){ g_strdup(trace_file_of(from, 0)->path), 0 }, 1);
	to->line = g_renew(guint32, to->line, to->nr_rows + rows->len + 1);
	for (guint i = 0; i < rows->len; i++)
		to->line[to->nr_rows++] = from->line[row_of[i]];
	(void)trace_index(to, nullptr);
}

struct trace *trace_subset(const struct trace *from, struct window_set set)
{
	struct trace *subset = trace_new();

	trace_append(subset, from, set);
	return subset;
}

/* In a file, rates are over the share of time. */
static void append_row(GString *text, const struct trace *trace, size_t row)
{
	double to_file = trace_share(trace, row) > 0 ? trace_share(trace, row) / trace_time_share(trace, row) : 1;

	for (guint c = 0, f = 0; c < trace->columns->len; c++) {
		const struct column *column = trace->columns->pdata[c];
		bool is_feature = f < trace->features->len && trace->features->pdata[f] == column;
		double value = column->values[row] * (is_feature && !trace_is_level(column->name) ? to_file : 1);

		f += is_feature;
		g_string_append_printf(text, isnan(value) ? "," : column->values == trace->time_s ? ",%.3f" : ",%.8g", value);
	}
	for (int label = 0; label < NR_LABELS; label++)
		csv_append_text(text, trace->labels[label].of_row ? trace->labels[label].names->pdata[trace_label(trace, label, row)] : nullptr);
	g_string_append_c(text, '\n');
}

char *trace_to_csv(const struct trace *trace)
{
	GString *text = g_string_new("window");

	for (guint c = 0; c < trace->columns->len; c++)
		csv_append_text(text, ((struct column *)trace->columns->pdata[c])->name);
	for (int label = 0; label < NR_LABELS; label++)
		csv_append_text(text, trace->labels[label].of_row ? label_names[label] : nullptr);
	g_string_append_c(text, '\n');
	for (size_t window = 0; window < trace->nr_windows; window++) {
		for_each_row_of(row, trace, window) {
			g_string_append_printf(text, "%zu", window);
			append_row(text, trace, row);
		}
	}
	return g_string_free(text, false);
}
