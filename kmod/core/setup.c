// SPDX-License-Identifier: GPL-2.0-only
/*
 * Building a config. Everything that can fail happens here, before the running
 * config is touched.
 */

#include <linux/sched/clock.h>
#include <linux/slab.h>
#include <linux/sort.h>

#include "core/cpu.h"
#include "core/setup.h"
#include "core/slopes.h"

#define TIMED_READS 8

static const struct kwatt_event cycles_event = {
	.name = "cycles",
	.source = KWATT_SOURCE_PERF,
	.type = PERF_TYPE_HARDWARE,
	.config = { PERF_COUNT_HW_CPU_CYCLES },
};

/* Returns the index of @event among the config's, or an error. */
static int add_counter(struct kwatt_config *config, const struct kwatt_event *event)
{
	struct kwatt_counter *counter = kwatt_counter_get(event);

	if (!counter)
		return -ENOMEM;
	for (u32 index = 0; index < config->nr_events; index++) {
		if (config->counters[index] == counter) {
			kwatt_counter_put(counter);
			return index;
		}
	}
	config->counters[config->nr_events] = counter;
	return config->nr_events++;
}

static int add_event(struct kwatt_config *config, const struct kwatt_event *event, u16 *index,
		     u64 *os_counters, struct kwatt_reason *why)
{
	int ret = 0;

	if (event->source == KWATT_SOURCE_NONE)
		return kwatt_refuse(why, -EINVAL, "feature '%s' names no counter", event->name);
	if (event->source == KWATT_SOURCE_OS)
		*os_counters |= BIT_ULL(event->type);
	if (event->source == KWATT_SOURCE_PERF)
		ret = add_counter(config, event);
	if (ret < 0)
		return ret;
	*index = ret;
	return 0;
}

static int add_events(struct kwatt_config *config, struct kwatt_reason *why)
{
	const struct kwatt_tables *m = config->model ? &config->model->tables : NULL;
	const struct kwatt_recording *recording = config->recording;
	u64 os = 0;
	int err = 0;

	for (u32 i = 0; !err && m && i < kwatt_count(m, KWATT_FEATURES); i++)
		err = add_event(config, &m->features[i].event, &config->feature_event[i], &os, why);
	for (u32 i = 0; !err && recording && i < recording->nr_events; i++)
		err = add_event(config, &recording->events[i], &config->recorded_event[i], &os, why);
	err = err ?: config->os->open(os, why);
	if (!err)
		config->os_counters = os;
	return err;
}

static int compare_khz(const void *a, const void *b)
{
	return (int)*(const u32 *)a - (int)*(const u32 *)b;
}

/* Fills @grid with the domain's P-states and the recording's, once each and rising. */
static u32 merge_grids(const struct kwatt_config *config, u32 domain, u32 *grid)
{
	const struct kwatt_tables *m = config->model ? &config->model->tables : NULL;
	u32 count = 0, distinct = 0;

	for (u32 i = 0; m && i < kwatt_count(m, KWATT_COMPONENTS); i++) {
		const struct kwatt_component *c = &m->components[i];

		for (u32 s = 0; c->domain == domain && s < c->pstates.count; s++)
			grid[count++] = m->pstates[c->pstates.first + s].khz;
	}
	for (u32 i = 0; config->recording && i < config->recording->nr_grid; i++)
		grid[count++] = config->recording->grid_khz[i];

	sort(grid, count, sizeof(*grid), compare_khz, NULL);
	for (u32 i = 0; i < count; i++) {
		if (grid[i] && (!distinct || grid[i] != grid[distinct - 1]))
			grid[distinct++] = grid[i];
	}
	/* With no frequency at all, one bin at 0 kHz takes everything. */
	return distinct ?: 1;
}

static int create_bins(struct kwatt_config *config, struct kwatt_power_domain *domain)
{
	u32 *grid = kcalloc((KWATT_MAX_COMPONENTS + 1) * KWATT_MAX_PSTATES, sizeof(*grid),
			    GFP_KERNEL);
	u32 count, from_khz = 0;

	if (!grid)
		return -ENOMEM;
	count = merge_grids(config, domain->index, grid);
	domain->bins = kcalloc(count, sizeof(*domain->bins), GFP_KERNEL);
	if (domain->bins)
		domain->nr_bins = count;

	for (u32 i = 0; i < domain->nr_bins; i++) {
		u32 to_khz = i + 1 < count ? (grid[i] + grid[i + 1] + 1) / 2 : U32_MAX;

		domain->bins[i].khz = grid[i];
		domain->bins[i].from_khz = from_khz;
		domain->bins[i].width_khz = to_khz - from_khz;
		from_khz = to_khz;
	}
	kfree(grid);
	return domain->bins ? 0 : -ENOMEM;
}

static int assign_cpus(struct kwatt_config *config, struct kwatt_power_domain *domain, const char *list,
		       struct kwatt_reason *why)
{
	if (!zalloc_cpumask_var(&domain->cpus, GFP_KERNEL))
		return -ENOMEM;
	if (!list[0])
		cpumask_copy(domain->cpus, cpu_possible_mask);
	else if (cpulist_parse(list, domain->cpus) || cpumask_empty(domain->cpus) ||
		 !cpumask_subset(domain->cpus, cpu_possible_mask))
		return kwatt_refuse(why, -EINVAL, "'%s' wants CPUs %s, and this machine has %*pbl",
				    domain->name, list, cpumask_pr_args(cpu_possible_mask));

	for (struct kwatt_power_domain *other = config->domains; other < domain; other++) {
		if (cpumask_intersects(other->cpus, domain->cpus))
			return kwatt_refuse(why, -EINVAL, "'%s' and '%s' share only some CPUs",
					    other->name, domain->name);
	}
	return 0;
}

static int create_domains(struct kwatt_config *config, struct kwatt_reason *why)
{
	const struct kwatt_tables *m = config->model ? &config->model->tables : NULL;
	u32 count = m ? kwatt_count(m, KWATT_DOMAINS) : config->recording->nr_domains;
	int err = 0;

	for (u32 i = 0; !err && i < count; i++) {
		const struct kwatt_domain *given = m ? &m->domains[i] : &config->recording->domains[i];
		struct kwatt_power_domain *domain = &config->domains[config->nr_domains++];

		domain->name = given->name;
		domain->index = i;
		err = assign_cpus(config, domain, given->cpus, why) ?: create_bins(config, domain);
	}
	for (u32 i = 0; m && i < kwatt_count(m, KWATT_COMPONENTS); i++)
		config->domains[m->components[i].domain].range_uw +=
			m->components[i].max_uw - m->components[i].min_uw;
	return err;
}

int kwatt_config_open_cpu(struct kwatt_config *config, int cpu, struct kwatt_reason *why)
{
	int err = 0;

	if (kwatt_cpu_is_isolated(cpu))
		return 0;
	for (u32 index = 0; !err && index < config->nr_events; index++)
		err = kwatt_counter_open(config->counters[index], cpu, why);
	return err;
}

static int open_counters(struct kwatt_config *config, const struct cpumask *online,
			 struct kwatt_reason *why)
{
	int cpu, err = 0;

	kwatt_for_each_domain(domain, config) {
		for_each_cpu_and(cpu, domain->cpus, online)
			err = err ?: kwatt_config_open_cpu(config, cpu, why);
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
static void choose_clock(struct kwatt_config *config, const struct cpumask *online)
{
	u32 nr_asked = config->nr_events;
	struct kwatt_reason ignored;
	bool wanted = false;
	int index;

	kwatt_for_each_domain(domain, config)
		wanted |= domain->nr_bins > 1;
	if (!wanted)
		return;
	if (kwatt_cpu_has_aperf()) {
		config->clock = KWATT_CLOCK_APERF;
		return;
	}

	index = add_counter(config, &cycles_event);
	if (index < 0)
		return;
	if (index == nr_asked &&
	    (open_counters(config, online, &ignored) || !leaves_slot_free(config->counters[index]))) {
		kwatt_counter_put(config->counters[--config->nr_events]);
		return;
	}
	config->clock = KWATT_CLOCK_CYCLES;
	config->cycles_event = index;
}

/* The least of several tries, since an interrupt to the hypervisor can spoil any one. */
static void time_reads(void *data)
{
	struct kwatt_config *config = data;
	int cpu = smp_processor_id();

	config->read_ns = U64_MAX;
	for (u32 round = 0; round < TIMED_READS; round++) {
		u64 start_ns = local_clock();

		for (u32 i = 0; i < config->nr_events; i++)
			kwatt_event_update(config->counters[i]->on_cpu[cpu], cpu);
		config->read_ns = min(config->read_ns, local_clock() - start_ns);
	}
}

/* A read takes nanoseconds on hardware, and microseconds in a VM, where it traps. */
static void measure_read_cost(struct kwatt_config *config)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		bool open = config->nr_events;

		for (u32 i = 0; i < config->nr_events; i++)
			open = open && config->counters[i]->on_cpu[cpu];
		if (open && !smp_call_function_single(cpu, time_reads, config, true))
			return;
	}
}

static int alloc_buffers(struct kwatt_config *config, struct kwatt_power_domain *domain)
{
	int cpu, count = 0;

	domain->members = kcalloc(cpumask_weight(domain->cpus) + 1, sizeof(*domain->members), GFP_KERNEL);
	domain->events = kvcalloc(1 + domain->nr_bins, config->nr_events * sizeof(u64), GFP_KERNEL);
	if (!domain->members || !domain->events)
		return -ENOMEM;
	for (u32 i = 0; i < domain->nr_bins; i++)
		domain->bins[i].sum.events = domain->events + (1 + i) * config->nr_events;
	for_each_cpu(cpu, domain->cpus) {
		config->cpus[cpu] = kwatt_cpu_alloc(config, domain, cpu);
		if (!config->cpus[cpu])
			return -ENOMEM;
		domain->members[count++] = config->cpus[cpu];
	}
	return kwatt_slopes_init(config, domain);
}

void kwatt_config_count_cpus(struct kwatt_config *config)
{
	kwatt_for_each_domain(domain, config)
		WRITE_ONCE(domain->nr_present, cpumask_weight_and(domain->cpus, cpu_present_mask) ?: 1);
}

static int build(struct kwatt_config *config, const struct cpumask *online, struct kwatt_reason *why)
{
	int err = create_domains(config, why) ?: add_events(config, why) ?: open_counters(config, online, why);

	if (err)
		return err;
	choose_clock(config, online);
	measure_read_cost(config);
	kwatt_config_count_cpus(config);
	kwatt_for_each_domain(domain, config)
		err = err ?: alloc_buffers(config, domain);
	return err;
}

/* On success, every counter is counting on each sampled CPU of @online. */
struct kwatt_config *kwatt_config_create(const struct kwatt_model *model, const struct kwatt_recording *recording,
					 const struct kwatt_os_ops *os, const struct cpumask *online,
					 struct kwatt_reason *why)
{
	struct kwatt_config *config = kvzalloc(struct_size(config, cpus, nr_cpu_ids), GFP_KERNEL);
	int err;

	if (!config)
		return ERR_PTR(-ENOMEM);
	config->model = model;
	config->recording = recording;
	config->os = os;
	config->window_ns = (u64)NSEC_PER_MSEC * (model ? model->tables.image->window_ms : recording->window_ms);
	config->instant_shift = order_base_2(config->window_ns / KWATT_INSTANTS);
	config->deadline_ns = S64_MAX;
	seqcount_latch_init(&config->latch);
	for (u32 i = 0; i < KWATT_MAX_COMPONENTS; i++) {
		config->start[0].gains_ppm[i] = KWATT_PPM;
		config->tick_gains_ppm[i] = KWATT_PPM;
	}
	err = build(config, online, why);
	if (!err)
		return config;
	kwatt_config_free(config);
	return ERR_PTR(err);
}

void kwatt_config_free(struct kwatt_config *config)
{
	int cpu;

	for_each_possible_cpu(cpu)
		kwatt_cpu_free(config->cpus[cpu]);
	kwatt_for_each_domain(domain, config) {
		kwatt_for_each_bin(bin, domain)
			kfree(bin->slopes[0]);
		kfree(domain->bins);
		kfree(domain->members);
		kvfree(domain->events);
		free_cpumask_var(domain->cpus);
	}
	while (config->nr_events)
		kwatt_counter_put(config->counters[--config->nr_events]);
	config->os->close(config->os_counters);
	kvfree(config);
}
