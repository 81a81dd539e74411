// SPDX-License-Identifier: GPL-2.0-or-later
/* The trace reader either gives a whole trace, or a reason. */

#include "fit/dataset.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	char *path = as_file(data, bytes), *renames[] = { "watts=p", "workload=w", nullptr };
	g_autoptr(GError) error = nullptr;
	g_autoptr(Trace) trace = trace_read((char *[]){ path, path }, 1 + (bytes % 8 == 0), &(struct read_options){ .renames = bytes % 8 == 1 ? renames : nullptr, .fields = bytes % 8 == 2 ? "x,time,-,watts" : nullptr }, &error);
	g_autoptr(Dataset) dataset = trace ? dataset_new(trace, nullptr, nullptr, &error) : nullptr;

	g_assert(!dataset == !!error);
	g_assert(!trace || trace->window_start[trace->nr_windows] == trace->nr_rows);
	return 0;
}
