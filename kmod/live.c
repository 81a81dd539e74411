// SPDX-License-Identifier: GPL-2.0-only
/*
 * Readings for any context. They reach the plan by RCU and sum on the stack, so
 * they share nothing with the sampler and never wait for it.
 */

#include <linux/export.h>
#include <linux/sched/clock.h>
#include <kwatt/api.h>

#include "fixed.h"
#include "sampler.h"
#include "tally.h"

/* Some of a domain's CPUs, summed. The model's counters have the plan's first slots. */
struct part {
	const struct kwatt_bin *bin;
	u64 ns;
	s64 drift;	/* from @bin's frequency */
	u64 busy_ns;
	u64 isolated_busy_ns;
	u64 counts[KWATT_MAX_FEATURES];
};

struct question {
	const struct kwatt_plan *plan;
	const struct cpumask *cpus;
	u32 khz;
	enum kwatt_load load;
	u64 now_ns;
	u64 oldest_ns;
	u32 recent_ppm;		/* of the open window: its first period. 0 for a tick */
	struct kwatt_estimate answer;
};

static atomic64_t most_uj[KWATT_MAX_CHANNELS];

static u32 model_slots(const struct kwatt_plan *plan)
{
	return min_t(u32, plan->nr_slots, KWATT_MAX_FEATURES);
}

static void start_part(const struct kwatt_plan *plan, struct part *part, const struct kwatt_bin *bin)
{
	memset(part, 0, offsetof(struct part, counts) + model_slots(plan) * sizeof(u64));
	part->bin = bin;
}

/* Counts were at their most at the top frequency, and follow the clock from there. */
static void make_worst(const struct kwatt_group *group, const struct kwatt_tables *m,
		       struct kwatt_row *row)
{
	u32 top_khz = group->bins[group->nr_bins - 1].khz;

	for (u32 i = 0; i < kwatt_count(m, KWATT_FEATURES); i++) {
		const struct kwatt_feature *f = &m->features[i];

		if (f->event.source == KWATT_SOURCE_PERF && row->khz && row->khz < top_khz)
			kwatt_set_input(m, row, i, div_s64((s64)f->trained_max * row->khz, top_khz));
		else if (f->event.source != KWATT_SOURCE_KHZ && f->event.source != KWATT_SOURCE_UTIL)
			kwatt_set_input(m, row, i, f->trained_max);
	}
}

/* As kwatt_recall(), which writes. After the recent time, the present stands in for the past. */
static void peek_at_history(const struct question *q, const struct kwatt_history *history,
			    struct kwatt_row *row)
{
	const struct kwatt_tables *m = &q->plan->model->tables;

	for (u32 i = 0; i < kwatt_count(m, KWATT_FEATURES); i++) {
		if (m->features[i].memory)
			row->inputs[i] += div_s64(((s64)READ_ONCE(history->past[i]) - row->inputs[i]) *
						  q->recent_ppm, KWATT_PPM);
	}
}

/* Adds @part as a row. All of the domain's @nr_running CPUs together have @total_ns. */
static noinline_for_stack void add_part(struct question *q, const struct kwatt_group *group,
					const struct part *part, u64 total_ns, u32 nr_running)
{
	u64 span_ns = div_u64(part->ns, nr_running) ?: 1;
	u64 capacity_ns = span_ns * READ_ONCE(group->nr_present);
	const struct kwatt_sample sample = {
		.khz = kwatt_drifted_khz(part->bin, part->drift, part->ns),
		.share_ppm = kwatt_ratio_ppm(part->ns, total_ns),
		/* At worst, the CPUs that are offline come back. */
		.util_ppm = q->load == KWATT_LOAD_WORST ? KWATT_PPM : kwatt_ratio_ppm(part->busy_ns, capacity_ns),
		.isolated_util_ppm = kwatt_ratio_ppm(part->isolated_busy_ns, capacity_ns),
		.span_ns = span_ns,
		.after_window = true,
		.lapsed_ppm = q->recent_ppm ? KWATT_PPM - q->recent_ppm : 0,
		.counts = part->counts,
	};
	struct kwatt_row row;

	kwatt_estimate_fill_row(q->plan, group, &sample, &row);
	if (q->load == KWATT_LOAD_WORST)
		make_worst(group, &q->plan->model->tables, &row);
	if (q->recent_ppm && READ_ONCE(group->history->known))
		peek_at_history(q, group->history, &row);
	kwatt_add_row(&q->plan->model->tables, &row, &q->answer, NULL);
}

static void add_time(struct part *part, const struct kwatt_cpu *c, u64 ns, u32 khz)
{
	part->ns += ns;
	part->drift += kwatt_drift(part->bin, khz, ns);
	part->isolated_busy_ns += mul_u64_u32_div(ns, READ_ONCE(c->isolated_busy_ppm), KWATT_PPM);
}

/* A tick that lands in here gives counts that are one newer than their period, which is as long. */
static void add_tick(struct question *q, struct part *part, struct kwatt_cpu *c,
		     const struct kwatt_fast *fast)
{
	u64 gain;

	add_time(part, c, TICK_NSEC, q->khz ?: fast->khz);
	if (q->load != KWATT_LOAD_PRESENT || !fast->period_ns)
		return;

	q->oldest_ns = min(q->oldest_ns, fast->at_ns);
	part->busy_ns += div64_u64(fast->busy_ns * TICK_NSEC, fast->period_ns);
	gain = div64_u64((u64)TICK_NSEC << 16, fast->period_ns);
	if (q->khz && fast->khz)
		gain = div_u64(gain * q->khz, fast->khz);
	for (u32 i = 0; i < model_slots(q->plan); i++)
		part->counts[i] += mul_u64_u64_shr(READ_ONCE(c->slots[i].recent), gain, 16);
}

static u32 count_running(const struct kwatt_plan *plan, const struct kwatt_group *group)
{
	u32 count = 0;
	int cpu;

	for_each_cpu(cpu, group->cpus)
		count += kwatt_cpu_is_running(plan->cpus[cpu]);
	return count;
}

/* A domain whose CPUs are all offline idles in its lowest state. */
static void add_offline(struct question *q, const struct kwatt_group *group, struct part *part)
{
	start_part(q->plan, part, group->bins);
	part->ns = TICK_NSEC;
	add_part(q, group, part, TICK_NSEC, 1);
}

/* A row for each bin that the CPUs are in, from the lowest up; with a frequency given, just one. */
static noinline_for_stack int add_last_ticks(struct question *q, const struct kwatt_group *group)
{
	const struct kwatt_bin *bin = group->bins, *end = bin + group->nr_bins;
	u32 nr_running = count_running(q->plan, group);
	struct part part;
	int cpu;

	if (!nr_running && cpumask_intersects(q->cpus, group->cpus))
		add_offline(q, group, &part);
	while (nr_running && bin < end) {
		const struct kwatt_bin *next = end;

		start_part(q->plan, &part, bin);
		for_each_cpu_and(cpu, group->cpus, q->cpus) {
			struct kwatt_cpu *c = q->plan->cpus[cpu];
			const struct kwatt_bin *own;
			struct kwatt_fast fast;

			if (!kwatt_cpu_is_running(c))
				continue;
			if (READ_ONCE(c->lost))
				return -ENODATA;
			kwatt_tally_read_fast(c, q->now_ns, &fast, NULL);
			own = q->khz ? bin : kwatt_find_bin(group, fast.khz);
			if (own > bin)
				next = min(next, own);
			else if (own == bin)
				add_tick(q, &part, c, &fast);
		}
		if (part.ns)
			add_part(q, group, &part, (u64)nr_running * TICK_NSEC, nr_running);
		bin = next;
	}
	return 0;
}

/* What @c has put into the part's bin since the last window, and the sleep that nobody has booked yet. */
static void add_untaken(struct question *q, struct part *part, struct kwatt_cpu *c)
{
	const struct kwatt_bin *bin = part->bin;
	const struct kwatt_tally *tally = kwatt_cpu_tally(c, c->tallies, bin);
	const struct kwatt_tally *taken = kwatt_cpu_tally(c, c->taken, bin);
	const struct kwatt_sleep *sleep = &c->sleeps[bin - c->group->bins];
	u64 ns = READ_ONCE(tally->ns) - READ_ONCE(taken->ns);
	s64 unbooked_ns = kwatt_cpu_slept_until_ns(c, q->now_ns) - atomic64_read(&c->booked_ns);
	u32 khz = READ_ONCE(c->khz);

	if (unbooked_ns > 0 && kwatt_find_bin(c->group, khz) == bin)
		add_time(part, c, unbooked_ns, khz);
	add_time(part, c, ns + atomic64_read(&sleep->ns), bin->khz);
	part->drift += READ_ONCE(tally->drift) - READ_ONCE(taken->drift) + atomic64_read(&sleep->drift);
	part->busy_ns += READ_ONCE(tally->busy_ns) - READ_ONCE(taken->busy_ns);
	for (u32 i = 0; ns && i < model_slots(q->plan); i++)
		part->counts[i] += READ_ONCE(tally->counts[i]) - READ_ONCE(taken->counts[i]);
}

static noinline_for_stack void add_open_window(struct question *q, const struct kwatt_group *group,
					       u64 length_ns)
{
	u32 nr_running = count_running(q->plan, group);
	struct part part;
	int cpu;

	if (!nr_running)
		add_offline(q, group, &part);
	kwatt_for_each_bin(bin, group) {
		start_part(q->plan, &part, bin);
		for_each_cpu(cpu, group->cpus) {
			if (nr_running && kwatt_cpu_is_running(q->plan->cpus[cpu]))
				add_untaken(q, &part, q->plan->cpus[cpu]);
		}
		if (part.ns)
			add_part(q, group, &part, length_ns * nr_running, nr_running);
	}
}

static int start_question(struct question *q, int component)
{
	q->plan = kwatt_sampler_live_plan();
	q->now_ns = local_clock();
	q->oldest_ns = q->now_ns;
	if (!q->plan)
		return -ENODATA;
	if (component < KWATT_MACHINE || component >= (int)kwatt_count(&q->plan->model->tables, KWATT_COMPONENTS))
		return -EINVAL;
	return 0;
}

/* Each row counts for its share, so some CPUs get their part of the whole. */
static int answer_by_tick(struct question *q, int component, struct kwatt_reading *reading)
{
	u64 weighted_uw = 0;
	int err;

	rcu_read_lock();
	err = start_question(q, component);
	for (u32 i = 0; !err && i < q->plan->nr_groups; i++)
		err = add_last_ticks(q, &q->plan->groups[i]);
	if (!err && q->load == KWATT_LOAD_PRESENT && !kwatt_sampler_knows_ticks(q->now_ns))
		err = -EAGAIN;
	rcu_read_unlock();

	for (int i = 0; i < KWATT_MAX_COMPONENTS; i++)
		weighted_uw += component == KWATT_MACHINE || component == i ? q->answer.component_uw[i] : 0;
	reading->value = div_u64(weighted_uw, KWATT_PPM);
	reading->age_ns = q->now_ns - q->oldest_ns;
	return err;
}

int kwatt_read_power(int component, struct kwatt_reading *reading)
{
	return answer_by_tick(&(struct question){ .cpus = cpu_possible_mask }, component, reading);
}
EXPORT_SYMBOL_GPL(kwatt_read_power);

int kwatt_predict_power(const struct cpumask *cpus, u32 khz, enum kwatt_load load,
			struct kwatt_reading *reading)
{
	struct question q = { .cpus = cpus, .khz = min(khz, KWATT_MAX_KHZ), .load = load };

	return answer_by_tick(&q, KWATT_MACHINE, reading);
}
EXPORT_SYMBOL_GPL(kwatt_predict_power);

/*
 * An idle window may go on for hours. What the last one left, its OS rates and its
 * history, stands for one period only: energy that is read too high stalls until it is true.
 */
static u64 open_window_uj(struct question *q, int component, u64 start_ns)
{
	s64 length_ns = q->now_ns - start_ns;

	if (length_ns <= 0)
		return 0;
	q->recent_ppm = kwatt_ratio_ppm(q->plan->window_ns, length_ns) ?: 1;
	for (u32 i = 0; i < q->plan->nr_groups; i++)
		add_open_window(q, &q->plan->groups[i], length_ns);
	kwatt_finish_estimate(&q->plan->model->tables, &q->answer);
	return kwatt_to_uj(component < 0 ? q->answer.total_uw : q->answer.component_uw[component], length_ns);
}

/* We may have interrupted the sampler as it ends a window. Then what is booked must do. */
int kwatt_read_energy(int component, struct kwatt_reading *reading)
{
	struct question q = {};
	u64 start_ns, open_uj;
	unsigned int seq;
	s64 uj, most;
	int err;

	rcu_read_lock();
	seq = kwatt_sampler_window_begin(&start_ns);
	err = start_question(&q, component);
	if (!err) {
		open_uj = seq & 1 ? 0 : open_window_uj(&q, component, start_ns);
		uj = kwatt_ledger_energy_uj(1 + component);
		reading->age_ns = q.now_ns - min(start_ns, q.now_ns);
		if (kwatt_sampler_window_held(seq)) {
			uj += open_uj;
			reading->age_ns = min_t(u64, reading->age_ns, TICK_NSEC);
		}
		most = atomic64_read(&most_uj[1 + component]);
		while (most < uj && !atomic64_try_cmpxchg(&most_uj[1 + component], &most, uj))
			;
		reading->value = max(most, uj);
	}
	rcu_read_unlock();
	return err;
}
EXPORT_SYMBOL_GPL(kwatt_read_energy);

static int read_cpu(int cpu, bool energy, struct kwatt_reading *reading)
{
	struct question q = {};
	struct kwatt_fast fast;
	struct kwatt_cpu *c;
	int err;

	rcu_read_lock();
	err = start_question(&q, KWATT_MACHINE);
	c = !err && cpu >= 0 && cpu < nr_cpu_ids ? q.plan->cpus[cpu] : NULL;
	if (!c) {
		err = err ?: -EINVAL;
	} else if (energy) {
		kwatt_sampler_window_begin(&q.oldest_ns);
		reading->value = kwatt_ledger_cpu_energy_uj(cpu);
	} else if (!kwatt_cpu_is_running(c) || READ_ONCE(c->lost) || kwatt_cpu_is_isolated(cpu)) {
		err = -ENODATA;
	} else if (!kwatt_sampler_knows_ticks(q.now_ns)) {
		err = -EAGAIN;
	} else {
		kwatt_tally_read_fast(c, q.now_ns, &fast, NULL);
		q.oldest_ns = fast.at_ns ?: q.now_ns;
		reading->value = fast.uw;
	}
	rcu_read_unlock();
	reading->age_ns = q.now_ns - min(q.oldest_ns, q.now_ns);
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

int kwatt_error_ppm(void)
{
	const struct kwatt_plan *plan;
	int ret = -ENODATA;

	rcu_read_lock();
	plan = kwatt_sampler_live_plan();
	if (plan) {
		const struct kwatt_image *image = plan->model->tables.image;

		ret = kwatt_is_calibrated(image) ? min_t(u32, image->error_ppm, INT_MAX) : -ENOENT;
	}
	rcu_read_unlock();
	return ret;
}
EXPORT_SYMBOL_GPL(kwatt_error_ppm);
