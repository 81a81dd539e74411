// SPDX-License-Identifier: GPL-2.0-or-later

#include <math.h>

#include "cmd/fitting.h"
#include "output.h"
#include "report/table.h"

static char *output_path, *method_name, *feature_set, *model_name;
static char **domain_cpus;
static gboolean skip_validation;
static int window_ms;

static const GOptionEntry options[] = {
	{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path, "Where to write the model", "MODEL" },
	{ "method", 'm', 0, G_OPTION_ARG_STRING, &method_name, "One of those below (default: the first)", "NAME" },
	{ "features", 0, 0, G_OPTION_ARG_FILENAME, &feature_set, "What to train on (default all)", "SET" },
	{ "name", 0, 0, G_OPTION_ARG_FILENAME, &model_name, "The model's name (default: the trace's)", "NAME" },
	{ "window", 0, 0, G_OPTION_ARG_INT, &window_ms, "The kernel's window (default: the trace's, up to 1000)", "MS" },
	{ "cpus", 0, 0, G_OPTION_ARG_STRING_ARRAY, &domain_cpus, "The CPUs of a core type", "COMPONENT=LIST" },
	{ "no-validate", 0, 0, G_OPTION_ARG_NONE, &skip_validation, "Measure no held-out error; the model counts as uncalibrated", NULL },
	{ 0 }
};

static bool check_options(char **paths, int count, GError **error)
{
	if (!output_path)
		return fail(error, "say where to write the model, with -o MODEL");
	if (window_ms && (window_ms < KWATT_MIN_WINDOW_MS || window_ms > KWATT_MAX_WINDOW_MS))
		return fail(error, "--window must be from %d to %d ms", KWATT_MIN_WINDOW_MS,
			    KWATT_MAX_WINDOW_MS);
	fitting.method = method_find(method_name, error);
	return fitting.method && fitting_check(error) && output_spares(output_path, paths, count, error);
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
	double spacing_ms = 1000 * dataset->trace->spacing_s;

	g_free(model->origin);
	model->origin = g_strdup_printf("%s on %zu windows of %s%s", fitting.method->name,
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
	g_autoptr(GArray) outcomes = NULL;

	fitting.draft = true;
	outcomes = cross_validate(dataset, &fitting, split, error);
	if (outcomes)
		*error_pct = outcomes_mape_pct(outcomes);
	return outcomes;
}

static void print_summary(FILE *out, const struct model *model, const struct dataset *dataset)
{
	g_autoptr(GString) text = g_string_new(NULL);
	guint nr_pstates = 0, nr_regions = 0, nr_layers = 0;

	for_each_item(component, component, model->components) {
		nr_layers += component->layers->len;
		nr_pstates = MAX(nr_pstates, component->pstates->len);
		for_each_item(pstate, pstate, component->pstates)
			nr_regions += pstate->regions->len;
	}
	g_string_printf(text, "model:     %s\nshape:     %u P-state%s, %u region%s",
			model->origin, nr_pstates, nr_pstates == 1 ? "" : "s", nr_regions,
			nr_regions == 1 ? "" : "s");
	if (nr_layers)
		g_string_append_printf(text, ", %u layers", nr_layers);
	g_string_append(text, "\nfeatures: ");
	for (guint f = 0; f < model->features->len; f++) {
		int present = model_present_feature(model, f);

		if (present < 0 || present == (int)f)
			g_string_append_printf(text, " %s", item(model->features, feature, f)->name);
	}
	if (!skip_validation)
		g_string_append_printf(text, "\nerror:     %.2f%% seen (held-out rows), %.2f%% unseen (held-out %s)",
				       model->seen_error_pct, model->unseen_error_pct,
				       split_unit(dataset, SPLIT_UNSEEN));
	fprintf(out, "%s\n", printable(text->str));
}

static bool run(char **paths, int count, GError **error)
{
	g_autoptr(Trace) trace = NULL;
	g_autoptr(Dataset) dataset = NULL;
	g_autoptr(Model) model = NULL;
	g_autoptr(GBytes) image = NULL;

	if (!check_options(paths, count, error))
		return false;
	trace = trace_read(paths, count, error);
	dataset = trace ? fitting_dataset(trace, feature_set, error) : NULL;
	if (!dataset)
		return false;

	model = train(dataset, dataset->all, &fitting);
	describe_model(model, dataset, paths[0]);
	image = assign_cpus(model, error) ? model_quantise(model, NULL, error) : NULL;
	if (!image)
		return false;
	if (!skip_validation && (!measure_error(dataset, SPLIT_SEEN, &model->seen_error_pct, error) ||
				 !measure_error(dataset, SPLIT_UNSEEN, &model->unseen_error_pct, error)))
		return false;
	cmd_clear_progress();
	if (!model_write(model, output_path, error))
		return false;
	print_summary(output_is_stream(output_path) ? stderr : stdout, model, dataset);
	return true;
}

const struct command train_command = {
	"train", "TRACE... -o MODEL", "Train a model on traces of counters and measured watts",
	{ options, fitting_entries }, 1, G_MAXINT, run, fitting_describe
};
