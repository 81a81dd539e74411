// SPDX-License-Identifier: GPL-2.0-only
/*
 * Readings for any context. They reach the config by RCU and make the quick
 * estimate on the stack, so they never wait for the meter's lock.
 */

#include <linux/export.h>
#include <linux/sched/clock.h>
#include <kwatt/api.h>

#include "core/cpu.h"
#include "core/estimate.h"
#include "core/meter.h"

struct query {
	enum kwatt_span_type type;
	const struct cpumask *cpus;	/* these three are for a tick */
	u32 khz;
	enum kwatt_load load;

	const struct kwatt_config *config;
	u64 now_ns;
	u64 oldest_ns;
	u64 start_uj;			/* the energy at @oldest_ns, for the open window */
	struct kwatt_estimate estimate;
};

/* The quick estimate of an open window may be a little above what it books in the end. */
static atomic64_t most_uj[KWATT_MAX_CHANNELS];

/* Under rcu_read_lock(). */
static int start_query(struct query *q, int component)
{
	q->config = kwatt_meter_live_config();
	if (!q->config)
		return -ENODATA;
	if (component < KWATT_MACHINE || component >= (int)kwatt_count(&q->config->model->tables, KWATT_COMPONENTS))
		return -EINVAL;
	return 0;
}

static noinline_for_stack void add_domain(struct query *q, const struct kwatt_power_domain *domain, u32 half)
{
	u64 events[KWATT_MAX_FEATURES];
	struct kwatt_sums sums = {
		.config = q->config,
		.domain = domain,
		.type = q->type,
		.half = half,
		.nr_events = min_t(u32, q->config->nr_events, ARRAY_SIZE(events)),
		.total.events = events,
	};

	if (q->type == KWATT_SPAN_TICK)
		kwatt_sum_tick(&sums, q->cpus, q->khz, q->now_ns);
	else
		kwatt_sum_window(&sums, q->now_ns, false);
	kwatt_estimate_quickly(&sums, q->load, q->type == KWATT_SPAN_TICK ? q->config->tick_gains_ppm :
					       q->config->start[half].gains_ppm, &q->estimate);
	q->oldest_ns = min(q->oldest_ns, sums.oldest_ns);
}

static void estimate(struct query *q, int component)
{
	const struct kwatt_config *config = q->config;
	unsigned int seq;

	do {
		seq = raw_read_seqcount_latch(&config->latch);
		q->now_ns = local_clock();
		q->oldest_ns = q->type == KWATT_SPAN_TICK ? q->now_ns : min(config->start[seq & 1].ns, q->now_ns);
		q->start_uj = config->start[seq & 1].energy_uj[1 + component];
		q->estimate = (struct kwatt_estimate){};
		kwatt_for_each_domain(domain, config) {
			if (cpumask_intersects(q->cpus, domain->cpus))
				add_domain(q, domain, seq & 1);
		}
	} while (kwatt_latch_retry(&config->latch, seq));
}

static u64 finished_uw(struct query *q, int component)
{
	kwatt_finish_estimate(&q->config->model->tables, &q->estimate);
	return component == KWATT_MACHINE ? q->estimate.total_uw : q->estimate.parts[component].uw;
}

static int check_tick(const struct query *q, struct kwatt_reading *reading)
{
	reading->age_ns = q->now_ns - q->oldest_ns;
	if (READ_ONCE(q->config->lost))
		return -ENODATA;
	return q->load == KWATT_LOAD_PRESENT && q->now_ns < READ_ONCE(q->config->ticks_known_ns) ? -EAGAIN : 0;
}

int kwatt_read_power(int component, struct kwatt_reading *reading)
{
	struct query q = { .type = KWATT_SPAN_TICK, .cpus = cpu_possible_mask };
	int err;

	rcu_read_lock();
	err = start_query(&q, component);
	if (!err) {
		estimate(&q, component);
		reading->value = finished_uw(&q, component);
		err = check_tick(&q, reading);
	}
	rcu_read_unlock();
	return err;
}
EXPORT_SYMBOL_GPL(kwatt_read_power);

/* The estimate is left unfinished, in which state it is these CPUs' part of the whole. */
int kwatt_predict_power(const struct cpumask *cpus, u32 khz, enum kwatt_load load,
			struct kwatt_reading *reading)
{
	struct query q = { .type = KWATT_SPAN_TICK, .cpus = cpus, .khz = min(khz, KWATT_MAX_KHZ), .load = load };
	s64 weighted_uw = 0;
	int err;

	rcu_read_lock();
	err = start_query(&q, KWATT_MACHINE);
	if (!err) {
		estimate(&q, KWATT_MACHINE);
		err = check_tick(&q, reading);
	}
	rcu_read_unlock();
	for (u32 i = 0; i < KWATT_MAX_COMPONENTS; i++)
		weighted_uw += q.estimate.parts[i].uw;
	reading->value = div_u64(max(weighted_uw, 0LL), KWATT_PPM);
	return err;
}
EXPORT_SYMBOL_GPL(kwatt_predict_power);

int kwatt_read_energy(int component, struct kwatt_reading *reading)
{
	struct query q = { .type = KWATT_SPAN_OPEN, .cpus = cpu_possible_mask };
	s64 uj, most;
	int err;

	rcu_read_lock();
	err = start_query(&q, component);
	if (!err) {
		estimate(&q, component);
		uj = q.start_uj + kwatt_to_uj(finished_uw(&q, component), q.now_ns - q.oldest_ns);
		most = atomic64_read(&most_uj[1 + component]);
		while (most < uj && !atomic64_try_cmpxchg(&most_uj[1 + component], &most, uj))
			;
		reading->value = max(most, uj);
		reading->age_ns = min_t(u64, q.now_ns - q.oldest_ns, TICK_NSEC);
	}
	rcu_read_unlock();
	return err;
}
EXPORT_SYMBOL_GPL(kwatt_read_energy);

static int read_cpu(int cpu, bool energy, struct kwatt_reading *reading)
{
	struct query q = { .now_ns = local_clock() };
	struct kwatt_tick tick = {};
	struct kwatt_cpu *c;
	int err;

	rcu_read_lock();
	err = start_query(&q, KWATT_MACHINE);
	c = !err && cpu >= 0 && cpu < nr_cpu_ids ? q.config->cpus[cpu] : NULL;
	if (!c) {
		err = err ?: -EINVAL;
	} else if (energy) {
		reading->value = READ_ONCE(per_cpu(kwatt_cpu_uj, cpu));
		reading->age_ns = q.now_ns - min(kwatt_window_start_ns(q.config), q.now_ns);
	} else if (!kwatt_cpu_is_running(c) || kwatt_cpu_is_isolated(cpu)) {
		err = -ENODATA;
	} else {
		kwatt_read_tick(c, q.now_ns, &tick);
		q.oldest_ns = min(tick.at_ns ?: q.now_ns, q.now_ns);
		reading->value = tick.uw;
		err = check_tick(&q, reading);
	}
	rcu_read_unlock();
	return err;
}

int kwatt_read_cpu_power(int cpu, struct kwatt_reading *reading)
{
	return read_cpu(cpu, false, reading);
}
EXPORT_SYMBOL_GPL(kwatt_read_cpu_power);

int kwatt_read_cpu_energy(int cpu, struct kwatt_reading *reading)
{
	return read_cpu(cpu, true, reading);
}
EXPORT_SYMBOL_GPL(kwatt_read_cpu_energy);

int kwatt_read_khz(const struct cpumask *cpus, struct kwatt_reading *reading)
{
	struct query q = { .now_ns = local_clock() };
	u64 busy_ns = 0, cycles = 0;
	int cpu, err;

	q.oldest_ns = q.now_ns;
	rcu_read_lock();
	err = start_query(&q, KWATT_MACHINE);
	for_each_cpu_and(cpu, cpus, err ? cpu_none_mask : cpu_online_mask) {
		struct kwatt_tick tick = {};

		if (q.config->cpus[cpu] && kwatt_cpu_is_running(q.config->cpus[cpu]))
			kwatt_read_tick(q.config->cpus[cpu], q.now_ns, &tick);
		busy_ns += tick.busy_ns;
		cycles += kwatt_to_cycles(tick.khz, tick.busy_ns);
		q.oldest_ns = min(q.oldest_ns, tick.at_ns ?: q.now_ns);
	}
	err = err ?: check_tick(&q, reading);
	rcu_read_unlock();
	reading->value = kwatt_mean_khz(cycles, busy_ns);
	return err;
}
EXPORT_SYMBOL_GPL(kwatt_read_khz);

int kwatt_error_ppm(void)
{
	const struct kwatt_config *config;
	int ret = -ENODATA;

	rcu_read_lock();
	config = kwatt_meter_live_config();
	if (config) {
		const struct kwatt_image *image = config->model->tables.image;

		ret = kwatt_is_calibrated(image) ? min_t(u32, image->error_ppm, INT_MAX) : -ENOENT;
	}
	rcu_read_unlock();
	return ret;
}
EXPORT_SYMBOL_GPL(kwatt_error_ppm);
