/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_REPORT_MODEL_H
#define KWATT_REPORT_MODEL_H

#include "json.h"
#include "model/model.h"

#define NOT_FROM_HERE "not known to be from this machine"

json_t *model_summary_json(const struct model *model);
char *model_summary_text(const struct model *model, const char *unseen_unit);
[[nodiscard]]
json_t *model_details_json(const struct model *model, GError **error);

#endif /* KWATT_REPORT_MODEL_H */
