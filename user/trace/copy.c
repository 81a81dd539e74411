// SPDX-License-Identifier: GPL-2.0-or-later
/* Copying a trace's windows to another trace, or back into text. */

#include "trace/copy.h"

static void append_labels(struct trace *to, const struct trace *from, enum label label, const guint32 *rows, size_t count)
{
	struct labels *labels = &to->labels[label];

	if (!labels->of_row && !from->labels[label].of_row)
		return;
	labels->of_row = labels->of_row ?: g_new0(guint32, to->room + 1);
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
	trace_reserve(to, to->nr_rows + rows->len, true);
	for_each_column(column, from) {
		struct column *copy = g_hash_table_contains(from->hidden, column->name) ? trace_column(to, column->name) : trace_add_column(to, column->name);

		for (guint i = 0; copy && i < rows->len; i++)
			copy->values[to->nr_rows + i] = column->values[row_of[i]];
	}
	for (int label = 0; label < NR_LABELS; label++)
		append_labels(to, from, label, row_of, rows->len);
	if (!to->files->len)
		g_array_append_vals(to->files, &(struct trace_file){ g_strdup(trace_file_of(from, 0)->path), 0 }, 1);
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
		csv_append_number(text, column->values == trace->time_s ? "%.3f" : "%.8g", value);
	}
	for (int label = 0; label < NR_LABELS; label++)
		csv_append_text(text, trace->labels[label].of_row ? trace->labels[label].names->pdata[trace_label(trace, label, row)] : nullptr);
	g_string_append_c(text, '\n');
}

char *trace_to_csv(const struct trace *trace)
{
	GString *text = g_string_new("window");

	for_each_column(column, trace)
		csv_append_text(text, column->name);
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
