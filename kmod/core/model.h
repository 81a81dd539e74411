/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_MODEL_H
#define KWATT_MODEL_H

#include <kwatt/evaluate.h>

#include "core/reason.h"

/* An uploaded image, for kvfree(). It does not change once kwatt_model_validate() has passed. */
struct kwatt_model {
	struct kwatt_tables tables;
	struct kwatt_mean_row scratch;
	u64 min_uw;
	u64 max_uw;
	u32 bytes;
	u32 hash;
	/* For each feature, the first that has the same present value: a history has its feature's. */
	u8 same_as[KWATT_MAX_FEATURES];
	u8 image[] __aligned(8);
};

struct kwatt_model *kwatt_model_alloc(u32 bytes);
int kwatt_model_validate(struct kwatt_model *model, struct kwatt_reason *why);

#endif /* KWATT_MODEL_H */
