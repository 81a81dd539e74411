// SPDX-License-Identifier: GPL-2.0-or-later
/* What load, restore and calibrate share: from a model to the kernel. */

#include <math.h>

#include "cmd/loading.h"
#include "kernel/control.h"
#include "kernel/events.h"
#include "kernel/hardware.h"
#include "report/model.h"
#include "report/table.h"
#include "trace/history.h"

/* Stores each NAME=SPEC in the features of that name. Unless @strict, other options pass in silence. */
bool loading_name_events(struct model *model, char **event_options, bool strict, GError **error)
{
	for (char **option = event_options; option && *option; option++) {
		g_autofree char *name = nullptr;
		const char *spec;
		bool used = false;

		if (!event_split_option(*option, &name, &spec, error))
			return false;
		if (!spec && strict)
			return fail(error, "--event '%s' is not NAME=SPEC", *option);
		for_each_item(feature, feature, model->features) {
			g_autofree char *base = history_base_name(feature->name);

			if (strcmp(base, name))
				continue;
			g_free(feature->event);
			feature->event = g_strdup(spec);
			used = true;
		}
		if (!used && strict)
			cmd_note("the model does not use '%s'", name);
	}
	return true;
}

/* Gives each feature the event that was recorded under its name. */
void loading_copy_events(struct model *model, const GArray *events)
{
	for_each_item(feature, feature, model->features) {
		g_autofree char *base = history_base_name(feature->name);

		for_each_item(kwatt_event, event, events) {
			if (!feature->event && !strcmp(event->name, base))
				feature->event = event_spec(event);
		}
	}
}

static GBytes *make_image(struct model *model, GError **error)
{
	struct kwatt_event events[KWATT_MAX_FEATURES], *event = events;

	for_each_item(feature, feature, model->features) {
		if (!event_resolve(feature->name, feature->event, event++, error))
			return nullptr;
	}
	return model_quantise(model, events, error);
}

bool loading_check_hardware(struct model *model, bool force, GError **error)
{
	g_autofree char *here = hardware_name();

	model->other_hardware = model->hardware && !hardware_is_among(here, model->hardware);
	return !model->other_hardware || force ||
	       fail(error, "it was made on %s, and this is %s: run 'kwatt calibrate' here, or use --force",
		    model->hardware, here);
}

/* The running model. */
struct model *loading_read_back(GError **error)
{
	g_autoptr(Link) link = link_open(error);
	struct kwatt_tables tables;
	g_autoptr(GBytes) image = link ? control_read_back(link, &tables, error) : nullptr;
	struct model *model = image ? model_from_image(&tables) : nullptr;

	for (guint i = 0; model && i < model->features->len; i++)
		item(model->features, feature, i)->event = event_spec(&tables.features[i].event);
	return model;
}

bool loading_upload(struct model *model, GError **error)
{
	g_autoptr(GBytes) image = make_image(model, error);
	g_autoptr(Link) link = image ? link_open(error) : nullptr;

	return link && control_load(link, image, error);
}

/* The same, and says so. */
bool loading_run(struct model *model, GError **error)
{
	if (!loading_upload(model, error))
		return false;
	if (!isnan(model->band_pct) && isnan(model_error_pct(model)))
		printf("loaded %s (uncalibrated: %s, and likely within %.0f%%)\n", printable(model->name), printable(model->origin), model->band_pct);
	else if (model->other_hardware || isnan(model_error_pct(model)))
		printf("loaded %s (uncalibrated%s)\n", printable(model->name),
		       model->other_hardware ? ": it was made on other hardware" : "");
	else
		printf("loaded %s (held-out error %.2f%%%s)\n", printable(model->name), model_error_pct(model),
		       model->hardware ? "" : "; " NOT_FROM_HERE);
	return true;
}
