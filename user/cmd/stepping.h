/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_STEPPING_H
#define KWATT_STEPPING_H

#include "calibrate/sweep.h"
#include "cmd/follow.h"
#include "trace/writer.h"

constexpr int STEP_WINDOWS = 4;
/* The pulses that find a meter's lag. A step up and down comes before them, and takes a fast meter this much more. */
constexpr int PULSES_S = 22;
constexpr int EDGES_S = 10;

struct calibration {
	struct link *link;	/* the frequencies are pinned for as long as this is open */
	struct sweep *sweep;
	struct follower f;
	struct trace_writer writer;
	char **command;
	const char *temporary_directory;
	struct group *load, *last_load;
	double step_s;
	bool failed[NR_LOAD_KINDS];
};

[[nodiscard]]
bool step_start(struct calibration *c, const struct step *step, GError **error);
[[nodiscard]]
bool step_hold(struct calibration *c, const struct step *step, double seconds, GError **error);
[[nodiscard]]
bool step_hold_for_reading(struct calibration *c, const struct step *step, GError **error);

/* probing.c */
[[nodiscard]]
bool probe_meters(struct calibration *c, GError **error);

#endif /* KWATT_STEPPING_H */
