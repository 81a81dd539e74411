/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_RUNS_H
#define KWATT_RUNS_H

#include "fit/spread.h"
#include "gauge/runner.h"
#include "json.h"

/* All runs of one command. Start it at zero. */
struct runs {
	struct spread seconds, machine_joules, command_joules;
	double machine_peak_watts, command_peak_watts;
};

/* What kwatt run has found. A figure that was not asked for is NaN. */
struct runs_report {
	const struct runner *runner;
	struct runs runs;
	struct runs baseline;	/* with a count of 0 if there is none */
	double grams_per_kwh;
	double price_per_kwh;
	double threshold_pct;
};

void runs_add(struct runs *runs, const struct measurement *measurement);
[[nodiscard]]
bool runs_read(struct runs *runs, const char *path, const struct gauge *gauge, GError **error);
bool runs_regressed(const struct runs_report *report);
char *runs_text(const struct runs_report *report);
char *runs_json(const struct runs_report *report);

#endif /* KWATT_RUNS_H */
