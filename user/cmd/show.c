// SPDX-License-Identifier: GPL-2.0-or-later

#include "cmd/loading.h"
#include "output.h"
#include "report/model.h"
#include "report/overlay.h"
#include "report/page.h"

static char *report_path, *tree = "/proc/device-tree";
static gboolean wants_overlay;

static const GOptionEntry options[] = {
	{ "json", 0, 0, G_OPTION_ARG_NONE, &cmd_wants_json, "Print JSON, for scripts", nullptr },
	{ "report", 0, 0, G_OPTION_ARG_FILENAME, &report_path, "Also write a page with plots", "FILE.html" },
	{ "devicetree", 0, 0, G_OPTION_ARG_NONE, &wants_overlay, "Print an overlay for the kernel's energy model instead", nullptr },
	{ "tree", 0, 0, G_OPTION_ARG_FILENAME, &tree, "The device tree that it is for (default /proc/device-tree)", "DIRECTORY" },
	{}
};

static char *describe(void)
{
	return g_strdup("With no MODEL it shows the running one. Full load is the mix of events in the\n"
			"busiest training rows, on all CPUs.\n");
}

static bool show_tables(const struct model *model, GError **error)
{
	json_t *details = model_details_json(model, error), *tables = json_array(), *result = model_summary_json(model), *table;
	g_autofree char *summary = model_summary_text(model, "workloads, runs or stretches of time");
	const char *key;

	json_object_foreach(details, key, table)
		json_array_append(tables, table);
	json_object_update_new(result, details);
	cmd_show(result, tables, summary);
	return details && (!report_path || page_write(&(struct page){ .title = model->name, .summary = summary, .model = model }, report_path, error));
}

static bool run(char **operands, int count, GError **error)
{
	if (!output_spares(report_path, operands, count, error))
		return false;
	g_autoptr(Model) model = count ? model_read(operands[0], error) : loading_read_back(error);
	if (!model || !wants_overlay)
		return model && show_tables(model, error);

	g_autofree char *overlay = overlay_of(model, tree, error);
	if (overlay && isnan(model_error_pct(model)))
		cmd_note("the model is uncalibrated");
	return overlay && output_replace("-", overlay, error);
}

const struct command show_command = {
	.name = "show",
	.operands = "[MODEL]",
	.summary = "Show what a model says: watts by P-state and by input, and its equations",
	.options = { options },
	.fewest_operands = 0,
	.most_operands = 1,
	.run = run,
	.describe = describe,
};
