// SPDX-License-Identifier: GPL-2.0-or-later
/* The ways to train a model. */

#include "fit/method.h"

const struct method methods[] = {
	{ .name = "layered",
	  .summary = "robust curves for all P-states at once, corrected in regions placed by their error",
	  .frequency = FREQUENCY_IN_COEFFICIENTS },
	{ "pooled", "one rising curve for all P-states and core types",
	  fit_line, FREQUENCY_IN_COEFFICIENTS, false },
	{ "cwspm", "Piga: pwspm with k-means clusters, and a line for each",
	  fit_clustered, FREQUENCY_AS_STATE, true },
	{ "gpm", "Piga: one line for all P-states", fit_line, FREQUENCY_IGNORED, true },
	{ "pspm", "Piga: a line for each P-state", fit_line, FREQUENCY_AS_STATE, true },
	{ "wspm", "Piga: pspm for the one --workload", fit_line, FREQUENCY_AS_STATE, true },
	{ "pwspm", "Piga: wspm on the features that CFS picks", fit_pruned, FREQUENCY_AS_STATE, true },
	{ "linear", "CHAOS: one line, with the frequency as a feature",
	  fit_line, FREQUENCY_AS_FEATURE, false },
	{ "piecewise", "CHAOS: a sum of hinges, by MARS",
	  fit_piecewise, FREQUENCY_AS_FEATURE, false },
	{ "quadratic", "CHAOS: MARS with products of two hinges",
	  fit_quadratic, FREQUENCY_AS_FEATURE, false },
	{ "switching", "CHAOS: a line for each frequency",
	  fit_line, FREQUENCY_AS_STATE, false },
	{ "lasso", "linear, on the features that the L1 path picks",
	  fit_lasso, FREQUENCY_AS_FEATURE, false },
	{}
};

/* NULL for @name is the default. */
const struct method *method_find(const char *name, GError **error)
{
	g_autoptr(GString) names = g_string_new(nullptr);

	for (const struct method *method = methods; method->name; method++) {
		if (!name || !g_ascii_strcasecmp(name, method->name))
			return method;
		g_string_append_printf(names, " %s", method->name);
	}
	fail(error, "no method '%s'; there are:%s", name, names->str);
	return nullptr;
}
