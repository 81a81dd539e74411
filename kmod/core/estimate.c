// SPDX-License-Identifier: GPL-2.0-only
/*
 * From sums to power, through the shared evaluator. Nothing here changes what a later reading gives.
 *
 * The full estimate has a row for each bin, and runs the layers. That is too slow for a reader
 * with interrupts off, so the quick estimate has one row for the domain, and a gain in place of
 * the layers. The gain is what made the quick estimate equal the full one when the window's
 * work last found both, so at a steady load the two agree.
 */

#include <linux/units.h>

#include "core/estimate.h"
#include "core/fixed.h"

/* Of one CPU. */
#define QUIET_PPM	40000
/* The fraction of a rate. What is left holds 8e12 a second. */
#define RATE_BITS	20

static const u32 no_gains[KWATT_MAX_COMPONENTS] = { [0 ... KWATT_MAX_COMPONENTS - 1] = KWATT_PPM };

/* Whether the last window was so idle that its OS rates can stand for a longer idle one. */
bool kwatt_is_quiet(const struct kwatt_power_domain *domain, const struct kwatt_past *past)
{
	return (u64)past->util_ppm * domain->nr_present < QUIET_PPM;
}

/* The part of an open window that lies in its first period. An idle one may go on for minutes. */
static u32 recent_ppm(const struct kwatt_sums *sums)
{
	return kwatt_ratio_ppm(sums->config->window_ns * sums->nr_cpus, sums->ns);
}

/*
 * User, system and softirq time are shares of busy time and follow it; load that is new since
 * the window is taken for user time. Other rates count toward the time in which the domain ran.
 */
u64 kwatt_os_milli(const struct kwatt_sums *sums, const struct kwatt_shares *shares,
		   enum kwatt_os_counter counter)
{
	bool after = sums->type != KWATT_SPAN_WINDOW;
	const struct kwatt_past *past = kwatt_os_window(sums);
	u32 util_ppm = shares->util_ppm, past_ppm = READ_ONCE(past->util_ppm);
	u32 new_ppm = after ? util_ppm - min(util_ppm, past_ppm) : 0;
	u64 milli = past->os_milli[counter];

	if (kwatt_is_level(counter))
		return milli;
	if (counter > KWATT_OS_SOFTIRQ_PCT) {
		if (sums->type == KWATT_SPAN_OPEN && !kwatt_is_quiet(sums->domain, past))
			milli = kwatt_ppm_of(milli, recent_ppm(sums));
		return sums->running_ppm == KWATT_PPM ? milli : kwatt_scale(milli, KWATT_PPM, sums->running_ppm ?: 1, 0);
	}
	milli = div_u64(milli * (util_ppm - new_ppm), past_ppm ?: 1);
	if (counter == KWATT_OS_USER_PCT)
		milli += new_ppm / (KWATT_PPM / (100 * MILLI));
	return min_t(u64, milli, 100 * MILLI);
}

/* A disk works on while the CPUs rest. Counting its work toward their running time must not take it out of range. */
u32 kwatt_least_running_ppm(const struct kwatt_config *config, const u64 *os_milli)
{
	u32 ppm = 0;

	for (u32 i = 0; config->model && config->os_counters && i < kwatt_count(&config->model->tables, KWATT_FEATURES); i++) {
		const struct kwatt_feature *f = &config->model->tables.features[i];

		if (f->event.source == KWATT_SOURCE_OS && f->event.type > KWATT_OS_SOFTIRQ_PCT && !kwatt_is_level(f->event.type))
			ppm = max(ppm, kwatt_ratio_ppm(kwatt_scale(os_milli[f->event.type], 1, MILLI, f->shift),
						       max(f->trained_max - f->trained_max / 64, 1)));
	}
	return ppm;
}

/* @value * 2^@shift, rounded. Anything too large to be an input saturates. */
static __always_inline s64 to_input(u64 value, int shift)
{
	if (likely(shift < 0))
		return shift < -64 ? 0 : ((value >> (-shift - 1)) + 1) / 2;
	return min_t(u64, value, U32_MAX) << min(shift, 31);
}

/* The row of @sum, with the present in place of its history. */
void kwatt_fill_row(const struct kwatt_sums *sums, const struct kwatt_sum *sum,
		    const struct kwatt_shares *shares, struct kwatt_row *row)
{
	const struct kwatt_config *config = sums->config;
	const struct kwatt_model *model = config->model;
	/* A count times this is a rate with twice RATE_BITS of fraction, so one division serves all events. */
	u64 per_second = mul_u64_u64_div_u64(NSEC_PER_SEC, BIT_ULL(2 * RATE_BITS), max(shares->busy_span_ns, 256ULL));
	bool out_of_range = false;

	row->domain = sums->domain->index;
	row->khz = shares->khz;
	row->idle_khz = sum == &sums->total ? shares->idle_khz : shares->khz;
	row->share_ppm = shares->share_ppm;
	row->busy_share_ppm = shares->busy_share_ppm;
	row->isolated_util_ppm = shares->isolated_util_ppm;
	for (size_t i = 0, count = kwatt_count(&model->tables, KWATT_FEATURES); i < count; i++) {
		const struct kwatt_feature *f = &model->tables.features[i];
		s64 value;

		if (model->same_as[i] != i) {
			row->inputs[i] = row->inputs[model->same_as[i]];
			continue;
		}
		if (likely(f->event.source == KWATT_SOURCE_PERF)) {
			unsigned __int128 rate = (unsigned __int128)sum->events[config->feature_event[i]] * per_second >> RATE_BITS;

			value = to_input(unlikely(rate >> 63) ? S64_MAX : rate, f->shift - RATE_BITS);
		} else if (f->event.source == KWATT_SOURCE_UTIL) {
			value = to_input(div_u64((u64)shares->util_ppm << 32, KWATT_PPM / 100), f->shift - 32);
		} else if (f->event.source == KWATT_SOURCE_KHZ) {
			value = to_input(shares->khz, f->shift);
		} else {
			value = kwatt_scale(kwatt_os_milli(sums, shares, f->event.type), 1, MILLI, f->shift);
		}
		row->inputs[i] = kwatt_clip(f, value, &out_of_range);
	}
	row->out_of_range = out_of_range;
}

/* All CPUs are busy, offline ones too. Counts were at their most at the top frequency, and follow the clock. */
static void make_worst(const struct kwatt_sums *sums, struct kwatt_row *row)
{
	const struct kwatt_tables *m = &sums->config->model->tables;
	u32 top_khz = kwatt_known_khz(sums->domain, 0);

	for (u32 i = 0; i < kwatt_count(m, KWATT_FEATURES); i++) {
		const struct kwatt_feature *f = &m->features[i];

		if (f->event.source == KWATT_SOURCE_PERF && row->khz && row->khz < top_khz)
			kwatt_set_input(m, row, i, div_s64((s64)f->trained_max * row->khz, top_khz));
		else if (f->event.source != KWATT_SOURCE_KHZ && f->event.source != KWATT_SOURCE_UTIL)
			kwatt_set_input(m, row, i, f->trained_max);
	}
}

/*
 * A tick or a lap has no history, as it is judged as if its load had lasted. The history of
 * an open window fades after its first period, since after a long gap there is none.
 */
static __always_inline void recall(const struct kwatt_sums *sums, struct kwatt_history *next, struct kwatt_row *row)
{
	u32 ppm = sums->type == KWATT_SPAN_OPEN ? recent_ppm(sums) : sums->after_gap ? 0 : KWATT_PPM;

	if (sums->type >= KWATT_SPAN_OPEN)
		kwatt_recall(&sums->config->model->tables, &sums->domain->past[sums->half].history, ppm, next, row);
}

static noinline_for_stack void add_total(const struct kwatt_sums *sums, enum kwatt_load load,
					 struct kwatt_estimate *estimate)
{
	struct kwatt_shares shares;
	struct kwatt_row row;

	if (!kwatt_find_shares(sums, &sums->total, &shares))
		return;
	if (load != KWATT_LOAD_PRESENT) {
		shares.busy_share_ppm = load == KWATT_LOAD_WORST ? shares.share_ppm : 0;
		shares.util_ppm = KWATT_PPM;
	}
	kwatt_fill_row(sums, &sums->total, &shares, &row);
	if (load == KWATT_LOAD_WORST)
		make_worst(sums, &row);
	recall(sums, NULL, &row);
	kwatt_add_row(&sums->config->model->tables, &row, NULL, estimate);
}

/* Adds the domain to @estimate, from the total of @sums. */
void kwatt_estimate_quickly(const struct kwatt_sums *sums, enum kwatt_load load, const u32 *gains_ppm,
			    struct kwatt_estimate *estimate)
{
	add_total(sums, load, estimate);
	kwatt_close_rows(&sums->config->model->tables, NULL, load == KWATT_LOAD_PRESENT ? gains_ppm : no_gains, estimate);
}

/* Adds the domain to @estimate, from its bins. A window's rows are noted in @next, and a tick has none. */
void kwatt_estimate_fully(const struct kwatt_sums *sums, struct kwatt_history *next,
			  struct kwatt_estimate *estimate)
{
	const struct kwatt_tables *m = &sums->config->model->tables;
	/* Too big for the stack. The meter's lock guards them. */
	static struct kwatt_mean_row mean;
	static struct kwatt_row row;

	kwatt_for_each_bin(bin, sums->domain) {
		if (!kwatt_find_shares(sums, &bin->sum, &bin->shares)) {
			bin->shares.busy_share_ppm = 0;
			continue;
		}
		kwatt_fill_row(sums, &bin->sum, &bin->shares, &row);
		recall(sums, next, &row);
		bin->dynamic_uw = kwatt_add_row(m, &row, &mean, estimate);
	}
	kwatt_close_rows(m, &mean, NULL, estimate);
}

/* Sets the gains of the domain's components. @full is of the same span as @sums, and not yet finished. */
void kwatt_find_gains(const struct kwatt_sums *sums, const struct kwatt_estimate *full, u32 *gains_ppm)
{
	const struct kwatt_tables *m = &sums->config->model->tables;
	struct kwatt_estimate quick = {};

	add_total(sums, KWATT_LOAD_PRESENT, &quick);
	for (u32 i = 0; i < kwatt_count(m, KWATT_COMPONENTS); i++) {
		const struct kwatt_part *part = &quick.parts[i];
		s64 wanted_uw = clamp_t(s64, full->parts[i].uw - part->uw, 0, 4 * part->open_uw);

		if (part->open_uw)
			WRITE_ONCE(gains_ppm[i], mul_u64_u64_div_u64(wanted_uw, KWATT_PPM, part->open_uw));
	}
}
