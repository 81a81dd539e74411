// SPDX-License-Identifier: GPL-2.0-or-later
/* The integer evaluator against the model's formula in floating point, on seeded random models. */

#include <kwatt/evaluate.h>

#include "fit/mixed.h"
#include "../fuzz/extremes.h"
#include "tap.h"

constexpr int NR_FEATURES = 6;

static GRand *dice;

static double between(double low, double high)
{
	return g_rand_double_range(dice, low, high);
}

static double value_in(const struct model *model, guint feature)
{
	const double *range = item(model->features, feature, feature)->range;

	return between(range[0], range[1]);
}

static void add_random_region(const struct model *model, struct pstate *pstate, double watts)
{
	struct region *region = pstate_add_region(pstate, watts);

	for (guint a = 0; a < pstate->axes->len; a++)
		region->centroid[a] = value_in(model, a);
	for (int t = 0; t < 12; t++) {
		struct term term = { .coefficient = between(-watts, watts) / 20 };

		for (int i = 0; i <= t % 2; i++) {
			struct factor *f = &term.factor[i];

			f->feature = g_rand_int_range(dice, 0, NR_FEATURES);
			f->shape = g_rand_int_range(dice, KWATT_PLAIN, KWATT_NR_SHAPES);
			f->knot = f->shape == KWATT_PLAIN ? 0 : value_in(model, f->feature);
			term.coefficient /= pow(item(model->features, feature, f->feature)->range[1],
						f->shape == KWATT_ROOT ? 0.5 : 1);
		}
		g_array_append_val(region->terms, term);
	}
}

static void add_random_node(const struct model *model, GArray *nodes, int depth)
{
	struct node node = { .value = rint(between(-2e4, 2e4)) / 1e6 };
	guint index = nodes->len;

	g_array_append_val(nodes, node);
	if (!depth)
		return;
	node.feature = g_rand_int_range(dice, 0, NR_FEATURES);
	node.other = g_rand_int_range(dice, 0, NR_FEATURES);
	node.value = value_in(model, node.feature) / 2;
	node.gain = between(0, 1) * item(model->features, feature, node.feature)->range[1] /
		    item(model->features, feature, node.other)->range[1];
	add_random_node(model, nodes, g_rand_int_range(dice, 0, depth));
	node.skip = nodes->len - index;
	*item(nodes, node, index) = node;
	add_random_node(model, nodes, depth - 1);
}

/* From a 50 mW board to a 5 kW rack, with features in any units. */
static struct model *random_model(void)
{
	struct model *model = model_new("random", "");
	double watts = pow(10, between(-1.3, 3.7));

	for (int f = 0; f < NR_FEATURES; f++) {
		double top = pow(10, between(-9, 15));

		model_add_feature(model, (char[]){ 'a' + f, 0 }, f ? 0 : -top, top);
	}
	model_add_domain(model, "cpu", nullptr);
	struct component *component = model_add_component(model, "cpu", 0);
	component->bounds[1] = 3 * watts;
	for (int s = 1; s <= 3; s++) {
		struct pstate *pstate = component_add_pstate(component, s * 1e6);

		for (guint a = 0; a < 2; a++) {
			struct axis axis = { a, item(model->features, feature, a)->range[1] * between(0.1, 1) };

			g_array_append_val(pstate->axes, axis);
		}
		for (int r = 0; r < 4; r++)
			add_random_region(model, pstate, watts * between(1, 2));
	}
	for (int layer = 0; layer < 2; layer++)
		add_random_node(model, component_add_layer(component), 2);
	return model;
}

static double state_watts(const struct model *model, int state, const double *values)
{
	const struct pstate *pstate = item(item(model->components, component, 0)->pstates, pstate, state);
	const struct region *region = item(pstate->regions, region, nearest_region(pstate, values));
	double watts = region->intercept;

	for_each_item(term, term, region->terms)
		watts += term->coefficient * term_basis(term, values);
	return watts;
}

static double formula_watts(const struct model *model, double khz, const double *values)
{
	double position = CLAMP(khz / 1e6 - 1, 0, 2);
	const GPtrArray *layers = item(model->components, component, 0)->layers;
	int below = MIN(position, 1);
	double factor = 1;

	for (guint i = 0; i < layers->len; i++) {
		const struct node *n = item((GArray *)layers->pdata[i], node, 0);

		while (n->skip)
			n += values[n->feature] - n->gain * values[n->other] > n->value ? n->skip : 1;
		factor += n->value;
	}
	return factor * (state_watts(model, below, values) * (below + 1 - position) +
			 state_watts(model, below + 1, values) * (position - below));
}

static double integer_watts(const struct kwatt_tables *m, double khz, const double *values)
{
	struct kwatt_row row = { .khz = khz, .idle_khz = khz, .share_ppm = KWATT_PPM, .busy_share_ppm = KWATT_PPM };
	struct kwatt_mean_row mean = {};
	struct kwatt_estimate estimate = {};

	for (u32 f = 0; f < kwatt_count(m, KWATT_FEATURES); f++)
		kwatt_set_input(m, &row, f, llrint(ldexp(values[f], m->features[f].shift)));
	kwatt_add_row(m, &row, &mean, &estimate);
	kwatt_close_rows(m, &mean, nullptr, &estimate);
	kwatt_finish_estimate(m, &estimate);
	return estimate.total_uw / 1e6;
}

static GBytes *open_model(const struct model *model, struct kwatt_tables *tables)
{
	GBytes *image = model_quantise(model, nullptr, nullptr);

	g_assert_nonnull(image);
	kwatt_open_image(tables, g_bytes_get_data(image, nullptr), g_bytes_get_size(image));
	return image;
}

static void quantising_adds_under_a_twentieth_of_a_percent(void)
{
	double worst = 0;

	for (int i = 0; i < 300; i++) {
		g_autoptr(Model) model = random_model();
		struct kwatt_tables tables = {};
		g_autoptr(GBytes) image = open_model(model, &tables);
		g_autoptr(Model) restored = model_from_image(&tables);

		for (int row = 0; row < 100; row++) {
			double values[NR_FEATURES], khz = rint(between(5e5, 3.5e6)), wanted;

			for (int f = 0; f < NR_FEATURES; f++)
				values[f] = value_in(model, f);
			wanted = formula_watts(model, khz, values);
			worst = fmax(worst, fabs(integer_watts(&tables, khz, values) / wanted - 1));
			expect_near(formula_watts(restored, khz, values), wanted, wanted * 1e-6);
		}
	}
	printf("# at worst %.4f%%\n", 100 * worst);
	expect(worst < 0.0005, "too far");
}

/* Each number that the validator bounds, pushed as far as it goes, all at once. */
static void push_to_the_limits(const struct kwatt_tables *m)
{
	for (u32 i = 0; i < kwatt_count(m, KWATT_FEATURES); i++) {
		((struct kwatt_feature *)m->features)[i].clip_min = -(1 << KWATT_INPUT_BITS);
		((struct kwatt_feature *)m->features)[i].clip_max = 1 << KWATT_INPUT_BITS;
	}
	for (u32 i = 0; i < kwatt_count(m, KWATT_TERMS); i++) {
		struct kwatt_term *term = (struct kwatt_term *)&m->terms[i];

		term->shift = KWATT_MIN_TERM_SHIFT;
		term->coefficient = (g_rand_boolean(dice) ? 1 : -1) * (1 << KWATT_INPUT_BITS);
		for (int f = 0; f < 2; f++)
			term->factor[f].knot = (g_rand_boolean(dice) ? 1 : -1) * (1 << KWATT_INPUT_BITS);
	}
	for (u32 i = 0; i < kwatt_count(m, KWATT_REGIONS); i++)
		((struct kwatt_region *)m->regions)[i].intercept = (g_rand_boolean(dice) ? 1 : -1) * (1LL << 60);
	((struct kwatt_component *)m->components)->max_uw = KWATT_MAX_UW;
}

/* This program is built with UBSan, and so dies of any overflow. */
static void what_the_validator_accepts_cannot_overflow(void)
{
	int accepted = 0, rounds = 0;

	for (int models = 0; models < 40; models++) {
		g_autoptr(Model) model = random_model();
		struct kwatt_tables m;
		g_autoptr(GBytes) image = open_model(model, &m);
		size_t bytes = g_bytes_get_size(image);

		if (models % 2)
			push_to_the_limits(&m);
		expect(run_at_extremes(m.image, bytes), "model %d is refused", models);
		expect(!run_at_extremes(m.image, g_rand_int_range(dice, 0, bytes)), "a part of model %d passed", models);
		for (int i = 0; i < 250; i++, rounds++) {
			g_autofree guint32 *words = g_memdup2(m.image, bytes);

			words[g_rand_int_range(dice, 0, bytes / 4)] = (gint32)g_rand_int(dice) >> i % 32;
			accepted += run_at_extremes(words, bytes);
		}
	}
	expect(accepted > rounds / 10 && accepted < rounds * 9 / 10, "%d of %d damaged images accepted", accepted, rounds);
}

/* Near squares are where rounding could go wrong. */
static void roots_are_exact(void)
{
	for (int i = 0; i < 3000000; i++) {
		u64 near = (u64)g_rand_int_range(dice, 1, 1518500249) >> i % 31;
		u64 value = near * near + g_rand_int_range(dice, near ? -1 : 0, 2) + (i & 1 ? near : 0);
		u64 root = kwatt_sqrt(value);

		expect(root * root <= value && (root + 1) * (root + 1) > value, "the root of %llu is not %llu", value, root);
	}
}

int main(void)
{
	dice = g_rand_new_with_seed(1);
	run_test(quantising_adds_under_a_twentieth_of_a_percent);
	run_test(what_the_validator_accepts_cannot_overflow);
	run_test(roots_are_exact);
	return tap_finish();
}
