/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_METHOD_H
#define KWATT_METHOD_H

#include "fit/samples.h"
#include "model/model.h"

struct fit_options {
	const struct method *method;
	int seed;
	int clusters;		/* 0 to let the elbow choose */
};

struct method {
	const char *name;
	const char *summary;
	/* Adds the axes and regions of one P-state. */
	void (*fit)(const struct samples *samples, const struct fit_options *options,
		    struct pstate *pstate);
};

/* The first is the default, and the last has no name. */
extern const struct method methods[];

const struct method *method_find(const char *name, GError **error);

void fit_clustered(const struct samples *samples, const struct fit_options *options,
		   struct pstate *pstate);

#endif /* KWATT_METHOD_H */
