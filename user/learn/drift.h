/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_DRIFT_H
#define KWATT_DRIFT_H

#include <stddef.h>

/* What the machine draws now for the work that used to take w watts: offset_watts + gain * w. */
struct drift {
	double offset_watts;
	double gain;
};

struct pair {
	double estimate;
	double reading;
};

double median_of(double *values, size_t count);
bool drift_find(const struct pair *pairs, size_t count, double usual_error, struct drift *drift);
size_t drift_age(const struct pair *pairs, size_t count, struct drift drift);

#endif /* KWATT_DRIFT_H */
