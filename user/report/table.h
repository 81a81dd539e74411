/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_TABLE_H
#define KWATT_TABLE_H

#include "fit/metrics.h"
#include "json.h"

/* A table is a JSON array of objects with the same keys, so one result serves all three outputs. */
void table_print(json_t *rows);
void table_append_html(GString *page, json_t *rows);

json_t *table_add_metrics(json_t *row, const struct metrics *metrics);
json_t *table_of_slices(const GArray *slices, const char *key);
char *printable(char *text);

#endif /* KWATT_TABLE_H */
