// SPDX-License-Identifier: GPL-2.0-or-later
/* What train and calibrate share: from a dataset to a model file that says what it is. */

#include <math.h>

#include "cmd/loading.h"
#include "cmd/training.h"
#include "kernel/hardware.h"
#include "output.h"
#include "report/table.h"

/* The label's values in the trace, joined, or NULL if it has none. */
static char *label_values(const struct trace *trace, enum label label)
{
	const GPtrArray *names = trace->labels[label].names;
	GString *text = g_string_new(nullptr);

	for (guint i = 1; i < names->len; i++)
		g_string_append_printf(text, "%s%s", i > 1 ? HARDWARE_SEPARATOR : "", (char *)names->pdata[i]);
	return g_string_free(text, names->len == 1);
}

static void take_recorded_cpus(struct model *model, const struct trace *trace)
{
	for (size_t row = 0; model->domains->len > 1 && row < trace->window_start[1]; row++) {
		struct domain *domain = item(model->domains, domain, trace_domain(trace, row));
		guint32 cpus = trace_label(trace, LABEL_CPUS, row);

		if (cpus && !domain->cpus)
			domain->cpus = g_strdup(trace->labels[LABEL_CPUS].names->pdata[cpus]);
	}
}

static bool assign_cpus(struct model *model, char **domain_cpus, GError **error)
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

static void describe_model(struct model *model, const struct dataset *dataset, const struct training_job *job)
{
	g_autofree char *file = g_filename_display_basename(trace_file_of(dataset->trace, 0)->path);
	double spacing_ms = 1000 * dataset->trace->spacing_s;

	g_free(model->origin);
	model->origin = g_strdup_printf("%s on %zu windows of %s%s", fitting.method->name,
					dataset->all.count, file,
					dataset->trace->files->len > 1 ? " and others" : "");
	if (g_str_has_suffix(file, ".csv") && strlen(file) > 4)
		file[strlen(file) - 4] = '\0';
	g_free(model->name);
	model->name = g_utf8_make_valid(job->name && job->name[0] ? job->name : file, -1);
	model->hardware = label_values(dataset->trace, LABEL_HARDWARE);
	model->meter_scope = label_values(dataset->trace, LABEL_METER_SCOPE);
	if (job->window_ms || spacing_ms > 0)
		model->window_ms = job->window_ms ?: CLAMP(10 * rint(spacing_ms / 10), KWATT_MIN_WINDOW_MS,
							   KWATT_MAX_WINDOW_MS);
}

static bool measure_error(const struct dataset *dataset, enum split split, double *error_pct,
			  GError **error)
{
	fitting.draft = true;
	g_autoptr(GArray) outcomes = cross_validate(dataset, &fitting, split, error);
	if (outcomes)
		*error_pct = outcomes_mape_pct(outcomes);
	return outcomes;
}

static bool choose_method(const struct dataset *dataset, const struct method *rival, GError **error)
{
	const struct method *first = fitting.method;
	double first_pct, rival_pct;

	if (!measure_error(dataset, SPLIT_UNSEEN, &first_pct, error))
		return false;
	fitting.method = rival;
	if (!measure_error(dataset, SPLIT_UNSEEN, &rival_pct, error))
		return false;
	fitting.method = rival_pct < first_pct ? rival : first;
	fitting.draft = false;
	return true;
}

static void print_summary(FILE *out, const struct model *model, const struct dataset *dataset)
{
	g_autoptr(GString) text = g_string_new(nullptr);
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
	if (!isnan(model_error_pct(model)))
		g_string_append_printf(text, "\nerror:     %.2f%% seen (held-out rows), %.2f%% unseen (held-out %s)",
				       model->seen_error_pct, model->unseen_error_pct,
				       split_unit(dataset, SPLIT_UNSEEN));
	fprintf(out, "%s\n", printable(text->str));
}

/* Trains by the options in @fitting, writes the model, and prints a summary. */
struct model *training_run(const struct dataset *dataset, const struct training_job *job, GError **error)
{
	const struct trace *trace = dataset->trace;
	g_autoptr(GBytes) image = nullptr;

	if (trace->labels[LABEL_METER_SCOPE].names->len - g_hash_table_contains(trace->labels[LABEL_METER_SCOPE].ids, "unknown") > 2) {
		fail(error, "%s: its rows are from meters that cover different things, by the column meter_scope",
		     trace_file_of(trace, trace->nr_rows - 1)->path);
		return nullptr;
	}
	if (!job->accept_idle && !dataset_require_load(dataset, error))
		return nullptr;
	if (job->rival && !choose_method(dataset, job->rival, error))
		return nullptr;
	g_autoptr(Model) model = train(dataset, dataset->all, &fitting);
	describe_model(model, dataset, job);
	take_recorded_cpus(model, trace);
	if (assign_cpus(model, job->domain_cpus, error) && loading_name_events(model, job->event_options, false, error))
		image = model_quantise(model, nullptr, error);
	if (!image)
		return nullptr;
	if (!job->skip_validation && (!measure_error(dataset, SPLIT_SEEN, &model->seen_error_pct, error) ||
				      !measure_error(dataset, SPLIT_UNSEEN, &model->unseen_error_pct, error)))
		return nullptr;
	cmd_clear_progress();
	if (!model_write(model, job->output_path, error))
		return nullptr;
	print_summary(output_is_stream(job->output_path) ? stderr : stdout, model, dataset);
	return g_steal_pointer(&model);
}
