/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_SPREAD_H
#define KWATT_SPREAD_H

/* Some measurements of one thing. Start it at zero. */
struct spread {
	double count;
	double mean;
	double squares;		/* of the differences from the mean */
};

/* How much larger one mean is than another, and a 95% confidence interval for that. */
struct change {
	double pct;
	double low_pct;
	double high_pct;
};

void spread_add(struct spread *spread, double value);
double spread_deviation(struct spread spread);
double student_95(double degrees);
struct change spread_compare(struct spread now, struct spread before);

#endif /* KWATT_SPREAD_H */
