/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_OUTPUT_H
#define KWATT_OUTPUT_H

#include "fail.h"

bool output_is_stream(const char *path);
[[nodiscard]]
bool output_replace(const char *path, const char *text, GError **error);
[[nodiscard]]
bool output_check(const char *path, GError **error);
[[nodiscard]]
bool output_spares(const char *path, char *const *inputs, size_t nr_inputs, GError **error);

#endif /* KWATT_OUTPUT_H */
