// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The form in which P-states share their rows. A term's coefficient is a polynomial in the frequency:
 *
 *	watts = sum over rows share * sum over terms (a + b f + c f^2 ...) * term
 *
 * where f runs from 0 in the core type's lowest P-state to 1 in its highest. That is linear
 * in a, b and c for a whole window, so its one reading need not be divided among its rows.
 */

#include "fit/design.h"

/* A root starts this share of the range below the least value, so that its slope is finite. */
constexpr double ROOT_OFFSET = 0.001;

/* The problem's components have their P-states, and those no regions yet. */
void design_start(struct design *d, const struct mixed_problem *problem, guint most_powers)
{
	*d = (struct design){ .problem = problem, .nr_terms = 1, .nr_powers = 1 };
	for (guint domain = 0; domain < problem->model->domains->len; domain++) {
		if (problem->components[domain].pstates->len > 1)
			d->nr_powers = most_powers;
	}
}

void design_add_term(struct design *d, guint feature, enum kwatt_shape shape)
{
	const struct feature *f = item(d->problem->model->features, feature, feature);

	if (f->range[1] > f->range[0] && d->nr_terms <= KWATT_MAX_TERMS)
		d->terms[d->nr_terms++] = (struct factor){
			feature, shape, shape == KWATT_ROOT ? f->clip[0] - ROOT_OFFSET * (f->range[1] - f->clip[0]) : 0
		};
}

static double position(const struct component *component, double khz)
{
	double low = item(component->pstates, pstate, 0)->khz;
	double high = item(component->pstates, pstate, component->pstates->len - 1)->khz;

	return high > low ? CLAMP(((khz ?: high) - low) / (high - low), 0, 1) : 0;
}

/* A row's part in its window. For the rest of its share of the time, it counts with no load. */
struct part {
	guint32 row;
	guint32 window;		/* among those that are being filled */
	guint32 first_unknown;	/* among those of a term */
	double share, idle_share, position;
};

static GArray *parts_of(const struct design *d, const guint32 *windows, size_t count)
{
	const struct trace *trace = d->problem->dataset->trace;
	GArray *parts = g_array_sized_new(false, false, sizeof(struct part), count);

	for (size_t i = 0; i < count; i++) {
		for_each_row_of(row, trace, windows[i]) {
			guint domain = trace_domain(trace, row);
			struct part part = { row, i, domain * d->nr_powers, trace_share(trace, row),
					     trace_time_share(trace, row) - trace_share(trace, row),
					     position(&d->problem->components[domain], trace_khz(trace, row)) };

			g_array_append_val(parts, part);
		}
	}
	return parts;
}

static void fill_term(const struct design *d, const struct factor *term, const GArray *parts, size_t count, double *columns)
{
	const struct column *column = term->shape ? d->problem->dataset->features->pdata[term->feature] : nullptr;
	bool stays = column && trace_stays_when_idle(column->name);
	double idle = column ? factor_value(term, 0) : 1;

	memset(columns, 0, design_term_size(d) * count * sizeof(*columns));
	for_each_item(part, part, parts) {
		double busy = column ? factor_value(term, column->values[part->row]) : 1;
		double value = part->share * busy + part->idle_share * (stays ? busy : idle);

		for (guint power = 0; power < d->nr_powers; power++, value *= part->position)
			columns[(part->first_unknown + power) * count + part->window] += value;
	}
}

/* @columns gets one for each unknown, of @count values. */
void design_fill(const struct design *d, const guint32 *windows, size_t count, double *columns)
{
	g_autoptr(GArray) parts = parts_of(d, windows, count);

	for (guint t = 0; t < d->nr_terms; t++)
		fill_term(d, &d->terms[t], parts, count, columns + t * design_term_size(d) * count);
}

/* Gives each P-state its one region. */
void design_write(const struct design *d, const double *fit)
{
	for (guint domain = 0; domain < d->problem->model->domains->len; domain++) {
		struct component *component = &d->problem->components[domain];

		for_each_item(pstate, pstate, component->pstates) {
			struct region *region = pstate_add_region(pstate, 0);

			for (guint t = 0; t < d->nr_terms; t++) {
				const double *own = fit + t * design_term_size(d) + domain * d->nr_powers;
				struct term term = { 0, { d->terms[t] } };

				for (guint power = d->nr_powers; power--;)
					term.coefficient = term.coefficient * position(component, pstate->khz) + own[power];
				if (!t)
					region->intercept = term.coefficient;
				else if (term.coefficient)
					g_array_append_val(region->terms, term);
			}
		}
	}
}
