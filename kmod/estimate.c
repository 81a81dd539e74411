// SPDX-License-Identifier: GPL-2.0-only
/*
 * From a plan's sums to watts, through the shared evaluator. Each evaluation
 * also leaves the tick a linear model that is true for the load just seen.
 */

#include <linux/units.h>

#include "estimate.h"
#include "fixed.h"
#include "tally.h"

/* Under this, busy time is too small a thing to hang the model's curvature on. */
#define MIN_UTIL_PPM	5000

static const u64 no_counts[KWATT_MAX_SLOTS];

void kwatt_estimate_fill_row(const struct kwatt_plan *plan, const struct kwatt_group *group,
			     const struct kwatt_sample *sample, struct kwatt_row *row)
{
	const struct kwatt_tables *m = &plan->model->tables;

	row->domain = group - plan->groups;
	row->khz = sample->khz;
	row->share_ppm = sample->share_ppm;
	row->isolated_util_ppm = sample->isolated_util_ppm;
	row->out_of_range = false;
	for (u32 i = 0; i < kwatt_count(m, KWATT_FEATURES); i++) {
		const struct kwatt_feature *f = &m->features[i];
		s64 value;

		if (f->event.source == KWATT_SOURCE_UTIL)
			value = kwatt_scale(sample->util_ppm, 100, KWATT_PPM, f->shift);
		else if (f->event.source == KWATT_SOURCE_KHZ)
			value = kwatt_scale(sample->khz, 1, 1, f->shift);
		else if (f->event.source == KWATT_SOURCE_OS)
			value = kwatt_scale(kwatt_sample_os_milli(group, sample, f->event.type), 1, MILLI,
					    f->shift);
		else
			value = kwatt_scale(NSEC_PER_SEC, sample->counts[plan->feature_slot[i]],
					    sample->span_ns, f->shift);
		kwatt_set_input(m, row, i, value);
	}
}

/* Too big for the stack. The sampler's lock guards them. */
static struct kwatt_row row;
static struct kwatt_detail detail;

/* The grid has every P-state, and but for its layers a model is linear between them. */
static s64 idle_uw_at(const struct kwatt_group *group, const struct kwatt_bin *bin, u32 khz)
{
	const struct kwatt_bin *other = khz < bin->khz ? bin - 1 : bin + 1;

	if (khz == bin->khz || other < group->bins || other == group->bins + group->nr_bins)
		return bin->idle_uw;
	return bin->idle_uw + div_s64((s64)(other->idle_uw - bin->idle_uw) * ((s64)khz - bin->khz),
				      (s32)(other->khz - bin->khz));
}

/*
 * The tick gets the model's tangent. A curved model's tangent does not pass
 * through its idle power, so busy time makes up the difference: at this load,
 * the CPUs' readings add up to exactly @uw less idle.
 */
static void publish_slopes(const struct kwatt_plan *plan, const struct kwatt_group *group,
			   struct kwatt_bin *bin, const struct kwatt_sample *sample, u64 uw)
{
	const struct kwatt_tables *m = &plan->model->tables;
	struct kwatt_slopes *slopes = bin->spare;
	s64 unexplained_uw = uw - idle_uw_at(group, bin, sample->khz);

	memset(slopes, 0, struct_size(slopes, count_fj, plan->nr_slots));
	slopes->pstate = detail.pstate;
	slopes->region = detail.region;
	for (u32 i = 0; i < kwatt_count(m, KWATT_FEATURES); i++) {
		const struct kwatt_feature *f = &m->features[i];
		int shift = f->shift - KWATT_INPUT_BITS;

		/* The tick does not count these, and at a clip more of an input changes nothing. */
		if (f->event.source == KWATT_SOURCE_KHZ || f->event.source == KWATT_SOURCE_OS ||
		    row.inputs[i] == f->clip_max)
			continue;
		if (f->event.source == KWATT_SOURCE_UTIL)
			slopes->busy_uw += kwatt_scale(detail.slopes[i], 100, group->nr_present, shift);
		else
			slopes->count_fj[plan->feature_slot[i]] +=
				kwatt_scale(detail.slopes[i], NSEC_PER_SEC, 1, shift);
		unexplained_uw -= kwatt_scale(detail.slopes[i], max(row.inputs[i], 0), 1, -KWATT_INPUT_BITS);
	}
	if (sample->util_ppm >= MIN_UTIL_PPM)
		slopes->busy_uw += kwatt_scale(unexplained_uw, KWATT_PPM,
					       (u64)sample->util_ppm * group->nr_present, 0);

	bin->spare = bin->slopes;
	/* Pairs with the acquire in the tick's publish(). */
	smp_store_release(&bin->slopes, slopes);
}

static u64 evaluate(const struct kwatt_plan *plan, const struct kwatt_group *group,
		    const struct kwatt_sample *sample, struct kwatt_history *history,
		    struct kwatt_estimate *estimate)
{
	const struct kwatt_tables *m = &plan->model->tables;

	kwatt_estimate_fill_row(plan, group, sample, &row);
	if (history)
		kwatt_recall(m, history, &row);
	memset(detail.slopes, 0, kwatt_count(m, KWATT_FEATURES) * sizeof(detail.slopes[0]));
	return kwatt_add_row(m, &row, estimate, &detail);
}

/* Finds each bin's idle power and first slopes. */
void kwatt_estimate_prepare(struct kwatt_plan *plan)
{
	struct kwatt_estimate unused = {};

	kwatt_for_each_group(group, plan) {
		kwatt_for_each_bin(bin, group) {
			const struct kwatt_sample idle = {
				.khz = bin->khz,
				.span_ns = 1,
				.counts = no_counts,
			};

			bin->idle_uw = evaluate(plan, group, &idle, NULL, &unused);
			publish_slopes(plan, group, bin, &idle, bin->idle_uw);
		}
	}
}

/*
 * The sums are those of a window of @window_ns, which becomes history. With 0 they
 * are one tick's, and the estimate is what the model gives if that load lasts.
 */
void kwatt_estimate_sums(struct kwatt_plan *plan, u64 window_ns, struct kwatt_estimate *estimate)
{
	struct kwatt_sample sample;

	memset(estimate, 0, sizeof(*estimate));
	kwatt_for_each_group(group, plan) {
		struct kwatt_history *history = window_ns ? group->history : NULL;
		s64 dynamic = 0;

		if (window_ns > KWATT_GAP_WINDOWS * plan->window_ns)
			history->known = false;
		kwatt_for_each_bin(bin, group) {
			u64 uw;

			if (!kwatt_tally_sample(group, bin, &sample))
				continue;
			uw = evaluate(plan, group, &sample, history, estimate);
			publish_slopes(plan, group, bin, &sample, uw);
			dynamic += ((s64)uw - idle_uw_at(group, bin, sample.khz)) * sample.share_ppm;
		}
		group->dynamic_uw = div_u64(max(dynamic, 0LL), KWATT_PPM);
		if (history)
			kwatt_remember(&plan->model->tables, history);
	}
	kwatt_finish_estimate(&plan->model->tables, estimate);
}

/* What the utilisation model gives the isolated CPU @c for its last window. */
static u64 isolated_uw(const struct kwatt_cpu *c, const struct kwatt_bin *bin)
{
	struct kwatt_estimate estimate = {};
	const struct kwatt_sample sample = {
		.khz = bin->khz,
		.share_ppm = KWATT_PPM,
		.isolated_util_ppm = c->isolated_busy_ppm / c->group->nr_present,
		.span_ns = 1,
		.counts = no_counts,
	};

	evaluate(c->plan, c->group, &sample, NULL, &estimate);
	kwatt_finish_estimate(&c->plan->model->tables, &estimate);
	return estimate.isolated_uw;
}

void kwatt_estimate_cpu(struct kwatt_cpu *c, u64 now_ns, struct kwatt_cpu_reading *reading)
{
	const struct kwatt_bin *bin;
	struct kwatt_fast fast;

	kwatt_tally_read_fast(c, now_ns, &fast, NULL);
	bin = kwatt_find_bin(c->group, fast.khz);
	reading->power_uw = kwatt_cpu_is_isolated(c->cpu) ? isolated_uw(c, bin) : fast.uw;
	reading->khz = fast.khz;
	reading->pstate = bin->slopes->pstate;
	reading->region = bin->slopes->region;
}
