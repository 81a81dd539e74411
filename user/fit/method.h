/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_METHOD_H
#define KWATT_METHOD_H

#include "fit/samples.h"

struct fit_options {
	const struct method *method;
	int seed;
	int clusters;			/* 0 to let the elbow choose */
	int most_terms;			/* of MARS's forward pass; 0 to go by the features */
	int most_counters;		/* hardware events; -1 for any number */
	bool draft;			/* only for an estimate of the error: fewer layers */
	gboolean select;		/* choose the features by CHAOS's Algorithm 1 */
	bool frugal;			/* leave out the software counters that add little */
	GHashTable *shortlists;		/* if not NULL, it keeps the features chosen for each set of windows, for the next method */
	gboolean previous_frequency;
	gboolean linear_disk;
};

enum frequency_use { FREQUENCY_AS_STATE, FREQUENCY_AS_FEATURE, FREQUENCY_IN_COEFFICIENTS, FREQUENCY_IGNORED };

/* Adds the axes and regions of one P-state. */
typedef void fit_function(const struct samples *samples, const struct fit_options *options,
			  struct pstate *pstate);

struct method {
	const char *name;
	const char *summary;
	fit_function *fit;	/* NULL for the layered model, which is fitted as a whole */
	enum frequency_use frequency;
	bool has_parts;		/* watts_<part> columns become components */
};

/* The first is the default, and the last has no name. */
extern const struct method methods[];

[[nodiscard]]
const struct method *method_find(const char *name, GError **error);

fit_function fit_line, fit_pruned, fit_clustered, fit_piecewise, fit_quadratic, fit_lasso;

#endif /* KWATT_METHOD_H */
