// SPDX-License-Identifier: GPL-2.0-or-later
/* A trace's estimates as CSV. */

#include <stdio.h>

#include "report/estimates.h"

/* Both figures are whole millionths, which print several times faster than doubles. */
static char *put_millionths(char *end, double value, char after)
{
	guint64 digits = llrint(value * 1e6);

	*--end = after;
	for (int place = -6; place <= 0 || digits; place++, digits /= 10) {
		if (!place)
			*--end = '.';
		*--end = '0' + digits % 10;
	}
	return end;
}

static void print_prediction(const struct prediction *prediction)
{
	char line[64], *end = line + sizeof(line), *start;

	if (isnan(prediction->watts)) {
		fputs_unlocked(",\n", stdout);
		return;
	}
	start = put_millionths(end, prediction->out_of_range, '\n');
	start = put_millionths(start, prediction->watts, ',');
	fwrite_unlocked(start, 1, end - start, stdout);
}

/* A line for each row, from a prediction for each window. */
void estimates_print(const struct trace *trace, const struct prediction *predictions)
{
	puts("watts_estimate,out_of_range");
	for (size_t window = 0; window < trace->nr_windows; window++) {
		for_each_row_of(row, trace, window)
			print_prediction(&predictions[window]);
	}
}
