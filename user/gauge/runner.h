/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_RUNNER_H
#define KWATT_RUNNER_H

#include <signal.h>

#include "gauge/gauge.h"

struct usage {
	double joules;		/* NaN if it is not known */
	double peak_watts;
};

/* Of one run, or the mean of some that ran back to back. */
struct measurement {
	double seconds;
	struct usage machine;
	struct usage command;	/* above idle */
};

struct runner {
	struct gauge *gauge;
	int status;		/* of the last run, as a shell gives it */
	bool left_running;	/* some descendant has outlived a run */
	bool interrupted;
	sigset_t signals, old_mask;
};

void runner_init(struct runner *runner, struct gauge *gauge);
[[nodiscard]]
bool runner_measure(struct runner *runner, char **command, bool may_repeat, struct measurement *measurement, GError **error);

#endif /* KWATT_RUNNER_H */
