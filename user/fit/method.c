// SPDX-License-Identifier: GPL-2.0-or-later
/* The ways to train a model. */

#include "fit/method.h"

const struct method methods[] = {
	{ "cwspm", "for each P-state: CFS, k-means, and a line for each cluster", fit_clustered },
	{ 0 }
};

/* NULL for @name is the default. */
const struct method *method_find(const char *name, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (const struct method *method = methods; method->name; method++) {
		if (!name || !g_ascii_strcasecmp(name, method->name))
			return method;
		g_string_append_printf(names, " %s", method->name);
	}
	fail(error, "no method '%s'; there are:%s", name, names->str);
	return NULL;
}
