/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_JUDGING_H
#define KWATT_JUDGING_H

#include "cmd/cmd.h"
#include "report/page.h"

/* The options of evaluate and compare. */
extern const GOptionEntry judging_entries[];

[[nodiscard]]
bool judging_start(char *const *inputs, int count, GError **error);
[[nodiscard]]
bool judging_range(const struct trace *trace, struct dynamic_range *range, GError **error);
[[nodiscard]]
bool judging_show(json_t *result, struct page page, GError **error);

#endif /* KWATT_JUDGING_H */
