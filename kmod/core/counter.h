/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_COUNTER_H
#define KWATT_COUNTER_H

#include <linux/perf_event.h>
#include <uapi/kwatt_image.h>

#include "core/reason.h"

/* One perf event on each sampled CPU, shared by every config that lists it. */
struct kwatt_counter {
	struct list_head link;
	unsigned int users;
	struct kwatt_event event;
	struct perf_event *on_cpu[];
};

/* All of these need the meter's lock. */
struct kwatt_counter *kwatt_counter_get(const struct kwatt_event *event);
void kwatt_counter_put(struct kwatt_counter *counter);
int kwatt_counter_open(struct kwatt_counter *counter, int cpu, struct kwatt_reason *why);
void kwatt_counter_close(struct kwatt_counter *counter, int cpu);
bool kwatt_counter_is_dead(const struct kwatt_counter *counter, int cpu);
bool kwatt_counter_has_spare(const struct kwatt_counter *counter, int cpu);

/*
 * Brings @event's count up to date, or returns false if it is not counting.
 *
 * This is the core of perf_event_read_local(), which is not exported. A PMU's
 * read method is safe with interrupts off on the CPU where the event is active,
 * and only that CPU can deactivate it.
 */
static __always_inline bool kwatt_event_update(struct perf_event *event, int this_cpu)
{
	if (unlikely(READ_ONCE(event->oncpu) != this_cpu))
		return false;
	event->pmu->read(event);
	return true;
}

static __always_inline u64 kwatt_event_count(struct perf_event *event)
{
	return local64_read(&event->count);
}

#endif /* KWATT_COUNTER_H */
