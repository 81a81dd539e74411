/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_SERVER_H
#define KWATT_SERVER_H

#include "guess/processor.h"

/* The counts are of the whole machine. */
struct server {
	struct processor processor;
	double chips;
	double cores;
	double threads;
	double mhz;
	double memory_gb;
};

constexpr int SERVER_LOADS = 5;
constexpr int SERVER_PLAIN_TRAITS = 20;
constexpr int SERVER_TRAITS = SERVER_PLAIN_TRAITS + NR_GENERATIONS;

/*
 * A row of coefficients for each of server_loads_pct. The first and the last give the logarithm of the watts
 * at no load and at full load. The others give how far from the one to the other the machine has come.
 */
struct server_fit {
	double band_pct;
	double coefficients[SERVER_LOADS][SERVER_TRAITS];
};

extern const double server_loads_pct[SERVER_LOADS];
/* For a CPU whose generation is not known, and for one whose is. scripts/fit-guess.c writes these. */
extern const struct server_fit server_fits[2];

void server_traits(const struct server *server, double *traits);
void server_watts(const struct server *server, const struct server_fit *fit, double *watts);

#endif /* KWATT_SERVER_H */
