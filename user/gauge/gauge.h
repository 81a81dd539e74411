/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_GAUGE_H
#define KWATT_GAUGE_H

#include "kernel/control.h"
#include "model/predict.h"

enum gauge_kind {
	GAUGE_FINE,	/* the module's laps, which need root or CAP_PERFMON */
	GAUGE_COARSE,	/* hwmon's means */
	GAUGE_GUESS,	/* with no module: a guessed model, on the kernel's CPU times */
};

/* The time since the last lap. What a gauge cannot tell is 0. */
struct lap {
	double seconds;
	double joules;
	double covered_s;	/* the part of the time that the joules are for */
	double dynamic_joules;	/* above idle */
	double busy_s;		/* of all CPUs */
	/* By the module's slopes: all CPUs' energy above idle, and that of this process's descendants. */
	double slope_joules;
	double descendant_joules;
};

/* The best way that this process has to know the machine's energy. */
typedef struct gauge {
	enum gauge_kind kind;
	struct status status;	/* of the model */
	struct link *link;
	int events[2];		/* kwatt_energy: of this process with its descendants, and alone. -1 if there is none */
	guint64 descendant_uj;
	struct model *model;
	struct evaluator *evaluator;
	double last_s, last_busy_s, last_joules;
	guint refreshes;
} Gauge;

[[nodiscard]]
struct gauge *gauge_open(bool follows_descendants, GError **error);
[[nodiscard]]
bool gauge_start(struct gauge *gauge, GError **error);
[[nodiscard]]
bool gauge_lap(struct gauge *gauge, double least_busy_s, struct lap *lap, GError **error);
void gauge_close(struct gauge *gauge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Gauge, gauge_close)

#endif /* KWATT_GAUGE_H */
