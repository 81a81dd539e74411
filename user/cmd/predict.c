// SPDX-License-Identifier: GPL-2.0-or-later

#include <math.h>

#include "cmd/cmd.h"
#include "cmd/reading.h"
#include "report/estimates.h"

static bool run(char **operands, int count, GError **error)
{
	g_autoptr(Model) model = model_read(operands[0], error);
	g_autoptr(Trace) trace = model ? reading_trace(operands + 1, count - 1, error) : nullptr;
	g_autofree struct prediction *predictions = nullptr;
	size_t unknown = 0, first_unknown = 0;

	predictions = trace ? predict(model, trace, nullptr, trace->nr_windows, error) : nullptr;
	if (!predictions)
		return false;

	cmd_clear_progress();
	estimates_print(trace, predictions);
	for (size_t window = 0; window < trace->nr_windows; window++) {
		for_each_row_of(row, trace, window) {
			if (isnan(predictions[window].watts) && !unknown++)
				first_unknown = row;
		}
	}
	if (unknown)
		cmd_note("%zu rows lack a value that the model needs, and have no estimate; the first is %s:%u",
			 unknown, trace_file_of(trace, first_unknown)->path, trace->line[first_unknown]);
	if (isnan(model_error_pct(model)))
		cmd_note("the model is uncalibrated");
	return true;
}

const struct command predict_command = {
	.name = "predict",
	.operands = "MODEL TRACE...",
	.summary = "Print the kernel's estimate for each row of a trace, as CSV",
	.options = { reading_entries },
	.fewest_operands = 2,
	.most_operands = G_MAXINT,
	.run = run,
	.describe = nullptr,
};
