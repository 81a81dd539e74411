/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_PROFILE_H
#define KWATT_PROFILE_H

#include <linux/types.h>

void kwatt_profile_init(void);
void kwatt_profile_exit(void);
u32 kwatt_profile_event_id(void);

#endif /* KWATT_PROFILE_H */
