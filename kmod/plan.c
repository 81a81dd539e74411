// SPDX-License-Identifier: GPL-2.0-only
/*
 * Building a plan: everything that can fail happens here, before the running
 * plan is touched.
 */

#include <linux/slab.h>
#include <linux/sort.h>

#include "counter.h"
#include "cpu.h"
#include "frequency.h"
#include "plan.h"

static const struct kwatt_event cycles_event = {
	.name = "cycles",
	.source = KWATT_SOURCE_PERF,
	.type = PERF_TYPE_HARDWARE,
	.config = { PERF_COUNT_HW_CPU_CYCLES },
};

/* Returns the slot that counts @event, or an error. */
static int add_slot(struct kwatt_plan *plan, const struct kwatt_event *event)
{
	struct kwatt_counter *counter = kwatt_counter_get(event);

	if (!counter)
		return -ENOMEM;
	for (u32 slot = 0; slot < plan->nr_slots; slot++) {
		if (plan->counters[slot] == counter) {
			kwatt_counter_put(counter);
			return slot;
		}
	}
	plan->counters[plan->nr_slots] = counter;
	return plan->nr_slots++;
}

static int add_event(struct kwatt_plan *plan, const struct kwatt_event *event, u16 *slot,
		     u64 *os_counters, struct kwatt_reason *why)
{
	int ret = 0;

	if (event->source == KWATT_SOURCE_NONE)
		return kwatt_refuse(why, -EINVAL, "feature '%s' names no counter", event->name);
	if (event->source == KWATT_SOURCE_OS)
		*os_counters |= BIT_ULL(event->type);
	if (event->source == KWATT_SOURCE_PERF)
		ret = add_slot(plan, event);
	if (ret < 0)
		return ret;
	*slot = ret;
	return 0;
}

static int add_events(struct kwatt_plan *plan, struct kwatt_reason *why)
{
	const struct kwatt_tables *m = plan->model ? &plan->model->tables : NULL;
	const struct kwatt_recording *recording = plan->recording;
	u64 os = 0;
	int err = 0;

	for (u32 i = 0; !err && m && i < kwatt_count(m, KWATT_FEATURES); i++)
		err = add_event(plan, &m->features[i].event, &plan->feature_slot[i], &os, why);
	for (u32 i = 0; !err && recording && i < recording->nr_events; i++)
		err = add_event(plan, &recording->events[i], &plan->recorded_slot[i], &os, why);
	err = err ?: kwatt_os_open(os, why);
	if (!err)
		plan->os_counters = os;
	return err;
}

static int compare_khz(const void *a, const void *b)
{
	return (int)*(const u32 *)a - (int)*(const u32 *)b;
}

/* Fills @grid with the domain's P-states and the recording's, once each and rising. */
static u32 merge_grids(const struct kwatt_plan *plan, u32 domain, u32 *grid)
{
	const struct kwatt_tables *m = plan->model ? &plan->model->tables : NULL;
	u32 count = 0, distinct = 0;

	for (u32 i = 0; m && i < kwatt_count(m, KWATT_COMPONENTS); i++) {
		const struct kwatt_component *c = &m->components[i];

		for (u32 s = 0; c->domain == domain && s < c->pstates.count; s++)
			grid[count++] = m->pstates[c->pstates.first + s].khz;
	}
	for (u32 i = 0; plan->recording && i < plan->recording->nr_grid; i++)
		grid[count++] = plan->recording->grid_khz[i];

	sort(grid, count, sizeof(*grid), compare_khz, NULL);
	for (u32 i = 0; i < count; i++) {
		if (grid[i] && (!distinct || grid[i] != grid[distinct - 1]))
			grid[distinct++] = grid[i];
	}
	/* With no frequency at all, one bin at 0 kHz takes everything. */
	return distinct ?: 1;
}

static int create_bins(struct kwatt_plan *plan, struct kwatt_group *group)
{
	u32 *grid = kcalloc((KWATT_MAX_COMPONENTS + 1) * KWATT_MAX_PSTATES, sizeof(*grid),
			    GFP_KERNEL);
	u32 count, from_khz = 0;

	if (!grid)
		return -ENOMEM;
	count = merge_grids(plan, group - plan->groups, grid);
	group->bins = kcalloc(count, sizeof(*group->bins), GFP_KERNEL);
	if (group->bins)
		group->nr_bins = count;

	for (u32 i = 0; i < group->nr_bins; i++) {
		u32 to_khz = i + 1 < count ? (grid[i] + grid[i + 1] + 1) / 2 : U32_MAX;

		group->bins[i].khz = grid[i];
		group->bins[i].from_khz = from_khz;
		group->bins[i].width_khz = to_khz - from_khz;
		from_khz = to_khz;
	}
	kfree(grid);
	return group->bins ? 0 : -ENOMEM;
}

static int assign_cpus(struct kwatt_plan *plan, struct kwatt_group *group, const char *list,
		       struct kwatt_reason *why)
{
	if (!zalloc_cpumask_var(&group->cpus, GFP_KERNEL))
		return -ENOMEM;
	if (!list[0])
		cpumask_copy(group->cpus, cpu_possible_mask);
	else if (cpulist_parse(list, group->cpus) || cpumask_empty(group->cpus) ||
		 !cpumask_subset(group->cpus, cpu_possible_mask))
		return kwatt_refuse(why, -EINVAL, "'%s' wants CPUs %s, and this machine has %*pbl",
				    group->name, list, cpumask_pr_args(cpu_possible_mask));

	for (struct kwatt_group *other = plan->groups; other < group; other++) {
		if (cpumask_intersects(other->cpus, group->cpus))
			return kwatt_refuse(why, -EINVAL, "'%s' and '%s' share only some CPUs",
					    other->name, group->name);
	}
	return 0;
}

static int create_groups(struct kwatt_plan *plan, struct kwatt_reason *why)
{
	const struct kwatt_tables *m = plan->model ? &plan->model->tables : NULL;
	u32 count = m ? kwatt_count(m, KWATT_DOMAINS) : plan->recording->nr_domains;
	int err = 0;

	for (u32 i = 0; !err && i < count; i++) {
		const struct kwatt_domain *domain = m ? &m->domains[i] : &plan->recording->domains[i];
		struct kwatt_group *group = &plan->groups[plan->nr_groups++];

		group->name = domain->name;
		err = assign_cpus(plan, group, domain->cpus, why) ?: create_bins(plan, group);
	}
	for (u32 i = 0; m && i < kwatt_count(m, KWATT_COMPONENTS); i++)
		plan->groups[m->components[i].domain].max_uw +=
			m->components[i].max_uw - m->components[i].min_uw;
	return err;
}

int kwatt_plan_open_cpu(struct kwatt_plan *plan, int cpu, struct kwatt_reason *why)
{
	int err = 0;

	if (kwatt_cpu_is_isolated(cpu))
		return 0;
	for (u32 slot = 0; !err && slot < plan->nr_slots; slot++)
		err = kwatt_counter_open(plan->counters[slot], cpu, why);
	return err;
}

static int open_counters(struct kwatt_plan *plan, const struct cpumask *online,
			 struct kwatt_reason *why)
{
	int cpu, err = 0;

	kwatt_for_each_group(group, plan) {
		for_each_cpu_and(cpu, group->cpus, online)
			err = err ?: kwatt_plan_open_cpu(plan, cpu, why);
	}
	return err;
}

static bool leaves_slot_free(const struct kwatt_counter *counter)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		if (counter->on_cpu[cpu] && !kwatt_counter_has_spare(counter, cpu))
			return false;
	}
	return true;
}

/*
 * Frequency is measured only where it picks between bins. A cycle counter that
 * nobody asked for is a bonus: it must not take the PMU's last slot.
 */
static void choose_clock(struct kwatt_plan *plan, const struct cpumask *online)
{
	u32 asked_slots = plan->nr_slots;
	struct kwatt_reason ignored;
	bool wanted = false;
	int slot;

	kwatt_for_each_group(group, plan)
		wanted |= group->nr_bins > 1;
	if (!wanted)
		return;
	if (kwatt_cpu_has_aperf()) {
		plan->clock = KWATT_CLOCK_APERF;
		return;
	}

	slot = add_slot(plan, &cycles_event);
	if (slot < 0)
		return;
	if (slot == asked_slots &&
	    (open_counters(plan, online, &ignored) || !leaves_slot_free(plan->counters[slot]))) {
		kwatt_counter_put(plan->counters[--plan->nr_slots]);
		return;
	}
	plan->clock = KWATT_CLOCK_CYCLES;
	plan->cycles_slot = slot;
}

static int alloc_buffers(struct kwatt_plan *plan, struct kwatt_group *group)
{
	int cpu;

	group->history = kzalloc(sizeof(*group->history), GFP_KERNEL);
	group->os = kzalloc(sizeof(*group->os), GFP_KERNEL);
	if (!group->history || !group->os)
		return -ENOMEM;
	kwatt_for_each_bin(bin, group) {
		bin->slopes = kzalloc(struct_size(bin->slopes, count_fj, plan->nr_slots), GFP_KERNEL);
		bin->spare = kzalloc(struct_size(bin->spare, count_fj, plan->nr_slots), GFP_KERNEL);
		bin->sum = kzalloc(plan->tally_bytes, GFP_KERNEL);
		if (!bin->slopes || !bin->spare || !bin->sum)
			return -ENOMEM;
	}
	for_each_cpu(cpu, group->cpus) {
		plan->cpus[cpu] = kwatt_cpu_alloc(plan, group, cpu);
		if (!plan->cpus[cpu])
			return -ENOMEM;
	}
	return 0;
}

/* On success, every counter is counting on each sampled CPU of @online. */
struct kwatt_plan *kwatt_plan_create(const struct kwatt_model *model,
				     const struct kwatt_recording *recording,
				     const struct cpumask *online, struct kwatt_reason *why)
{
	struct kwatt_plan *plan = kvzalloc(struct_size(plan, cpus, nr_cpu_ids), GFP_KERNEL);
	int err;

	if (!plan)
		return ERR_PTR(-ENOMEM);
	plan->model = model;
	plan->recording = recording;
	plan->window_ns = (u64)NSEC_PER_MSEC *
			  (model ? model->tables.image->window_ms : recording->window_ms);

	err = create_groups(plan, why) ?: add_events(plan, why) ?: open_counters(plan, online, why);
	if (!err)
		choose_clock(plan, online);
	plan->tally_bytes = sizeof(struct kwatt_tally) + plan->nr_slots * sizeof(u64);
	kwatt_for_each_group(group, plan)
		err = err ?: alloc_buffers(plan, group);

	if (err) {
		kwatt_plan_free(plan);
		return ERR_PTR(err);
	}
	return plan;
}

void kwatt_plan_free(struct kwatt_plan *plan)
{
	int cpu;

	for_each_possible_cpu(cpu)
		kvfree(plan->cpus[cpu]);
	kwatt_for_each_group(group, plan) {
		kwatt_for_each_bin(bin, group) {
			kfree(bin->slopes);
			kfree(bin->spare);
			kfree(bin->sum);
		}
		kfree(group->bins);
		kfree(group->history);
		kfree(group->os);
		free_cpumask_var(group->cpus);
	}
	while (plan->nr_slots)
		kwatt_counter_put(plan->counters[--plan->nr_slots]);
	kwatt_os_close(plan->os_counters);
	kvfree(plan);
}
