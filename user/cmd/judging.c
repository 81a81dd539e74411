// SPDX-License-Identifier: GPL-2.0-or-later
/* What evaluate and compare share: the range for DRE, and the three forms of their result. */

#include <math.h>

#include "cmd/judging.h"
#include "output.h"

static char *report_path;
static double idle_watts = NAN;

const GOptionEntry judging_entries[] = {
	{ "json", 0, 0, G_OPTION_ARG_NONE, &cmd_wants_json, "Print JSON, for scripts", nullptr },
	{ "report", 0, 0, G_OPTION_ARG_FILENAME, &report_path, "Also write a page with plots", "FILE.html" },
	{ "idle-watts", 0, 0, G_OPTION_ARG_DOUBLE, &idle_watts, "For DRE (default: the workload 'idle', or else the minimum)", "W" },
	{}
};

bool judging_start(char *const *inputs, int count, GError **error)
{
	return output_spares(report_path, inputs, count, error);
}

bool judging_range(const struct trace *trace, struct dynamic_range *range, GError **error)
{
	if (!trace_require_watts(trace, error))
		return false;
	*range = dynamic_range_of(trace, idle_watts);
	if (idle_watts < 0 || idle_watts >= range->max_watts)
		return fail(error, "--idle-watts must be from 0 to under the trace's maximum, %g", range->max_watts);
	return true;
}

/* Takes over @result and the page's tables. */
bool judging_show(json_t *result, struct page page, GError **error)
{
	g_autofree char *summary = g_strdup_printf("%s DRE is RMSE over the range from %.4g W (%s) to %.4g W.",
						   page.summary, page.range.idle_watts, page.range.idle_source,
						   page.range.max_watts);

	json_object_update_new(result, json_pack("{s:o s:s s:o}", "idle_watts", json_number(page.range.idle_watts),
						 "idle_source", page.range.idle_source,
						 "max_watts", json_number(page.range.max_watts)));
	page.summary = summary;
	bool ok = !report_path || page_write(&page, report_path, error);
	cmd_show(result, page.tables, summary);
	return ok;
}
