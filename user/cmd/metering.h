/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_METERING_H
#define KWATT_METERING_H

#include "cmd/cmd.h"
#include "cmd/follow.h"

/* The options of every command that reads a meter, and what they set. */
extern const GOptionEntry metering_entries[];
extern char *metering_choice;
extern double metering_lag_s;	/* NaN to find it */

[[nodiscard]]
bool metering_check(GError **error);
[[nodiscard]]
bool metering_list(struct follower *f, const char *wanted_scope, GError **error);
[[nodiscard]]
bool metering_start(struct follower *f, const char *wanted_scope, GError **error);
[[nodiscard]]
bool metering_next(struct follower *f, GError **error);
bool metering_remove_lag(struct follower *f);
void metering_report(const struct meter *meter);

#endif /* KWATT_METERING_H */
