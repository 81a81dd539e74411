// SPDX-License-Identifier: GPL-2.0-only
/*
 * The window's work. Ending a window sums it, runs the full model, books the energy, and
 * leaves the next window its start, its past and its gains. A step in the load renews
 * the gains and slopes in between. Nothing else changes them, and least of all a reader.
 */

#include <linux/sched/clock.h>

#include "core/cpu.h"
#include "core/estimate.h"
#include "core/slopes.h"
#include "core/window.h"

#define CREATE_TRACE_POINTS
#include "core/trace.h"

#define IDLE_GROWTH	3
#define LONGEST_IDLE_NS	(600ULL * NSEC_PER_SEC)

/* The span last summed. The meter's lock guards it. */
static struct kwatt_sums sums[KWATT_MAX_COMPONENTS];

static struct kwatt_sums *new_sums(const struct kwatt_config *config, const struct kwatt_power_domain *domain,
				   enum kwatt_span_type type)
{
	sums[domain->index] = (struct kwatt_sums){
		.config = config,
		.domain = domain,
		.type = type,
		.half = kwatt_open_half(config),
		.binned = type != KWATT_SPAN_OPEN,
		.nr_events = config->nr_events,
		.total.events = domain->events,
	};
	return &sums[domain->index];
}

static void set_start(struct kwatt_start *start, u64 ns)
{
	start->ns = ns;
	memcpy(start->energy_uj, kwatt_energy.uj, sizeof(start->energy_uj));
}

/* Starts a window that follows no other of this config. No reader without the lock can see the config yet. */
void kwatt_window_open(struct kwatt_config *config, u64 start_ns)
{
	u32 half = kwatt_open_half(config);

	set_start(&config->start[half], start_ns);
	config->os->read_machine(config->os_counters);
	kwatt_for_each_domain(domain, config)
		config->os->read_domain(config->os_counters, domain, 0, domain->os_totals, domain->past[half].os_milli);
}

/* A recording that starts or stops makes a new config for the same model, which goes on as it was. */
void kwatt_window_inherit(struct kwatt_config *config, const struct kwatt_config *prev)
{
	u32 half = kwatt_open_half(prev);

	config->start[0] = prev->start[half];
	config->gains_dynamic_uw = prev->gains_dynamic_uw;
	memcpy(config->tick_gains_ppm, prev->tick_gains_ppm, sizeof(prev->tick_gains_ppm));
	kwatt_for_each_domain(domain, config) {
		domain->past[0] = prev->domains[domain->index].past[half];
		kwatt_for_each_member(c, domain)
			c->window.isolated_busy_ppm = prev->cpus[c->cpu]->window.isolated_busy_ppm;
	}
}

/* Makes the running CPUs those of the window, which has just begun. It comes between stopping a CPU and starting it. */
void kwatt_window_include(struct kwatt_config *config)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct kwatt_cpu *c = config->cpus[cpu];

		if (!c)
			continue;
		c->window.weight = 0;
		/* Pairs with the acquire in is_included(), so that readers see its marks. */
		smp_store_release(&c->window.included, kwatt_cpu_is_running(c));
	}
	/* A reader that has seen a CPU from before it stopped must start again, on the same half. */
	smp_wmb();
	WRITE_ONCE(config->latch.seqcount.sequence, config->latch.seqcount.sequence + 2);
	smp_wmb(); /* These pair with the readers' barriers, as in raw_write_seqcount_latch(). */
}

/* Follows the full estimate, and returns the machine's power above idle. */
static u64 update_slopes(struct kwatt_config *config, const struct kwatt_estimate *estimate)
{
	u64 all_uw = 0;

	kwatt_for_each_domain(domain, config) {
		u64 uw = kwatt_dynamic_uw(&config->model->tables, estimate, domain->index);

		if (kwatt_slopes_update(&sums[domain->index], uw))
			WRITE_ONCE(config->slopes_changed_ns, local_clock());
		all_uw += uw;
	}
	return all_uw;
}

static void estimate_domain(struct kwatt_config *config, struct kwatt_power_domain *domain, u64 length_ns,
			    struct kwatt_estimate *estimate)
{
	const struct kwatt_tables *m = &config->model->tables;
	struct kwatt_sums *own = &sums[domain->index];
	const struct kwatt_history *last = &domain->past[own->half].history;
	struct kwatt_history *next = &domain->past[!own->half].history;

	own->after_gap = length_ns > KWATT_GAP_WINDOWS * config->window_ns;
	next->known = last->known && !own->after_gap;
	memcpy(next->past, last->past, kwatt_count(m, KWATT_FEATURES) * sizeof(*next->past));
	kwatt_estimate_fully(own, next, estimate);
	kwatt_remember(m, next);
	kwatt_find_gains(own, estimate, config->start[!own->half].gains_ppm);
}

static void book(struct kwatt_config *config, struct kwatt_window *window)
{
	const u64 length_ns = window->length_ns;
	const u32 *gains_ppm = config->start[!kwatt_open_half(config)].gains_ppm;
	struct kwatt_estimate estimate = {};

	kwatt_for_each_domain(domain, config)
		estimate_domain(config, domain, length_ns, &estimate);
	kwatt_finish_estimate(&config->model->tables, &estimate);
	kwatt_energy_book(config, &estimate, length_ns);
	config->gains_dynamic_uw = update_slopes(config, &estimate);
	for (u32 i = 0; i < KWATT_MAX_COMPONENTS; i++)
		WRITE_ONCE(config->tick_gains_ppm[i], gains_ppm[i]);
	trace_kwatt_window(length_ns, estimate.total_uw, estimate.out_of_range_ppm);
	window->power_uw = estimate.total_uw;
	window->out_of_range_ppm = estimate.out_of_range_ppm;
}

/* Unless it @books, the window passes unseen, as it must while a CPU has no counters. */
void kwatt_window_end(struct kwatt_config *config, bool books, struct kwatt_window *window)
{
	u32 half = kwatt_open_half(config);
	bool quiet = true;
	u64 now_ns;

	/* This may sleep, so it comes before the end is timed. */
	config->os->read_machine(config->os_counters);
	now_ns = max(local_clock(), config->start[half].ns + 1);
	window->config = config;
	window->sums = sums;
	window->end_ns = ktime_get_ns();
	window->length_ns = now_ns - config->start[half].ns;

	kwatt_for_each_domain(domain, config) {
		struct kwatt_past *past = &domain->past[!half];

		config->os->read_domain(config->os_counters, domain, window->length_ns, domain->os_totals, past->os_milli);
		past->least_running_ppm = kwatt_least_running_ppm(config, past->os_milli);
		kwatt_sum_window(new_sums(config, domain, KWATT_SPAN_WINDOW), now_ns, true);
		WRITE_ONCE(past->util_ppm, kwatt_sums_util_ppm(&sums[domain->index]));
		past->history.known = false;
		quiet &= kwatt_is_quiet(domain, past);
	}
	config->start[!half] = config->start[half];
	window->estimated = books && config->model;
	if (window->estimated)
		book(config, window);
	set_start(&config->start[!half], now_ns);
	/* An open window is read by the OS rates and gains of the one before, so idle ones lengthen only by degrees. */
	WRITE_ONCE(config->idle_deadline_ns, now_ns + (quiet ? min(IDLE_GROWTH * window->length_ns, LONGEST_IDLE_NS) : 0));
	raw_write_seqcount_latch(&config->latch);
}

/* Returns the open window's energy so far, and sets each CPU's part of it. The window stays open. */
u64 kwatt_window_peek_uj(const struct kwatt_config *config, u64 *length_ns)
{
	const struct kwatt_start *start = &config->start[kwatt_open_half(config)];
	struct kwatt_estimate estimate = {};
	u64 now_ns;

	kwatt_cpu_sample_local();
	now_ns = max(local_clock(), start->ns);
	kwatt_for_each_domain(domain, config) {
		struct kwatt_sums *open = new_sums(config, domain, KWATT_SPAN_OPEN);

		kwatt_sum_window(open, now_ns, true);
		kwatt_estimate_quickly(open, KWATT_LOAD_PRESENT, start->gains_ppm, &estimate);
	}
	kwatt_finish_estimate(&config->model->tables, &estimate);
	*length_ns = now_ns - start->ns;
	kwatt_energy_divide(config, &estimate, *length_ns);
	return kwatt_to_uj(estimate.total_uw, *length_ns);
}

/* @gains_ppm may be NULL. */
static void estimate_tick(const struct kwatt_config *config, struct kwatt_estimate *estimate, u32 *gains_ppm)
{
	u64 now_ns = local_clock();

	kwatt_for_each_domain(domain, config) {
		struct kwatt_sums *tick = new_sums(config, domain, KWATT_SPAN_TICK);

		kwatt_sum_tick(tick, cpu_possible_mask, 0, now_ns);
		kwatt_estimate_fully(tick, NULL, estimate);
		if (gains_ppm)
			kwatt_find_gains(tick, estimate, gains_ppm);
	}
	kwatt_finish_estimate(&config->model->tables, estimate);
}

/* The full model on every CPU's latest tick. */
u64 kwatt_window_tick_uw(const struct kwatt_config *config)
{
	struct kwatt_estimate estimate = {};

	estimate_tick(config, &estimate, NULL);
	return estimate.total_uw;
}

/*
 * New gains reprice all of the open window, which makes its energy jump. So it
 * takes them only when the load is so much higher that the old ones say little.
 */
void kwatt_window_follow_step(struct kwatt_config *config)
{
	struct kwatt_start *start = &config->start[kwatt_open_half(config)];
	struct kwatt_estimate estimate = {};
	u64 dynamic_uw;

	estimate_tick(config, &estimate, config->tick_gains_ppm);
	dynamic_uw = update_slopes(config, &estimate);
	if (dynamic_uw <= 4 * config->gains_dynamic_uw)
		return;
	config->gains_dynamic_uw = dynamic_uw;
	for (u32 i = 0; i < KWATT_MAX_COMPONENTS; i++)
		WRITE_ONCE(start->gains_ppm[i], config->tick_gains_ppm[i]);
}
