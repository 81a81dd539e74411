/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_HOOKS_H
#define KWATT_HOOKS_H

#include "core/reason.h"

/* All of these need the meter's lock. */
int kwatt_hooks_attach(struct kwatt_reason *why);
void kwatt_hooks_detach(void);
void kwatt_hooks_exit(void);
const char *kwatt_hooks_tick_name(void);

#endif /* KWATT_HOOKS_H */
