/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_SAVED_H
#define KWATT_SAVED_H

#include "kernel/control.h"
#include "model/model.h"

#define SAVED_DIRECTORY	"/var/lib/kwatt"
#define SAVED_MODEL	SAVED_DIRECTORY "/model.json"
#define SAVED_LEARNED	SAVED_DIRECTORY "/learned.json"
#define SAVED_WINDOWS	SAVED_DIRECTORY "/learned.csv"
#define SAVED_CAP	SAVED_DIRECTORY "/cap.json"
#define SAVED_CHECK	SAVED_DIRECTORY "/verified.json"
#define RUN_DIRECTORY	"/run/kwatt"
#define RUN_LEARNING	RUN_DIRECTORY "/learning.json"

/* What kwatt learn is doing. */
struct learning {
	char state[256];	/* empty if it is not running */
	char meter[128];
	double error_pct;	/* of the running model, lately; NaN, like the next, until a meter has been seen */
	double meter_seen_s;	/* since 1970 */
	int windows;
};

extern const struct learning no_learning;

/* How the running model did beside a meter. */
struct check {
	double error_pct;	/* NaN if it has not been checked */
	double bias_pct;
	double time_s;		/* since 1970 */
	gboolean passed;
};

bool saved_has_model(void);
[[nodiscard]]
bool saved_write_model(const struct model *model, GError **error);
[[nodiscard]]
bool saved_write_cap(const struct cap_request *cap, GError **error);
[[nodiscard]]
bool saved_read_cap(struct cap_request *cap, GError **error);
[[nodiscard]]
bool saved_write_check(guint32 model_hash, const struct check *check, GError **error);
struct check saved_read_check(guint32 model_hash);
[[nodiscard]]
bool saved_write_private(const char *path, const char *text, GError **error);
void saved_write_learning(const struct learning *learning);
struct learning saved_read_learning(void);

#endif /* KWATT_SAVED_H */
