/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_CURVE_H
#define KWATT_CURVE_H

#include "model/model.h"

constexpr int CURVE_MAX_POINTS = 32;

/* A machine's power by its load, which is its work as a share of the most that it sustains. */
struct curve {
	char origin[KWATT_TEXT_BYTES];
	double band_pct;
	guint count;
	double load_pct[CURVE_MAX_POINTS];	/* rising, from 0 to 100 */
	double watts[CURVE_MAX_POINTS];
};

[[nodiscard]]
bool curve_parse(struct curve *curve, const char *table, GError **error);
[[nodiscard]]
bool curve_set_ends(struct curve *curve, double idle_watts, double max_watts, GError **error);
struct model *curve_model(const struct curve *curve);
struct model *curve_model_here(const struct curve *curve, const GArray *core_types);

#endif /* KWATT_CURVE_H */
