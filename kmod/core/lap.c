// SPDX-License-Identifier: GPL-2.0-only
/*
 * The energy of a span that a reader chooses, however short. A window's estimate mixes in what ran
 * before the span, through its other counts and through the model's history, which stands for a
 * meter's lag. A lap gives the full model the counts of the span alone, and books nothing.
 */

#include <linux/sched/clock.h>
#include <linux/slab.h>

#include "core/cpu.h"
#include "core/estimate.h"
#include "core/lap.h"
#include "core/meter.h"

/* One set of mean rates cannot stand for more than a few windows. */
#define LONGEST_LAP_NS	(10 * NSEC_PER_SEC)

struct kwatt_stopwatch {
	u32 changes;		/* the meter's; every change starts the CPUs' totals again */
	u32 half;
	u64 ns;
	u64 booked_uj;
	u64 os_totals[KWATT_MAX_COMPONENTS][KWATT_NR_OS_COUNTERS];
	struct kwatt_past os;
	u64 samples[];		/* for each CPU, in two halves: at the last lap, and at this one */
};

static size_t sample_words(const struct kwatt_config *config)
{
	return sizeof(struct kwatt_sample) / sizeof(u64) + config->nr_events;
}

static struct kwatt_sample *sample_of(struct kwatt_stopwatch *watch, const struct kwatt_cpu *c, u32 half)
{
	return (struct kwatt_sample *)&watch->samples[(2 * c->cpu + half) * sample_words(c->config)];
}

static void estimate_domain(struct kwatt_stopwatch *watch, const struct kwatt_config *config, const struct kwatt_power_domain *domain,
			    struct kwatt_lap *lap, struct kwatt_estimate *estimate)
{
	struct kwatt_sums sums = {
		.config = config, .domain = domain, .type = KWATT_SPAN_LAP, .binned = true, .os = &watch->os,
		.nr_events = config->nr_events, .total.events = domain->events,
	};

	config->os->read_domain(config->os_counters, domain, lap->length_ns, watch->os_totals[domain->index], watch->os.os_milli);
	watch->os.least_running_ppm = kwatt_least_running_ppm(config, watch->os.os_milli);
	kwatt_sum_start_lap(&sums);
	kwatt_for_each_member(c, domain) {
		struct kwatt_sample *from = sample_of(watch, c, watch->half), *to = sample_of(watch, c, !watch->half);

		if (!c->window.included)
			continue;
		kwatt_sum_add_lap(&sums, c, from, to, lap->length_ns);
		lap->slopes_uj += kwatt_kfj_to_uj(to->energy_kfj - from->energy_kfj);
	}
	kwatt_sum_finish_lap(&sums, watch->ns, lap->length_ns);
	watch->os.util_ppm = kwatt_sums_util_ppm(&sums);
	lap->busy_ns += sums.busy_ns;
	kwatt_estimate_fully(&sums, NULL, estimate);
}

static void take_lap(struct kwatt_stopwatch *watch, const struct kwatt_config *config, struct kwatt_lap *lap)
{
	struct kwatt_estimate estimate = {};

	config->os->read_machine(config->os_counters);
	kwatt_cpu_sample_all();
	lap->length_ns = max_t(s64, local_clock() - watch->ns, 1);
	kwatt_for_each_domain(domain, config)
		estimate_domain(watch, config, domain, lap, &estimate);
	kwatt_finish_estimate(&config->model->tables, &estimate);
	lap->uj = kwatt_to_uj(estimate.total_uw, lap->length_ns);
	kwatt_for_each_domain(domain, config)
		lap->dynamic_uj += kwatt_to_uj(kwatt_dynamic_uw(&config->model->tables, &estimate, domain->index), lap->length_ns);
	watch->ns += lap->length_ns;
	watch->half = !watch->half;
}

/* The first lap has no length. One that is long, or in which the meter has changed, gets the windows' energy. */
static int lap_locked(struct kwatt_stopwatch **watch, const struct kwatt_meter *meter, struct kwatt_lap *lap)
{
	struct kwatt_stopwatch *old = *watch, *now = old;
	u64 open_ns, booked_uj = kwatt_energy.uj[0] + kwatt_window_peek_uj(meter->config, &open_ns);

	if (!old || old->changes != meter->changes || local_clock() - old->ns > LONGEST_LAP_NS)
		now = kvzalloc(struct_size(now, samples, 2 * nr_cpu_ids * sample_words(meter->config)), GFP_KERNEL);
	if (!now)
		return -ENOMEM;
	take_lap(now, meter->config, lap);
	if (now != old) {
		*lap = (struct kwatt_lap){ old ? now->ns - old->ns : 0, old ? max_t(s64, booked_uj - old->booked_uj, 0) : 0 };
		kvfree(old);
	}
	now->changes = meter->changes;
	now->booked_uj = booked_uj;
	*watch = now;
	return 0;
}

int kwatt_lap(struct kwatt_stopwatch **watch, struct kwatt_lap *lap, struct kwatt_reason *why)
{
	const struct kwatt_meter *meter = kwatt_meter_lock();
	int err;

	*lap = (struct kwatt_lap){};
	err = meter->no_data ? kwatt_refuse(why, -ENODATA, "%s", meter->no_data) : lap_locked(watch, meter, lap);
	kwatt_meter_unlock();
	return err;
}
