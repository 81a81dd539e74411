// SPDX-License-Identifier: GPL-2.0-or-later
/* A server's power at a few loads, as a linear function of its traits. */

#include <math.h>

#include "guess/server.h"

constexpr double LEAST_IDLE_SHARE = 0.05;
constexpr double MOST_IDLE_SHARE = 0.85;

const double server_loads_pct[SERVER_LOADS] = { 0, 10, 40, 70, 100 };

/* Each is about 0 for a usual server, and about 1 for an unusual one. Curved terms stay within the range that was measured. */
void server_traits(const struct server *s, double *traits)
{
	const struct processor *p = &s->processor;
	const struct generation *g = p->generation;
	double chips = log(s->chips / 2), cores = log(s->cores / s->chips / 16), age = g ? (g->year - 2016) / 6 : 0;
	double memory = CLAMP(log(s->memory_gb / s->cores / 3), -2, 2.5), clock = CLAMP(3 * log(s->mhz / 2500), -2, 2);
	const double plain[SERVER_PLAIN_TRAITS] = {
		1, chips, fmin(chips, 0), CLAMP(chips - log(2), 0, 2), cores, pow(CLAMP(cores, -2.5, 2.5), 2) / 2,
		log(fmin(s->threads / s->cores, 2)), clock, memory, fmax(memory - 0.5, 0),
		age, age * age, age * clock, age * fmin(chips, 0),
		g && g->maker == MAKER_AMD, g && g->maker == MAKER_ARM,
		g && p->low_power, g && p->small_socket, g && p->many_sockets, g ? p->tier : 0,
	};

	memcpy(traits, plain, sizeof(plain));
	for (int i = 0; i < NR_GENERATIONS; i++)
		traits[SERVER_PLAIN_TRAITS + i] = g == &generations[i];
}

/* One figure for each of server_loads_pct, which never falls. */
void server_watts(const struct server *server, const struct server_fit *fit, double *watts)
{
	double traits[SERVER_TRAITS], sums[SERVER_LOADS] = {};

	server_traits(server, traits);
	for (int load = 0; load < SERVER_LOADS; load++) {
		for (int i = 0; i < SERVER_TRAITS; i++)
			sums[load] += fit->coefficients[load][i] * traits[i];
	}
	double full = watts[SERVER_LOADS - 1] = exp(sums[SERVER_LOADS - 1]);
	watts[0] = CLAMP(exp(sums[0]), LEAST_IDLE_SHARE * full, MOST_IDLE_SHARE * full);
	for (int load = 1; load < SERVER_LOADS - 1; load++)
		watts[load] = CLAMP(watts[0] + sums[load] * (full - watts[0]), watts[load - 1], full);
}
