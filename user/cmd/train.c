// SPDX-License-Identifier: GPL-2.0-or-later

#include <math.h>

#include "cmd/cmd.h"
#include "fit/validate.h"
#include "output.h"

static char *output_path, *method_name, *feature_list, *model_name;
static char **domain_cpus;
static gboolean skip_validation;
static int window_ms;
static struct fit_options fit = { .seed = 1 };

static const GOptionEntry options[] = {
	{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path, "Where to write the model", "MODEL" },
	{ "method", 'm', 0, G_OPTION_ARG_STRING, &method_name, "One of those below", "NAME" },
	{ "features", 0, 0, G_OPTION_ARG_FILENAME, &feature_list, "Use only these columns", "A,B,..." },
	{ "clusters", 0, 0, G_OPTION_ARG_INT, &fit.clusters, "In each P-state (default: by the elbow)", "K" },
	{ "seed", 0, 0, G_OPTION_ARG_INT, &fit.seed, "For random choices (default 1)", "N" },
	{ "name", 0, 0, G_OPTION_ARG_FILENAME, &model_name, "The model's name (default: the trace's)", "NAME" },
	{ "window", 0, 0, G_OPTION_ARG_INT, &window_ms, "The kernel's window (default: the trace's, up to 1000)", "MS" },
	{ "cpus", 0, 0, G_OPTION_ARG_STRING_ARRAY, &domain_cpus, "The CPUs of a core type", "COMPONENT=LIST" },
	{ "no-validate", 0, 0, G_OPTION_ARG_NONE, &skip_validation, "Measure no held-out error; the model counts as uncalibrated", NULL },
	{ 0 }
};

static char *describe(void)
{
	GString *text = g_string_new("Methods (the first is the default):\n");

	for (const struct method *method = methods; method->name; method++)
		g_string_append_printf(text, "  %-11s%s\n", method->name, method->summary);
	return g_string_free(text, false);
}

static bool check_options(char **paths, int count, GError **error)
{
	if (!output_path)
		return fail(error, "say where to write the model, with -o MODEL");
	if (fit.clusters < 0 || fit.clusters > KWATT_MAX_REGIONS)
		return fail(error, "--clusters must be from 1 to %d", KWATT_MAX_REGIONS);
	if (window_ms && (window_ms < KWATT_MIN_WINDOW_MS || window_ms > KWATT_MAX_WINDOW_MS))
		return fail(error, "--window must be from %d to %d ms", KWATT_MIN_WINDOW_MS,
			    KWATT_MAX_WINDOW_MS);
	fit.method = method_find(method_name, error);
	return fit.method && output_spares(output_path, paths, count, error);
}

static bool assign_cpus(struct model *model, GError **error)
{
	for (char **option = domain_cpus; option && *option; option++) {
		g_auto(GStrv) pair = g_strsplit(*option, "=", 2);
		int domain = pair[0] && pair[1] ? model_find_domain(model, pair[0]) : -1;

		if (domain < 0)
			return fail(error, "--cpus %s: it takes one of the trace's components, '=' and a CPU list",
				    *option);
		g_free(item(model->domains, domain, domain)->cpus);
		item(model->domains, domain, domain)->cpus = g_strdup(pair[1]);
	}
	for_each_item(domain, domain, model->domains) {
		if (model->domains->len > 1 && !domain->cpus)
			cmd_note("to load this model, train it with --cpus %s=LIST", domain->name);
	}
	return true;
}

static void describe_model(struct model *model, const struct dataset *dataset, const char *path)
{
	g_autofree char *file = g_filename_display_basename(path);
	double spacing_ms = 1000 * trace_spacing_s(dataset->trace);

	g_free(model->origin);
	model->origin = g_strdup_printf("%s on %zu windows of %s%s", fit.method->name,
					dataset->all.count, file,
					dataset->trace->files->len > 1 ? " and others" : "");
	if (g_str_has_suffix(file, ".csv") && strlen(file) > 4)
		file[strlen(file) - 4] = '\0';
	g_free(model->name);
	model->name = g_utf8_make_valid(model_name && model_name[0] ? model_name : file, -1);
	if (window_ms || spacing_ms > 0)
		model->window_ms = window_ms ?: CLAMP(10 * rint(spacing_ms / 10), KWATT_MIN_WINDOW_MS,
						      KWATT_MAX_WINDOW_MS);
}

static bool measure_error(const struct dataset *dataset, enum split split, double *error_pct,
			  GError **error)
{
	g_autofree double *estimates = cross_validate(dataset, &fit, split, error);

	if (estimates)
		*error_pct = mean_error_pct(dataset, estimates);
	return estimates;
}

static void print_summary(FILE *out, const struct model *model, const struct dataset *dataset)
{
	g_autoptr(GString) text = g_string_new(NULL);
	guint nr_pstates = 0, nr_regions = 0;

	for_each_item(component, component, model->components) {
		nr_pstates += component->pstates->len;
		for_each_item(pstate, pstate, component->pstates)
			nr_regions += pstate->regions->len;
	}
	g_string_printf(text, "model:     %s\nshape:     %u P-state%s, %u region%s\nfeatures: ",
			model->origin, nr_pstates, nr_pstates == 1 ? "" : "s", nr_regions,
			nr_regions == 1 ? "" : "s");
	for_each_item(feature, feature, model->features)
		g_string_append_printf(text, " %s", feature->name);
	if (!skip_validation)
		g_string_append_printf(text, "\nerror:     %.2f%% seen (held-out rows), %.2f%% unseen (held-out %s)",
				       model->seen_error_pct, model->unseen_error_pct,
				       split_unit(dataset, SPLIT_UNSEEN));
	fprintf(out, "%s\n", cmd_printable(text->str));
}

static bool run(char **paths, int count, GError **error)
{
	g_auto(GStrv) features = feature_list ? g_strsplit(feature_list, ",", -1) : NULL;
	g_autoptr(Trace) trace = NULL;
	g_autoptr(Dataset) dataset = NULL;
	g_autoptr(Model) model = NULL;
	g_autoptr(GBytes) image = NULL;

	if (!check_options(paths, count, error))
		return false;
	trace = trace_read(paths, count, error);
	dataset = trace ? dataset_new(trace, features, error) : NULL;
	if (!dataset)
		return false;
	for (guint i = 0; i < dataset->notes->len; i++)
		cmd_note("%s", (char *)dataset->notes->pdata[i]);

	model = train(dataset, dataset->all, &fit);
	describe_model(model, dataset, paths[0]);
	image = assign_cpus(model, error) ? model_quantise(model, NULL, error) : NULL;
	if (!image)
		return false;
	if (!skip_validation && (!measure_error(dataset, SPLIT_SEEN, &model->seen_error_pct, error) ||
				 !measure_error(dataset, SPLIT_UNSEEN, &model->unseen_error_pct, error)))
		return false;
	if (!model_write(model, output_path, error))
		return false;
	print_summary(output_is_stream(output_path) ? stderr : stdout, model, dataset);
	return true;
}

const struct command train_command = {
	"train", "TRACE... -o MODEL", "Train a model on traces of counters and measured watts",
	options, 1, G_MAXINT, run, describe
};
