/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The one evaluator: the kernel and the tool both compile this.
 *
 * A model is trained on machines whose CPUs all have one frequency, so F_b(x), its
 * power in P-state b at the rates x, is that of a whole domain. A span of time may
 * mix P-states. With s_b their shares of all CPU time, and w_b of the busy time:
 *
 *	power = sum s_b F_b(0) + sum w_b (F_b(x_b / w_b) - F_b(0))
 *
 * So the load in each P-state is judged as part of the whole domain's, and idle
 * CPUs add only their idle power, whatever their clocks say. Time in which all
 * CPUs idle together is left out of the w_b, which then add up to less than one.
 * The layers scale the sum of the w_b F_b, and run once, on the mean of the rows.
 *
 * Nothing overflows on a valid image. A factor is at most 2^31 and a
 * coefficient 2^30, so a term is at most 2^51 after its shift, and 256 of them
 * with the intercept stay under 2^61. A coordinate is at most 2^27, so 64
 * squared differences stay within 2^62. Bounded power is under 2^37, and is
 * only ever weighted by parts per million.
 */
#ifndef KWATT_EVALUATE_H
#define KWATT_EVALUATE_H

#include <kwatt/validate.h>

/* What one domain did in one P-state. The rates among its inputs are x_b / w_b. */
struct kwatt_row {
	u32 domain;
	u32 khz;		/* 0 if unknown, which selects the top state */
	u32 idle_khz;		/* the same, but in a row that stands for several P-states */
	u32 share_ppm;		/* s_b */
	u32 busy_share_ppm;	/* w_b */
	u32 isolated_util_ppm;	/* busy time on CPUs that have no counters */
	bool out_of_range;
	s32 inputs[KWATT_MAX_FEATURES];
};

/* One domain's earlier windows. While they are not @known, the present stands in for them. */
struct kwatt_history {
	bool known;
	u32 share_ppm;
	s32 past[KWATT_MAX_FEATURES];
	s64 sums[KWATT_MAX_FEATURES];
};

/* After a gap of more windows than this, the history starts afresh. */
#define KWATT_GAP_WINDOWS 8

/* Where a row fell in the model, and how the estimate moves there. */
struct kwatt_tangent {
	u32 pstate;	/* the nearest, in the domain's first component */
	u32 region;
	/* Microwatts for 2^KWATT_INPUT_BITS more of each input. */
	s64 slopes[KWATT_MAX_FEATURES];
};

/* The inputs of the rows that wait for the layers, each times its busy share. */
struct kwatt_mean_row {
	s64 sums[KWATT_MAX_FEATURES];
};

/* One component's part in an estimate. Until that is finished, each power is times its share. */
struct kwatt_part {
	s64 uw;
	s64 idle_uw;
	s64 isolated_uw;
	u32 share_ppm;
	/* The rows that have been added since the last kwatt_close_rows(). */
	u32 open_share_ppm;
	s64 open_uw;
};

/* Zero it. Add a domain's rows and close them, for each domain. Then finish it. */
struct kwatt_estimate {
	u64 total_uw;
	u32 out_of_range_ppm;
	struct kwatt_part parts[KWATT_MAX_COMPONENTS];
};

static inline bool kwatt_is_level(enum kwatt_os_counter counter)
{
	return counter >= KWATT_OS_COMMITTED_BYTES && counter <= KWATT_OS_DIRTY_BYTES;
}

static inline s32 kwatt_clip(const struct kwatt_feature *f, s64 scaled_value, bool *out_of_range)
{
	if (scaled_value < f->trained_min || scaled_value > f->trained_max)
		*out_of_range = true;
	return kwatt_clamp(scaled_value, f->clip_min, f->clip_max);
}

static inline void kwatt_set_input(const struct kwatt_tables *m, struct kwatt_row *row,
				   u32 feature, s64 scaled_value)
{
	row->inputs[feature] = kwatt_clip(&m->features[feature], scaled_value, &row->out_of_range);
}

/*
 * Moves the inputs of the features that have a memory @ppm of the way to their @past.
 * Before that, it counts the row toward the history of later windows in @next, unless that is NULL.
 */
static inline void kwatt_recall(const struct kwatt_tables *m, const struct kwatt_history *past, u32 ppm,
				struct kwatt_history *next, struct kwatt_row *row)
{
	const struct kwatt_feature *f = m->features, *end = f + kwatt_count(m, KWATT_FEATURES);
	s64 share_ppm = row->busy_share_ppm;

	ppm = past->known ? ppm : 0;
	for (size_t i = 0; f < end; f++, i++) {
		if (!f->memory)
			continue;
		if (next)
			next->sums[i] += row->inputs[i] * share_ppm;
		if (ppm == KWATT_PPM)
			row->inputs[i] = past->past[i];
		else
			row->inputs[i] += ((s64)past->past[i] - row->inputs[i]) * ppm / KWATT_PPM;
	}
	if (next)
		next->share_ppm += share_ppm;
}

/* Ends a window, after kwatt_recall() on each of the domain's rows. */
static inline void kwatt_remember(const struct kwatt_tables *m, struct kwatt_history *history)
{
	for (u32 i = 0; history->share_ppm && i < kwatt_count(m, KWATT_FEATURES); i++) {
		s64 memory = m->features[i].memory;

		if (!memory)
			continue;
		history->past[i] += (history->sums[i] / history->share_ppm - history->past[i]) /
				    (history->known ? memory : 1);
		history->sums[i] = 0;
	}
	history->known = history->share_ppm;
	history->share_ppm = 0;
}

/* Newton's method from above, rounded down. @value is at most 2^61. */
static inline u64 kwatt_sqrt(u64 value)
{
	u64 root, bits;

	if (!value)
		return 0;
	/* The first step is from a power of two, and needs no division. */
	bits = (64 - __builtin_clzll(value)) / 2;
	root = ((1ULL << bits) + (value >> bits) + 1) / 2;
	/* That is within 7%, and each step squares the error. */
	root = (root + value / root) / 2;
	root = (root + value / root) / 2;
	root = (root + value / root) / 2;
	return root - (root * root > value);
}

static inline s64 kwatt_factor_value(const struct kwatt_factor *f, const s32 *inputs)
{
	s64 excess = (s64)inputs[f->feature] - f->knot;

	if (f->shape == KWATT_BELOW)
		excess = -excess;
	if (excess < 0 && f->shape != KWATT_PLAIN)
		return 0;
	return f->shape == KWATT_ROOT ? (s64)kwatt_sqrt(excess << KWATT_INPUT_BITS) : excess;
}

/* The term's coefficient on factor @i, with the other factor held. */
static inline s64 kwatt_term_gain(const struct kwatt_term *t, u32 i, const s32 *inputs)
{
	if (t->factor[!i].shape == KWATT_ABSENT)
		return t->coefficient;
	return t->coefficient * kwatt_factor_value(&t->factor[!i], inputs) >> 31;
}

static inline s64 kwatt_sum_terms(const struct kwatt_tables *m, const struct kwatt_region *r,
				  const s32 *inputs)
{
	const struct kwatt_term *t = &m->terms[r->terms.first];
	s64 sum = r->intercept;

	for (const struct kwatt_term *end = t + r->terms.count; t < end; t++) {
		/* Most terms are one plain factor. */
		if (t->factor[0].shape == KWATT_PLAIN && t->factor[1].shape == KWATT_ABSENT)
			sum += t->coefficient * ((s64)inputs[t->factor[0].feature] - t->factor[0].knot) >> t->shift;
		else
			sum += kwatt_term_gain(t, 0, inputs) * kwatt_factor_value(&t->factor[0], inputs) >> t->shift;
	}
	return sum;
}

static inline void kwatt_add_slopes(const struct kwatt_tables *m, const struct kwatt_region *r,
				    const s32 *inputs, s64 *slopes)
{
	const struct kwatt_term *t = &m->terms[r->terms.first];

	for (u32 n = r->terms.count; n; n--, t++) {
		for (u32 i = 0; i < 2 && t->factor[i].shape != KWATT_ABSENT; i++) {
			const struct kwatt_factor *f = &t->factor[i];
			s64 slope = kwatt_term_gain(t, i, inputs) *
				    (1LL << (KWATT_INPUT_BITS - KWATT_SUM_BITS)) >> t->shift;
			s64 value = f->shape == KWATT_PLAIN ? 1 : kwatt_factor_value(f, inputs);

			if (!value)
				continue;
			/* A root's slope is 2^29 / value, here held under 2^8. */
			if (f->shape == KWATT_ROOT)
				slope = slope * ((1LL << 37) / kwatt_clamp(value, 1 << 21, 1LL << 31)) >> 8;
			slopes[f->feature] += f->shape == KWATT_BELOW ? -slope : slope;
		}
	}
}

static inline u32 kwatt_nearest_region(const struct kwatt_tables *m, const struct kwatt_pstate *p,
				       const s32 *inputs)
{
	const struct kwatt_axis *axes = &m->axes[p->axes.first];
	const s32 *centroid = &m->coords[p->first_coord];
	s32 point[KWATT_MAX_AXES];
	u64 least = ~0ULL;
	u32 nearest = 0;

	for (u32 a = 0; a < p->axes.count; a++)
		point[a] = (s64)inputs[axes[a].feature] * axes[a].gain >> KWATT_AXIS_SHIFT;

	for (u32 r = 0; r < p->regions.count; r++, centroid += p->axes.count) {
		u64 distance = 0;

		for (u32 a = 0; a < p->axes.count; a++)
			distance += (s64)(point[a] - centroid[a]) * (point[a] - centroid[a]);
		if (distance < least) {
			least = distance;
			nearest = r;
		}
	}
	return nearest;
}

/* What the layers multiply a component's watts by: from nothing to four times, in millionths. */
static inline u32 kwatt_layers_ppm(const struct kwatt_tables *m, const struct kwatt_component *c,
				   const s64 *inputs)
{
	const struct kwatt_span *layer = &m->layers[c->layers.first], *end = layer + c->layers.count;
	s64 ppm = KWATT_PPM;

	for (; layer < end; layer++) {
		const struct kwatt_node *n = &m->nodes[layer->first];

		for (size_t skip; (skip = n->skip);) {
			if (n->value + (n->gain * inputs[n->other] >> KWATT_NODE_BITS) < inputs[n->feature])
				n += skip;
			else
				n++;
		}
		ppm += n->value;
	}
	return kwatt_clamp(ppm, 0, 4 * KWATT_PPM);
}

/*
 * The state at or below @khz. *@above_ppm is the weight of the next one up,
 * which is zero on a state and outside the trained ones.
 */
static inline u32 kwatt_find_pstate(const struct kwatt_pstate *states, u32 count, u32 khz,
				    u32 *above_ppm)
{
	u32 i = khz ? 0 : count - 1;

	for (u32 left = khz ? count : 1; left > 1; left -= left / 2)
		i += states[i + left / 2].khz <= khz ? left / 2 : 0;
	*above_ppm = 0;
	if (i + 1 < count && khz > states[i].khz)
		*above_ppm = (u64)(khz - states[i].khz) * KWATT_PPM /
			     (states[i + 1].khz - states[i].khz);
	return i;
}

/* Measured frequencies scatter, so a thirty-second beyond the ends is still inside. */
static inline bool kwatt_khz_out_of_range(const struct kwatt_pstate *states, u32 count, u32 khz)
{
	u32 low = states[0].khz, high = states[count - 1].khz;

	return khz && high && (khz < low - low / 32 || khz > high + high / 32);
}

/* Where a frequency falls among a component's P-states. */
struct kwatt_place {
	const struct kwatt_pstate *states;
	u32 below;
	u32 above_ppm;
};

static inline struct kwatt_place kwatt_place_of(const struct kwatt_tables *m, u32 component, u32 khz)
{
	struct kwatt_span span = m->components[component].pstates;
	struct kwatt_place at = { .states = &m->pstates[span.first] };

	at.below = kwatt_find_pstate(at.states, span.count, khz, &at.above_ppm);
	return at;
}

/* Interpolates between the values of the state below and of the next. */
static inline s64 kwatt_between(struct kwatt_place at, u64 below, u64 above)
{
	return at.above_ppm ? (below * (KWATT_PPM - at.above_ppm) + above * at.above_ppm) / KWATT_PPM : below;
}

static inline s64 kwatt_idle_uw(const struct kwatt_tables *m, u32 component, struct kwatt_place at)
{
	const u64 *uw = &m->idle_uw[component][at.below];

	return kwatt_between(at, uw[0], uw[!!at.above_ppm]);
}

/* What all of the domain's CPUs add when they are busy, for those that have no counters. */
static inline s64 kwatt_busy_uw(struct kwatt_place at)
{
	return kwatt_between(at, at.states[at.below].busy_uw, at.states[at.below + !!at.above_ppm].busy_uw);
}

static inline s64 kwatt_state_uw(const struct kwatt_tables *m, const struct kwatt_component *c,
				 const struct kwatt_pstate *p, const s32 *inputs)
{
	u32 region = p->regions.count > 1 ? kwatt_nearest_region(m, p, inputs) : 0;
	s64 sum = kwatt_sum_terms(m, &m->regions[p->regions.first + region], inputs);

	return kwatt_clamp((sum + (1 << (KWATT_SUM_BITS - 1))) >> KWATT_SUM_BITS, c->min_uw, c->max_uw);
}

/* A component's power before its layers. */
static inline s64 kwatt_curves_uw(const struct kwatt_tables *m, u32 component, struct kwatt_place at,
				  const s32 *inputs)
{
	const struct kwatt_component *c = &m->components[component];
	const struct kwatt_pstate *p = &at.states[at.below];

	return kwatt_between(at, kwatt_state_uw(m, c, p, inputs),
			     at.above_ppm ? kwatt_state_uw(m, c, p + 1, inputs) : 0);
}

static inline s64 kwatt_scale_uw(const struct kwatt_component *c, s64 uw, u32 ppm)
{
	return kwatt_clamp(uw * ppm / KWATT_PPM, c->min_uw, c->max_uw);
}

/*
 * F_b(0), for each P-state. Idleness makes every count zero, but not the frequency or a level.
 * @scratch is the caller's, as it is too big for a kernel's stack.
 */
static inline void kwatt_find_idle_power(struct kwatt_tables *m, struct kwatt_mean_row *scratch)
{
	struct kwatt_row row = { .domain = 0 };

	for (u32 i = 0; i < kwatt_count(m, KWATT_COMPONENTS); i++) {
		const struct kwatt_component *c = &m->components[i];

		for (u32 s = 0; s < c->pstates.count; s++) {
			const struct kwatt_pstate *p = &m->pstates[c->pstates.first + s];

			for (u32 n = 0; n < kwatt_count(m, KWATT_FEATURES); n++) {
				const struct kwatt_feature *f = &m->features[n];
				s64 value = 0;

				if (f->event.source == KWATT_SOURCE_OS && kwatt_is_level(f->event.type))
					value = f->trained_min;
				if (f->event.source == KWATT_SOURCE_KHZ)
					value = (s64)p->khz << kwatt_clamp(f->shift, 0, 32);
				kwatt_set_input(m, &row, n, value);
				scratch->sums[n] = row.inputs[n];
			}
			m->idle_uw[i][s] = kwatt_scale_uw(c, kwatt_state_uw(m, c, p, row.inputs),
							  kwatt_layers_ppm(m, c, scratch->sums));
		}
	}
}

/*
 * Adds the row to each component of its domain. @mean is NULL if the layers will not be run.
 * Returns F_b(x_b / w_b) - F_b(0) before the layers, over all of those components.
 */
static inline s64 kwatt_add_row(const struct kwatt_tables *m, const struct kwatt_row *row,
				struct kwatt_mean_row *mean, struct kwatt_estimate *estimate)
{
	bool out_of_range = row->out_of_range;
	s64 busy_ppm = row->busy_share_ppm, all_uw = 0;

	for (u32 i = 0; i < kwatt_count(m, KWATT_COMPONENTS); i++) {
		struct kwatt_part *part = &estimate->parts[i];
		struct kwatt_place at;
		s64 uw = 0, idle_uw;

		if (m->components[i].domain != row->domain)
			continue;
		at = kwatt_place_of(m, i, row->khz);
		out_of_range |= kwatt_khz_out_of_range(at.states, m->components[i].pstates.count, row->khz);
		idle_uw = kwatt_idle_uw(m, i, at);
		if (busy_ppm)
			uw = kwatt_curves_uw(m, i, at, row->inputs);
		part->open_uw += uw * busy_ppm;
		part->open_share_ppm += busy_ppm;
		part->uw -= idle_uw * busy_ppm;
		all_uw += uw - idle_uw;

		if (row->idle_khz != row->khz) {
			at = kwatt_place_of(m, i, row->idle_khz);
			idle_uw = kwatt_idle_uw(m, i, at);
		}
		uw = row->isolated_util_ppm ? kwatt_busy_uw(at) * row->isolated_util_ppm / KWATT_PPM : 0;
		part->uw += (idle_uw + uw) * row->share_ppm;
		part->idle_uw += idle_uw * row->share_ppm;
		part->isolated_uw += uw * row->share_ppm;
		part->share_ppm += row->share_ppm;
	}
	for (size_t i = 0, count = mean ? kwatt_count(m, KWATT_FEATURES) : 0; i < count; i++)
		mean->sums[i] += row->inputs[i] * busy_ppm;
	if (out_of_range)
		estimate->out_of_range_ppm += busy_ppm;
	return all_uw;
}

/*
 * Scales one domain's rows by its layers, and empties @mean. If that is NULL, @gains_ppm has
 * a factor for each component that stands in for the layers.
 */
static inline void kwatt_close_rows(const struct kwatt_tables *m, struct kwatt_mean_row *mean,
				    const u32 *gains_ppm, struct kwatt_estimate *estimate)
{
	bool averaged = !mean;

	for (u32 i = 0; i < kwatt_count(m, KWATT_COMPONENTS); i++) {
		const struct kwatt_component *c = &m->components[i];
		struct kwatt_part *part = &estimate->parts[i];
		s64 share_ppm = part->open_share_ppm;

		if (!share_ppm)
			continue;
		for (u32 n = 0; !averaged && n < kwatt_count(m, KWATT_FEATURES); n++)
			mean->sums[n] /= share_ppm;
		averaged = true;
		part->uw += share_ppm * kwatt_scale_uw(c, part->open_uw / share_ppm,
						       mean ? kwatt_layers_ppm(m, c, mean->sums) : gains_ppm[i]);
		part->open_uw = 0;
		part->open_share_ppm = 0;
	}
	if (mean)
		memset(mean->sums, 0, kwatt_count(m, KWATT_FEATURES) * sizeof(*mean->sums));
}

/* Every domain must have had rows, with shares that add up to about one. */
static inline void kwatt_finish_estimate(const struct kwatt_tables *m,
					 struct kwatt_estimate *estimate)
{
	for (u32 i = 0; i < kwatt_count(m, KWATT_COMPONENTS); i++) {
		struct kwatt_part *part = &estimate->parts[i];
		s64 share_ppm = kwatt_max(part->share_ppm, 1);

		part->uw = kwatt_clamp(part->uw / share_ppm, m->components[i].min_uw, m->components[i].max_uw);
		part->idle_uw /= share_ppm;
		part->isolated_uw /= share_ppm;
		estimate->total_uw += part->uw;
	}
	estimate->out_of_range_ppm /= kwatt_count(m, KWATT_DOMAINS);
}

/* Of a finished estimate: what the CPUs that have counters add to their domain's idle power. */
static inline u64 kwatt_dynamic_uw(const struct kwatt_tables *m, const struct kwatt_estimate *estimate,
				   u32 domain)
{
	s64 uw = 0;

	for (u32 i = 0; i < kwatt_count(m, KWATT_COMPONENTS); i++) {
		const struct kwatt_part *part = &estimate->parts[i];

		if (m->components[i].domain == domain)
			uw += part->uw - part->idle_uw - part->isolated_uw;
	}
	return kwatt_max(uw, 0);
}

/* Adds to @tangent the slopes at @row of the nearest P-state's curves. */
static inline void kwatt_find_tangent(const struct kwatt_tables *m, const struct kwatt_row *row,
				      struct kwatt_tangent *tangent)
{
	/* Backwards, so that the first component names the P-state and the region. */
	for (u32 i = kwatt_count(m, KWATT_COMPONENTS); i--;) {
		struct kwatt_place at;

		if (m->components[i].domain != row->domain)
			continue;
		at = kwatt_place_of(m, i, row->khz);
		tangent->pstate = at.below + (at.above_ppm > KWATT_PPM / 2);
		tangent->region = kwatt_nearest_region(m, &at.states[tangent->pstate], row->inputs);
		kwatt_add_slopes(m, &m->regions[at.states[tangent->pstate].regions.first + tangent->region],
				 row->inputs, tangent->slopes);
	}
}

#endif /* KWATT_EVALUATE_H */
