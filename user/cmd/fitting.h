/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_FITTING_H
#define KWATT_FITTING_H

#include "cmd/cmd.h"
#include "fit/validate.h"

/* The options of every command that trains, and what they set. */
extern const GOptionEntry fitting_entries[];
extern struct fit_options fitting;

[[nodiscard]]
bool fitting_check(GError **error);
[[nodiscard]]
struct dataset *fitting_dataset(const struct trace *trace, const char *feature_set, GError **error);
char *fitting_describe(void);

#endif /* KWATT_FITTING_H */
