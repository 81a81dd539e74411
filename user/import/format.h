/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Between log.c and the readers of each format. */
#ifndef KWATT_IMPORT_FORMAT_H
#define KWATT_IMPORT_FORMAT_H

#include <math.h>

#include "import/log.h"

constexpr int LOG_MAX_CELLS = 4096;

[[nodiscard]]
bool perf_read(struct log *log, GError **error);
[[nodiscard]]
bool sadf_read(struct log *log, GError **error);
[[nodiscard]]
bool turbostat_read(struct log *log, GError **error);
[[nodiscard]]
bool ipmi_read(struct log *log, GError **error);
[[nodiscard]]
bool table_read(struct log *log, GError **error);

char *log_next_line(struct log *log);
guint log_split(char *line, char separator, char **cells);
enum number_kind log_number(const char *cell, double *value);
bool log_time(const char *cell, double *seconds);
void log_note(struct log *log, const char *format, ...) G_GNUC_PRINTF(2, 3);
[[nodiscard]]
bool log_fail(const struct log *log, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);

[[nodiscard]]
bool log_row_at(struct log *log, double from_s, double to_s, guint *row, GError **error);
bool log_wants(struct log *log, const char *name);
struct log_column *log_column(struct log *log, const char *name);
bool log_has(const struct log *log, guint row, const char *name);
void log_add(struct log *log, guint row, const char *name, double value);

#endif /* KWATT_IMPORT_FORMAT_H */
