/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Between meter.c, choose.c and the kinds of meter. */
#ifndef KWATT_SOURCE_H
#define KWATT_SOURCE_H

#include "meter/meter.h"

constexpr int METER_POLL_MS = 50;

struct meter *meter_new(const char *name, const char *scope);
bool meter_is_reading(double watts);
void meter_set_average(struct meter *meter, double average_s);
[[nodiscard]]
bool meter_note_power(struct meter *meter, double now_s, double watts, GError **error);

/* counter.c. @range_uj is where the counter wraps, or NaN. */
void meter_add_counter(struct meter *meter, const char *path, double range_uj, double most_watts);

/* Whether intel-rapl is the module's alias for its own estimate. */
bool meter_rapl_is_ours(void);

/* These add what they find to @meters. */
void hwmon_find_meters(GPtrArray *meters);
void battery_find_meters(GPtrArray *meters);
void rapl_find_meters(GPtrArray *meters);
void ipmi_find_meters(GPtrArray *meters);

[[nodiscard]]
struct meter *hwmon_meter(const char *path, GError **error);
struct meter *ipmi_meter(void);
[[nodiscard]]
struct meter *command_meter(const char *command, const char *field, GError **error);
[[nodiscard]]
struct meter *pipe_meter(const char *path, const char *field, GError **error);
struct meter *manual_meter(void);

#endif /* KWATT_SOURCE_H */
