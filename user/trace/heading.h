/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_HEADING_H
#define KWATT_HEADING_H

#include "fail.h"

/* What a header such as "Power (mW)" means: watts, times 0.001. */
struct heading {
	char name[64];	/* empty if the header is no other spelling of anything */
	double scale;	/* 0 if it names no unit */
	bool is_loose;	/* it counts only where no other column has that meaning */
};

/* All of these take a column's name, as from trace_column_name(). */
struct heading heading_parse(const char *spelling);
double heading_scale_to(const char *spelling, const char *name);
char *heading_with_unit(const char *name, const char *unit);
double heading_guess_scale(const char *name, double largest_value);
bool heading_gives_away_watts(const char *spelling);

#endif /* KWATT_HEADING_H */
