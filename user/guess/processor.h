/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_PROCESSOR_H
#define KWATT_PROCESSOR_H

#include <glib.h>

enum maker { MAKER_INTEL, MAKER_AMD, MAKER_ARM };

constexpr int NR_GENERATIONS = 28;

struct generation {
	const char *name;
	enum maker maker;
	double year;		/* when it went on sale */
	/* A large chip of its time, such as a cloud's host has two of. */
	int cores;
	int threads_per_core;
	int mhz;
	const char *pattern;
};

/* What a CPU's name tells. */
struct processor {
	const struct generation *generation;	/* NULL if it is not known */
	bool low_power;
	bool small_socket;	/* a desktop's chip, or one for small servers */
	bool many_sockets;	/* made for four or more */
	double tier;		/* its place in its range, from -1 to 1, or 0 if the name does not say */
	double mhz;		/* NaN if the name does not say */
	double cores;
};

extern const struct generation generations[NR_GENERATIONS];

struct processor processor_parse(const char *name);
double processor_rated_watts(const char *name, bool in_laptop);

#endif /* KWATT_PROCESSOR_H */
