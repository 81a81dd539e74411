/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_SAVED_H
#define KWATT_SAVED_H

#include "kernel/control.h"
#include "model/model.h"

#define SAVED_DIRECTORY	"/var/lib/kwatt"
#define SAVED_MODEL	SAVED_DIRECTORY "/model.json"
#define SAVED_CAP	SAVED_DIRECTORY "/cap.json"

[[nodiscard]]
bool saved_write_model(const struct model *model, GError **error);
[[nodiscard]]
bool saved_write_cap(const struct cap_request *cap, GError **error);
[[nodiscard]]
bool saved_read_cap(struct cap_request *cap, GError **error);

#endif /* KWATT_SAVED_H */
