/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_SAVED_H
#define KWATT_SAVED_H

#include "kernel/control.h"
#include "model/model.h"

#define SAVED_DIRECTORY	"/var/lib/kwatt"
#define SAVED_MODEL	SAVED_DIRECTORY "/model.json"
#define SAVED_CAP	SAVED_DIRECTORY "/cap.json"
#define SAVED_CHECK	SAVED_DIRECTORY "/verified.json"

/* How the running model did beside a meter. */
struct check {
	double error_pct;	/* NaN if it has not been checked */
	double bias_pct;
	double time_s;		/* since 1970 */
	gboolean passed;
};

[[nodiscard]]
bool saved_write_model(const struct model *model, GError **error);
[[nodiscard]]
bool saved_write_cap(const struct cap_request *cap, GError **error);
[[nodiscard]]
bool saved_read_cap(struct cap_request *cap, GError **error);
[[nodiscard]]
bool saved_write_check(guint32 model_hash, const struct check *check, GError **error);
struct check saved_read_check(guint32 model_hash);

#endif /* KWATT_SAVED_H */
