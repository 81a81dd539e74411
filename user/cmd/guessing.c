// SPDX-License-Identifier: GPL-2.0-or-later
/* What the commands that make a model with no meter share. */

#include "cmd/guessing.h"

static double idle_watts = NAN, max_watts = NAN;
static char *table;

const GOptionEntry guessing_entries[] = {
	{ "idle-watts", 0, 0, G_OPTION_ARG_DOUBLE, &idle_watts, "In place of the guess: the power when idle", "W" },
	{ "max-watts", 0, 0, G_OPTION_ARG_DOUBLE, &max_watts, "In place of the guess: the power under full load", "W" },
	{ "curve", 0, 0, G_OPTION_ARG_STRING, &table, "In place of the guess: the watts at each load, such as 0=50,50=140,100=200", "PERCENT=W,..." },
	{}
};

bool guessing_is_overridden(void)
{
	return table || !isnan(idle_watts) || !isnan(max_watts);
}

bool guessing_curve(const struct facts *facts, struct curve *curve, GError **error)
{
	if (table && !(isnan(idle_watts) && isnan(max_watts)))
		return fail(error, "--curve has its own ends, so leave out --idle-watts and --max-watts");
	*curve = guess_curve(facts);
	return table ? curve_parse(curve, table, error) : curve_set_ends(curve, idle_watts, max_watts, error);
}

struct model *guessing_model_here(GError **error)
{
	struct facts facts = facts_read("");
	struct curve curve;

	return guessing_curve(&facts, &curve, error) ? curve_model_here(&curve, nullptr) : nullptr;
}
