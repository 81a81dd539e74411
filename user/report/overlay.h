/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_OVERLAY_H
#define KWATT_OVERLAY_H

#include "model/model.h"

[[nodiscard]]
char *overlay_of(const struct model *model, const char *tree, GError **error);

#endif /* KWATT_OVERLAY_H */
