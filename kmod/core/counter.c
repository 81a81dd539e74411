// SPDX-License-Identifier: GPL-2.0-only
/*
 * Pinned per-CPU perf events. A PMU has few slots, so the running config and the
 * one that is about to replace it share the events that they have in common.
 *
 * Opening and closing may take the CPU hotplug lock, by way of perf's static
 * keys. Neither may happen under that lock or in a hotplug callback.
 */

#include <linux/slab.h>
#include <linux/smp.h>

#include "core/counter.h"

static LIST_HEAD(counters);

struct kwatt_counter *kwatt_counter_get(const struct kwatt_event *event)
{
	struct kwatt_counter *counter;

	list_for_each_entry(counter, &counters, link) {
		if (counter->event.type == event->type &&
		    !memcmp(counter->event.config, event->config, sizeof(event->config))) {
			counter->users++;
			return counter;
		}
	}

	counter = kzalloc(struct_size(counter, on_cpu, nr_cpu_ids), GFP_KERNEL);
	if (!counter)
		return NULL;
	counter->users = 1;
	counter->event = *event;
	list_add(&counter->link, &counters);
	return counter;
}

void kwatt_counter_put(struct kwatt_counter *counter)
{
	int cpu;

	if (--counter->users)
		return;
	for_each_possible_cpu(cpu)
		kwatt_counter_close(counter, cpu);
	list_del(&counter->link);
	kfree(counter);
}

void kwatt_counter_close(struct kwatt_counter *counter, int cpu)
{
	if (counter->on_cpu[cpu])
		perf_event_release_kernel(counter->on_cpu[cpu]);
	counter->on_cpu[cpu] = NULL;
}

/* Perf turns an event off when its CPU goes, and errs one that does not fit. */
static bool is_dead(const struct perf_event *event)
{
	return READ_ONCE(event->state) < PERF_EVENT_STATE_INACTIVE;
}

bool kwatt_counter_is_dead(const struct kwatt_counter *counter, int cpu)
{
	return counter->on_cpu[cpu] && READ_ONCE(counter->on_cpu[cpu]->oncpu) != cpu;
}

/* The perf type of @cpu's own PMU, which is the one that counts its cycles. 0 if it has none. */
static u32 core_type_of(int cpu)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_HARDWARE, .size = sizeof(attr), .disabled = 1 };
	struct perf_event *cycles = perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);
	u32 type;

	if (IS_ERR(cycles))
		return 0;
	type = cycles->pmu->type;
	perf_event_release_kernel(cycles);
	return type;
}

static struct perf_event *create_event(const struct kwatt_event *event, int cpu)
{
	struct perf_event_attr attr = {
		.type = event->type == KWATT_TYPE_CORE ? core_type_of(cpu) ?: PERF_TYPE_RAW : event->type,
		.size = sizeof(attr),
		.config = event->config[0],
		.config1 = event->config[1],
		.config2 = event->config[2],
		.pinned = 1,
	};

	return perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);
}

/* Whether one more event like this would still find a slot on @cpu. */
bool kwatt_counter_has_spare(const struct kwatt_counter *counter, int cpu)
{
	struct perf_event *probe = create_event(&counter->event, cpu);
	bool fits;

	if (IS_ERR(probe))
		return false;
	fits = !is_dead(probe);
	perf_event_release_kernel(probe);
	return fits;
}

struct activity_check {
	struct perf_event *event;
	bool active;
};

static void check_activity(void *data)
{
	struct activity_check *check = data;

	check->active = kwatt_event_update(check->event, smp_processor_id());
}

static int check_event(struct perf_event *event, const char *name, int cpu,
		       struct kwatt_reason *why)
{
	struct activity_check check = { .event = event };

	if (event->cpu != cpu || event->pmu->task_ctx_nr == perf_invalid_context)
		return kwatt_refuse(why, -EINVAL,
				    "counter '%s' belongs to a package or device, not to one CPU",
				    name);

	smp_call_function_single(cpu, check_activity, &check, true);
	if (!check.active)
		return kwatt_refuse(why, -ENOSPC,
				    "counter '%s' does not fit in CPU %d's PMU: use fewer events, unload the old model, or free one with sysctl kernel.nmi_watchdog=0",
				    name, cpu);
	return 0;
}

/* Makes sure that the counter is counting on @cpu. */
int kwatt_counter_open(struct kwatt_counter *counter, int cpu, struct kwatt_reason *why)
{
	const char *name = counter->event.name;
	struct perf_event *event;
	int err;

	if (counter->on_cpu[cpu])
		return check_event(counter->on_cpu[cpu], name, cpu, why);
	if (counter->event.type == PERF_TYPE_BREAKPOINT)
		return kwatt_refuse(why, -EINVAL, "counter '%s' is a breakpoint", name);

	event = create_event(&counter->event, cpu);
	if (event == ERR_PTR(-ENOENT))
		return kwatt_refuse(why, -ENOENT,
				    "no PMU of CPU %d has counter '%s'%s: use a model without it",
				    cpu, name, core_type_of(cpu) ? "" : " (most VMs have none)");
	if (IS_ERR(event))
		return kwatt_refuse(why, PTR_ERR(event), "perf refuses counter '%s' on CPU %d: %pe",
				    name, cpu, event);

	err = check_event(event, name, cpu, why);
	if (err)
		perf_event_release_kernel(event);
	else
		counter->on_cpu[cpu] = event;
	return err;
}
