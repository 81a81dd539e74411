/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_GUESS_H
#define KWATT_GUESS_H

#include "guess/curve.h"

enum chassis { CHASSIS_UNKNOWN, CHASSIS_SERVER, CHASSIS_DESKTOP, CHASSIS_LAPTOP, CHASSIS_VIRTUAL };

/* What a machine says of itself. The counts are of all of it, and a figure that is not known is 0. */
struct facts {
	char cpu[256];		/* its name, and then after a semicolon its family and model, or its part */
	char board[256];	/* the device tree's "compatible", with spaces between the names */
	enum chassis chassis;
	int chips;
	int cores;
	int threads;
	double mhz;		/* nominal */
	double memory_gb;
	double rated_watts;	/* RAPL's long-term limit, of all packages */
};

struct facts facts_read(const char *root);
struct curve guess_curve(const struct facts *facts);

#endif /* KWATT_GUESS_H */
