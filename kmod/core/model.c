// SPDX-License-Identifier: GPL-2.0-only
/* The memory that holds an uploaded image. */

#include <linux/jhash.h>
#include <linux/overflow.h>
#include <linux/slab.h>

#include "core/model.h"

struct kwatt_model *kwatt_model_alloc(u32 bytes)
{
	struct kwatt_model *model = kvzalloc(struct_size(model, image, bytes), GFP_KERNEL);

	if (model)
		model->bytes = bytes;
	return model;
}

static u32 first_alike(const struct kwatt_feature *features, u32 index)
{
	size_t start = offsetof(struct kwatt_feature, event.source), end = offsetof(struct kwatt_feature, memory);
	u32 first = 0;

	while (memcmp((void *)&features[first] + start, (void *)&features[index] + start, end - start))
		first++;
	return first;
}

int kwatt_model_validate(struct kwatt_model *model, struct kwatt_reason *why)
{
	const char *reason = kwatt_open_image(&model->tables, model->image, model->bytes);

	if (reason)
		return kwatt_refuse(why, -EINVAL, "%s", reason);

	model->hash = jhash(model->image, model->bytes, 0);
	for (u32 i = 0; i < kwatt_count(&model->tables, KWATT_FEATURES); i++)
		model->same_as[i] = first_alike(model->tables.features, i);
	kwatt_find_idle_power(&model->tables, &model->scratch);
	for (u32 i = 0; i < kwatt_count(&model->tables, KWATT_COMPONENTS); i++) {
		model->min_uw += model->tables.components[i].min_uw;
		model->max_uw += model->tables.components[i].max_uw;
	}
	return 0;
}
