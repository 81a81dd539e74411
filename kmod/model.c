// SPDX-License-Identifier: GPL-2.0-only
/* The memory that holds an uploaded image. */

#include <linux/overflow.h>
#include <linux/slab.h>

#include "model.h"

struct kwatt_model *kwatt_model_alloc(u32 bytes)
{
	struct kwatt_model *model = kvzalloc(struct_size(model, image, bytes), GFP_KERNEL);

	if (model)
		model->bytes = bytes;
	return model;
}

int kwatt_model_validate(struct kwatt_model *model, struct kwatt_reason *why)
{
	const char *reason = kwatt_open_image(&model->tables, model->image, model->bytes);

	if (reason)
		return kwatt_refuse(why, -EINVAL, "%s", reason);

	for (u32 i = 0; i < kwatt_count(&model->tables, KWATT_COMPONENTS); i++) {
		model->min_uw += model->tables.components[i].min_uw;
		model->max_uw += model->tables.components[i].max_uw;
	}
	return 0;
}

void kwatt_model_free(struct kwatt_model *model)
{
	kvfree(model);
}
