/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_READING_H
#define KWATT_READING_H

#include "cmd/cmd.h"
#include "trace/trace.h"

/* The options of every command that reads traces. */
extern const GOptionEntry reading_entries[];

[[nodiscard]]
GStrv reading_renames(GError **error);
[[nodiscard]]
struct trace *reading_trace(char *const *paths, size_t nr_paths, GError **error);

#endif /* KWATT_READING_H */
