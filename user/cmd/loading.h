/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_LOADING_H
#define KWATT_LOADING_H

#include "cmd/cmd.h"
#include "model/model.h"

[[nodiscard]]
bool loading_name_events(struct model *model, char **event_options, bool strict, GError **error);
[[nodiscard]]
bool loading_check_hardware(struct model *model, bool force, GError **error);
[[nodiscard]]
struct model *loading_read_back(GError **error);
void loading_copy_events(struct model *model, const GArray *events);
[[nodiscard]]
bool loading_upload(struct model *model, GError **error);
[[nodiscard]]
bool loading_run(struct model *model, GError **error);

#endif /* KWATT_LOADING_H */
