/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_GUESSING_H
#define KWATT_GUESSING_H

#include "cmd/cmd.h"
#include "guess/guess.h"

/* The options that override a guess. */
extern const GOptionEntry guessing_entries[];

bool guessing_is_overridden(void);
[[nodiscard]]
bool guessing_curve(const struct facts *facts, struct curve *curve, GError **error);
[[nodiscard]]
struct model *guessing_model_here(GError **error);

#endif /* KWATT_GUESSING_H */
