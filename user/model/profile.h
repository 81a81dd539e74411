/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_PROFILE_H
#define KWATT_PROFILE_H

#include "model/predict.h"

/* One core type's power at one frequency. */
struct operating_point {
	double idle_watts;
	double full_watts;
	bool beyond_range;	/* full load is more than the model was trained on */
};

const struct component *profile_main_component(const struct model *model, guint domain);
struct operating_point profile_point(const struct evaluator *evaluator, guint domain, double khz);
void profile_input_watts(const struct evaluator *evaluator, guint domain, double *watts);

#endif /* KWATT_PROFILE_H */
