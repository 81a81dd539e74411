// SPDX-License-Identifier: GPL-2.0-only
/*
 * The slopes: for each bin, a linear model that is true at the load last seen. The model
 * is not linear, so only it gives totals. The slopes say which CPU and task they belong to.
 *
 * Only the window's work changes them, and only if they no longer fit. A bin has two sets and
 * a latch, so a CPU that was still reading the set that is rewritten finds out, and reads again.
 * RCU would serve too, but a grace period costs the CPUs more than a whole window does.
 */

#include <linux/slab.h>

#include "core/estimate.h"
#include "core/fixed.h"
#include "core/slopes.h"

/* Under this, busy time is too small a thing to hang the model's curvature on. */
#define MIN_UTIL_PPM	5000
/* Slopes still fit if they are within this part of the power above idle. */
#define FIT_DIVISOR	256

/* The tangent of the curves at the bin's load. Features that the tick does not count have no slope. */
static void find_tangent(const struct kwatt_sums *sums, const struct kwatt_bin *bin, struct kwatt_slopes *slopes)
{
	const struct kwatt_config *config = sums->config;
	const struct kwatt_tables *m = &config->model->tables;
	/* Too big for the stack. The meter's lock guards them. */
	static struct kwatt_tangent tangent;
	static struct kwatt_row row;

	memset(slopes, 0, struct_size(slopes, event_fj, config->nr_events));
	kwatt_fill_row(sums, &bin->sum, &bin->shares, &row);
	kwatt_find_tangent(m, &row, &tangent);
	slopes->pstate = tangent.pstate;
	slopes->region = tangent.region;
	for (u32 i = 0; i < kwatt_count(m, KWATT_FEATURES); i++) {
		const struct kwatt_feature *f = &m->features[i];
		/* At its clip, more of an input changes nothing. */
		s64 slope = row.inputs[i] == f->clip_max ? 0 : tangent.slopes[i];
		int shift = f->shift - KWATT_INPUT_BITS;

		if (f->event.source == KWATT_SOURCE_UTIL)
			slopes->busy_uw += kwatt_scale(slope, 100, sums->domain->nr_present, shift);
		else if (f->event.source == KWATT_SOURCE_PERF)
			slopes->event_fj[config->feature_event[i]] += kwatt_scale(slope, NSEC_PER_SEC, 1, shift);
		tangent.slopes[i] = 0;
	}
}

/* Gives each bin the slopes of an idle machine. */
int kwatt_slopes_init(const struct kwatt_config *config, const struct kwatt_power_domain *domain)
{
	const struct kwatt_sums sums = { .config = config, .domain = domain, .running_ppm = KWATT_PPM };

	kwatt_for_each_bin(bin, domain) {
		size_t bytes = struct_size(bin->slopes[0], event_fj, config->nr_events);

		seqcount_latch_init(&bin->latch);
		bin->slopes[0] = kcalloc(2, bytes, GFP_KERNEL);
		if (!bin->slopes[0])
			return -ENOMEM;
		bin->slopes[1] = (void *)bin->slopes[0] + bytes;
		bin->shares.khz = bin->khz;
		if (config->model)
			find_tangent(&sums, bin, bin->slopes[0]);
	}
	return 0;
}

/* The power above idle that @slopes miss of @uw, at the bin's load. */
static s64 missed_uw(const struct kwatt_sums *sums, const struct kwatt_bin *bin,
		     const struct kwatt_slopes *slopes, s64 uw)
{
	/* In steps of 1024, since the femtojoules of many CPUs in a window may not fit. */
	s64 kfj = (bin->sum.busy_ns >> 10) * slopes->busy_uw;

	for (u32 i = 0; i < sums->nr_events; i++)
		kfj += (s64)((__int128)slopes->event_fj[i] * bin->sum.events[i] >> 10);
	return uw - div64_s64(kfj, (bin->shares.busy_span_ns >> 10) ?: 1);
}

/*
 * Follows kwatt_estimate_fully(), which gave the domain @dynamic_uw above idle. Returns whether any changed.
 *
 * A curved model's tangent does not pass through its idle power, so busy time makes up
 * the difference: at this load, the CPUs' readings add up to just @dynamic_uw.
 */
bool kwatt_slopes_update(const struct kwatt_sums *sums, s64 dynamic_uw)
{
	s64 curves_uw = 0, layers_uw;
	bool changed = false;

	kwatt_for_each_bin(bin, sums->domain)
		curves_uw += bin->shares.busy_share_ppm ? bin->dynamic_uw * bin->shares.busy_share_ppm : 0;
	layers_uw = div_s64(dynamic_uw * KWATT_PPM - curves_uw, sums->running_ppm ?: 1);

	kwatt_for_each_bin(bin, sums->domain) {
		struct kwatt_slopes *old = kwatt_slopes_of(bin), *slopes = bin->slopes[old == bin->slopes[0]];
		s64 uw = bin->dynamic_uw + layers_uw;

		if (!bin->shares.busy_share_ppm || bin->shares.util_ppm < MIN_UTIL_PPM ||
		    abs(missed_uw(sums, bin, old, uw)) <= abs(uw) / FIT_DIVISOR)
			continue;
		find_tangent(sums, bin, slopes);
		slopes->busy_uw += kwatt_scale(missed_uw(sums, bin, slopes, uw), KWATT_PPM,
					       (u64)bin->shares.util_ppm * sums->domain->nr_present, 0);
		raw_write_seqcount_latch(&bin->latch);
		changed = true;
	}
	return changed;
}
