// SPDX-License-Identifier: GPL-2.0-or-later
/* The readers of logs, and the join. A form feed parts two logs. */

#include "fuzz.h"
#include "import/join.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	const struct log_options options = {
		.fields = bytes % 4 == 1 ? "CPU;%user;%idle" : nullptr, .interval_s = bytes % 2, .all_columns = bytes % 3 == 0,
		.target = bytes % 5 == 1 ? "Temp+Pwr Consumption" : bytes % 5 == 2 ? "p" : nullptr
	};
	const uint8_t *end = data + bytes, *middle = memchr(data, '\f', bytes) ?: end;
	g_autoptr(GPtrArray) logs = g_ptr_array_new_with_free_func(log_free);
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = nullptr;
	g_autofree char *text = nullptr;

	for (; !error && data < end; data = middle + 1, middle = end) {
		struct log *log = log_read(as_file(data, middle - data), &options, &error);

		if (log)
			g_ptr_array_add(logs, log);
	}
	if (error || !logs->len)
		return 0;
	text = logs_align(logs, notes, &error) ? logs_join(logs, nullptr, notes, &error) : nullptr;
	g_assert(!text == !!error);
	return 0;
}
