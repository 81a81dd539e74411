// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Knowing the training windows again. A model keeps the smallest of their hashes. The windows of
 * another trace that hash as low are a fair sample of it, and each is either among those or new.
 */

#include "fit/sketch.h"

static GPtrArray *hashed_columns(const struct model *model, const struct trace *trace)
{
	GPtrArray *columns = g_ptr_array_new();

	g_ptr_array_add(columns, (void *)trace->watts);
	for_each_item(feature, feature, model->features) {
		const struct column *column = trace_column(trace, feature->name);

		if (column)
			g_ptr_array_add(columns, column->values);
	}
	return columns;
}

/* Of single precision, so that a change of units does not show. */
static guint32 hash_of(const GPtrArray *columns, size_t row)
{
	guint64 hash = 0;
	guint32 bits;

	for (guint i = 0; i < columns->len; i++) {
		memcpy(&bits, &(float){ ((const double *)columns->pdata[i])[row] }, sizeof(bits));
		hash = (hash ^ bits) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 29;
	}
	return hash * 0x9e3779b97f4a7c15 >> 32;
}

/* Where @hash is or belongs in the sorted @sketch. */
static guint place_of(const GArray *sketch, guint32 hash)
{
	guint place = sketch->len;

	while (place && g_array_index(sketch, guint32, place - 1) >= hash)
		place--;
	return place;
}

void sketch_training(struct model *model, const struct dataset *dataset)
{
	g_autoptr(GPtrArray) columns = hashed_columns(model, dataset->trace);
	GArray *sketch = model->sketch;

	for (size_t i = 0; i < dataset->all.count; i++) {
		guint32 hash = hash_of(columns, dataset->trace->window_start[dataset->all.windows[i]]);
		guint place = place_of(sketch, hash);

		if (place < MODEL_SKETCH_HASHES && (place == sketch->len || g_array_index(sketch, guint32, place) != hash)) {
			g_array_insert_val(sketch, place, hash);
			g_array_set_size(sketch, MIN(sketch->len, MODEL_SKETCH_HASHES));
		}
	}
}

/* About what share of the trace's windows the model was trained on. */
double sketch_trained_share(const struct model *model, const struct trace *trace)
{
	g_autoptr(GPtrArray) columns = hashed_columns(model, trace);
	size_t sampled = 0, known = 0;

	for (size_t window = 0; window < trace->nr_windows; window++) {
		guint32 hash = hash_of(columns, trace->window_start[window]);
		guint place = place_of(model->sketch, hash);

		sampled += place < model->sketch->len || model->sketch->len < MODEL_SKETCH_HASHES;
		known += place < model->sketch->len && g_array_index(model->sketch, guint32, place) == hash;
	}
	return known ? (double)known / sampled : 0;
}
