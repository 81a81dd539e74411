/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_CAP_H
#define KWATT_CAP_H

#include <linux/notifier.h>
#include <uapi/kwatt_netlink.h>

#include "core/reason.h"

#define KWATT_GUARD_BY_MODEL U32_MAX

struct kwatt_cap_settings {
	u64 uw;			/* 0 for no cap */
	u32 guard_ppm;		/* or KWATT_GUARD_BY_MODEL */
	u32 window_ms;
	bool force;		/* take an uncalibrated model */
};

struct kwatt_cap_status {
	struct kwatt_cap_settings settings;
	enum kwatt_cap_state state;
	u32 guard_ppm;
	u32 limit_khz;		/* 0 for none */
	u32 idle_ppm;
	u64 throttled_ns;	/* these two since the module was loaded */
	u64 over_ns;
};

/* All of these sleep. A listener gets the status when the cap or its state changes. */
int kwatt_cap_set(const struct kwatt_cap_settings *settings, struct kwatt_reason *why);
void kwatt_cap_read(struct kwatt_cap_status *status);
void kwatt_cap_listen(struct notifier_block *listener);
void kwatt_cap_unlisten(struct notifier_block *listener);
void kwatt_cap_exit(void);

#endif /* KWATT_CAP_H */
