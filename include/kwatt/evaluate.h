/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The one evaluator: the kernel and the tool both compile this.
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

/* What one domain did in one P-state during a window. */
struct kwatt_row {
	u32 domain;
	u32 khz;		/* 0 if unknown, which selects the top state */
	u32 share_ppm;		/* of the domain's CPU time */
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
struct kwatt_detail {
	u32 pstate;	/* the nearest, in the domain's first component */
	u32 region;
	/* Microwatts for 2^KWATT_INPUT_BITS more of each input. */
	s64 slopes[KWATT_MAX_FEATURES];
};

/* A window's estimate: zero it, add each row, then finish it. */
struct kwatt_estimate {
	u64 total_uw;
	u64 isolated_uw;
	u32 out_of_range_ppm;
	u64 component_uw[KWATT_MAX_COMPONENTS];
	u32 share_ppm[KWATT_MAX_COMPONENTS];
};

static inline void kwatt_set_input(const struct kwatt_tables *m, struct kwatt_row *row,
				   u32 feature, s64 scaled_value)
{
	const struct kwatt_feature *f = &m->features[feature];

	if (scaled_value < f->trained_min || scaled_value > f->trained_max)
		row->out_of_range = true;
	row->inputs[feature] = kwatt_clamp(scaled_value, f->clip_min, f->clip_max);
}

/* Swaps the inputs of the features that have a memory for their past, and notes the present. */
static inline void kwatt_recall(const struct kwatt_tables *m, struct kwatt_history *history,
				struct kwatt_row *row)
{
	for (u32 i = 0; i < kwatt_count(m, KWATT_FEATURES); i++) {
		if (!m->features[i].memory)
			continue;
		history->sums[i] += (s64)row->inputs[i] * row->share_ppm;
		if (history->known)
			row->inputs[i] = history->past[i];
	}
	history->share_ppm += row->share_ppm;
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

/* Newton's method from above, rounded down. */
static inline u64 kwatt_sqrt(u64 value)
{
	u64 root, next;

	if (!value)
		return 0;
	next = 1ULL << (65 - __builtin_clzll(value)) / 2;
	do {
		root = next;
		next = (root + value / root) / 2;
	} while (next < root);
	return root;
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

	for (u32 n = r->terms.count; n; n--, t++)
		sum += kwatt_term_gain(t, 0, inputs) *
		       kwatt_factor_value(&t->factor[0], inputs) >> t->shift;
	return sum;
}

static inline void kwatt_add_slopes(const struct kwatt_tables *m, const struct kwatt_region *r,
				    const s32 *inputs, u32 weight_ppm, s64 *slopes)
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
			slope = slope * weight_ppm / KWATT_PPM;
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
				   const s32 *inputs)
{
	s64 ppm = KWATT_PPM;

	for (u32 i = 0; i < c->layers.count; i++) {
		const struct kwatt_node *n = &m->nodes[m->layers[c->layers.first + i].first];

		while (n->skip) {
			s64 limit = n->value + ((s64)n->gain * inputs[n->other] >> KWATT_NODE_BITS);

			n += inputs[n->feature] > limit ? n->skip : 1;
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
	u32 i = count - 1;

	while (khz && i && states[i].khz > khz)
		i--;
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

/*
 * Evaluates each component of the row's domain, and returns their microwatts
 * without the isolated CPUs. @detail is zeroed by the caller, or NULL.
 */
static inline u64 kwatt_add_row(const struct kwatt_tables *m, const struct kwatt_row *row,
				struct kwatt_estimate *estimate, struct kwatt_detail *detail)
{
	bool out_of_range = row->out_of_range, first = true;
	u64 counted_uw = 0;

	for (u32 i = 0; i < kwatt_count(m, KWATT_COMPONENTS); i++) {
		const struct kwatt_component *c = &m->components[i];
		const struct kwatt_pstate *states = &m->pstates[c->pstates.first];
		u32 above_ppm, below, nearest;
		u64 uw = 0, busy_uw = 0, with_isolated_uw;

		if (c->domain != row->domain)
			continue;
		below = kwatt_find_pstate(states, c->pstates.count, row->khz, &above_ppm);
		nearest = below + (above_ppm > KWATT_PPM / 2);
		out_of_range |= kwatt_khz_out_of_range(states, c->pstates.count, row->khz);

		for (u32 s = below; s <= below + !!above_ppm; s++) {
			u32 weight_ppm = s == below ? KWATT_PPM - above_ppm : above_ppm;
			u32 region = kwatt_nearest_region(m, &states[s], row->inputs);
			const struct kwatt_region *r = &m->regions[states[s].regions.first + region];
			s64 sum = kwatt_sum_terms(m, r, row->inputs) + (1 << (KWATT_SUM_BITS - 1));

			uw += kwatt_clamp(sum >> KWATT_SUM_BITS, c->min_uw, c->max_uw) * weight_ppm;
			busy_uw += states[s].busy_uw * weight_ppm;
			if (!detail)
				continue;
			kwatt_add_slopes(m, r, row->inputs, weight_ppm, detail->slopes);
			if (first && s == nearest) {
				detail->pstate = s;
				detail->region = region;
			}
		}
		first = false;

		uw = kwatt_clamp(uw / KWATT_PPM * kwatt_layers_ppm(m, c, row->inputs) / KWATT_PPM,
				 c->min_uw, c->max_uw);
		busy_uw = busy_uw / KWATT_PPM * row->isolated_util_ppm / KWATT_PPM;
		with_isolated_uw = kwatt_clamp(uw + busy_uw, c->min_uw, c->max_uw);
		estimate->component_uw[i] += with_isolated_uw * row->share_ppm;
		estimate->isolated_uw += (with_isolated_uw - uw) * row->share_ppm;
		estimate->share_ppm[i] += row->share_ppm;
		counted_uw += uw;
	}
	if (out_of_range)
		estimate->out_of_range_ppm += row->share_ppm;
	return counted_uw;
}

/* Every domain must have had rows, with shares that add up to about one. */
static inline void kwatt_finish_estimate(const struct kwatt_tables *m,
					 struct kwatt_estimate *estimate)
{
	for (u32 i = 0; i < kwatt_count(m, KWATT_COMPONENTS); i++) {
		if (estimate->share_ppm[i])
			estimate->component_uw[i] /= estimate->share_ppm[i];
		estimate->total_uw += estimate->component_uw[i];
	}
	estimate->isolated_uw /= KWATT_PPM;
	estimate->out_of_range_ppm /= kwatt_count(m, KWATT_DOMAINS);
}

#endif /* KWATT_EVALUATE_H */
