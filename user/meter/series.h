/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_SERIES_H
#define KWATT_SERIES_H

#include "fail.h"

/* An offset shows only in a load whose utilisation varies by this much. */
constexpr int SERIES_VARIED_PCT = 2;
/* A mean needs readings for this share of its stretch. */
constexpr double SERIES_LEAST_KNOWN = 0.8;

/* A stretch of time, and how hard the machine worked in it, in any unit. */
struct activity {
	double from_s;
	double to_s;
	double level;
};

/* A series is a quantity over time, kept as its integral so that any mean is two look-ups. */
GArray *series_new(void);
void series_add(GArray *series, double until_s, double mean);
double series_end_s(const GArray *series);
double series_mean(const GArray *series, double from_s, double to_s);
void series_forget(GArray *series, double before_s);
double series_find_offset_s(const GArray *series, const GArray *activities, double expected_s, double least_s,
			    double most_s);

#endif /* KWATT_SERIES_H */
