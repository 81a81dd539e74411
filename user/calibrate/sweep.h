/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_SWEEP_H
#define KWATT_SWEEP_H

#include <uapi/kwatt_image.h>

#include "calibrate/load.h"

struct core_type {
	GArray *cpus;		/* the online ones */
	GArray *khz;		/* the P-states to visit; none with no cpufreq */
};

/* Which load runs where, and at what frequencies, in each step of a calibration. */
struct sweep {
	guint nr_types;
	struct core_type types[KWATT_MAX_COMPONENTS];
	guint nr_pinned;	/* the P-states */
	guint nr_states;	/* those, and one in which the governor chooses */
	guint nr_steps;
};

struct step {
	struct load load;
	guint khz[KWATT_MAX_COMPONENTS];	/* for each core type, or 0 to leave it to the governor */
};

struct sweep *sweep_new(const GArray *domains, guint most_steps);
struct step sweep_step(const struct sweep *sweep, guint index);
struct step sweep_probe(const struct sweep *sweep, bool busy);
void sweep_free(struct sweep *sweep);

#endif /* KWATT_SWEEP_H */
