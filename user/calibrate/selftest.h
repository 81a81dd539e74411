/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_SELFTEST_H
#define KWATT_SELFTEST_H

#include "kernel/control.h"

/* One of the module's figures under one load, beside the same from elsewhere. */
struct comparison {
	const char *subject, *load, *source, *unit;
	const char *unknown;	/* why there is nothing to compare, or NULL */
	const char *remedy;
	double ours, theirs;
	bool agrees;
};

struct self_test {
	struct status status;
	struct comparison comparisons[24];
	guint count;
	double sampling_pct;	/* of a busy CPU */
	double work_s;		/* for a window */
};

[[nodiscard]]
bool self_test_run(struct self_test *test, GError **error);

#endif /* KWATT_SELFTEST_H */
