// SPDX-License-Identifier: GPL-2.0-or-later
/* The statistics of a few measurements of one thing. */

#include <math.h>

#include "fit/spread.h"

void spread_add(struct spread *s, double value)
{
	double step = value - s->mean;

	s->mean += step / ++s->count;
	s->squares += step * (value - s->mean);
}

/* NaN for a single one. */
double spread_deviation(struct spread s)
{
	return sqrt(s.squares / (s.count - 1));
}

/* Student's two-sided 95% point. Its expansion in 1 / degrees is too low for the first few, which have a table. */
double student_95(double degrees)
{
	static const double table[] = { 12.706, 4.303, 3.182, 2.776 };

	if (degrees == rint(degrees) && degrees >= 1 && degrees <= 4)
		return table[(int)degrees - 1];
	return 1.95996 + (2.37227 + (2.82250 + (2.55585 + 1.58953 / degrees) / degrees) / degrees) / degrees;
}

/* Welch's interval for the ratio of the means, to first order. Each needs three measurements or more. */
struct change spread_compare(struct spread now, struct spread before)
{
	double ratio = now.mean / before.mean;
	double a = pow(spread_deviation(now) / before.mean, 2) / now.count, b = pow(ratio * spread_deviation(before) / before.mean, 2) / before.count;
	double margin = a + b > 0 ? sqrt(a + b) * student_95(pow(a + b, 2) / (a * a / (now.count - 1) + b * b / (before.count - 1))) : 0;

	return (struct change){ 100 * (ratio - 1), 100 * (ratio - 1 - margin), 100 * (ratio - 1 + margin) };
}
