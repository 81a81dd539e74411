/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_MODEL_H
#define KWATT_MODEL_H

#include <kwatt/validate.h>

#include "reason.h"

/* An uploaded image. It does not change once kwatt_model_validate() has passed. */
struct kwatt_model {
	struct kwatt_tables tables;
	u64 min_uw;
	u64 max_uw;
	u32 bytes;
	u8 image[] __aligned(8);
};

struct kwatt_model *kwatt_model_alloc(u32 bytes);
int kwatt_model_validate(struct kwatt_model *model, struct kwatt_reason *why);
void kwatt_model_free(struct kwatt_model *model);

#endif /* KWATT_MODEL_H */
