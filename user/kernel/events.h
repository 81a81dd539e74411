/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_EVENTS_H
#define KWATT_EVENTS_H

#include <uapi/kwatt_image.h>

#include "fail.h"

#define PMUS "/sys/bus/event_source/devices"
#define MEMORY_EVENT "memory_reads"

/* Piga's eight, ending in NULL. */
extern const char *const default_events[];

const char *event_known_name(guint index);
GPtrArray *event_library_names(void);
int event_open(const struct kwatt_event *event, int cpu);
int event_try(const struct kwatt_event *event, int cpu);
void event_set_known_source(const char *name, struct kwatt_event *event);
bool event_is_known(const char *name);
const char *event_canonical_name(const char *name);
[[nodiscard]]
bool event_resolve(const char *name, const char *spec, struct kwatt_event *event, GError **error);
[[nodiscard]]
bool event_split_option(const char *option, char **name, const char **spec, GError **error);
char *event_spec(const struct kwatt_event *event);
bool event_takes_pmu_slot(const struct kwatt_event *event);
bool event_name_takes_pmu_slot(const char *name);
guint event_count_slots(const GArray *counting);

#endif /* KWATT_EVENTS_H */
