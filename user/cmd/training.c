// SPDX-License-Identifier: GPL-2.0-or-later
/* What train and calibrate share: from a dataset to a model file that says what it is. */

#include <math.h>

#include "cmd/loading.h"
#include "cmd/training.h"
#include "fit/sketch.h"
#include "kernel/hardware.h"
#include "output.h"
#include "report/model.h"

/* With fewer, folds of a window or two say more of luck than of the model. */
constexpr size_t FEWEST_JUDGED_WINDOWS = 16;
constexpr int ENOUGH_WINDOWS = 200;
constexpr int POOR_ERROR_PCT = 10;

/* The label's values in the trace, joined, or NULL if it has none. */
static char *label_values(const struct trace *trace, enum label label)
{
	const GPtrArray *names = trace->labels[label].names;
	GString *text = g_string_new(nullptr);

	for (guint i = 1; i < names->len; i++)
		g_string_append_printf(text, "%s%s", i > 1 ? HARDWARE_SEPARATOR : "", (char *)names->pdata[i]);
	return g_string_free(text, names->len == 1);
}

/* Says in the model what the trace was recorded on and with. */
void training_label_model(struct model *model, const struct trace *trace)
{
	g_free(model->hardware);
	g_free(model->meter_scope);
	model->hardware = label_values(trace, LABEL_HARDWARE);
	model->meter_scope = label_values(trace, LABEL_METER_SCOPE);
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

static void print_summary(FILE *out, const struct model *model, const struct dataset *dataset)
{
	json_t *json = model_summary_json(model);

	json_object_update_new(json, json_pack("{s:I s:s}", "windows", (json_int_t)dataset->all.count,
					       "held_out", split_unit(dataset, SPLIT_UNSEEN)));
	g_autofree char *for_scripts = json_to_text(json), *text = model_summary_text(model, split_unit(dataset, SPLIT_UNSEEN));
	fprintf(out, cmd_wants_json ? "%s" : "%s\n", cmd_wants_json ? for_scripts : text);
}

static void note_weakness(const struct model *model, const struct dataset *dataset, const struct training_job *job)
{
	size_t count = dataset->all.count;

	if (count < FEWEST_JUDGED_WINDOWS)
		cmd_note("%zu windows are too few to measure an error, so the model counts as uncalibrated: record %d or more, under varied load",
			 count, ENOUGH_WINDOWS);
	else if (count < ENOUGH_WINDOWS && !job->chose_loads)
		cmd_note("%zu windows are little to learn from: record %d or more, under varied load, or run 'kwatt calibrate'", count, ENOUGH_WINDOWS);
	if (model->seen_error_pct > POOR_ERROR_PCT)
		cmd_note("the fit is poor: the counters do not explain this meter. Check that it measures this machine alone, and record more counters, or longer windows");
	else if (model->unseen_error_pct > POOR_ERROR_PCT)
		cmd_note("the fit is poor on new %s: record more kinds of load", split_unit(dataset, SPLIT_UNSEEN));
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
	g_autoptr(Model) model = train(dataset, dataset->all, &fitting);
	describe_model(model, dataset, job);
	sketch_training(model, dataset);
	training_label_model(model, trace);
	if (assign_cpus(model, job->domain_cpus, error) && loading_name_events(model, job->event_options, false, error))
		image = model_quantise(model, nullptr, error);
	if (!image)
		return nullptr;
	if (!job->skip_validation && dataset->all.count >= FEWEST_JUDGED_WINDOWS &&
	    (!measure_error(dataset, SPLIT_SEEN, &model->seen_error_pct, error) ||
	     !measure_error(dataset, SPLIT_UNSEEN, &model->unseen_error_pct, error)))
		return nullptr;
	cmd_clear_progress();
	if (!model_write(model, job->output_path, error))
		return nullptr;
	print_summary(output_is_stream(job->output_path) ? stderr : stdout, model, dataset);
	fflush(stdout);
	note_weakness(model, dataset, job);
	return g_steal_pointer(&model);
}
