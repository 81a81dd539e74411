/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_ACCOUNTS_H
#define KWATT_ACCOUNTS_H

#include <linux/netlink.h>
#include <net/genetlink.h>

#include "reason.h"

#ifdef CONFIG_CGROUPS
/* Attribution is on while anyone holds it. All of these sleep. */
int kwatt_accounts_hold(struct kwatt_reason *why);
void kwatt_accounts_release(void);

/* A netlink dump of them, as they stood at its start. */
int kwatt_accounts_dump_start(struct netlink_callback *dump);
int kwatt_accounts_dump(struct sk_buff *skb, struct netlink_callback *dump,
			const struct genl_family *family);
int kwatt_accounts_dump_done(struct netlink_callback *dump);
#else
static inline int kwatt_accounts_hold(struct kwatt_reason *why)
{
	return kwatt_refuse(why, -EOPNOTSUPP, "attribution needs CONFIG_CGROUPS");
}

static inline void kwatt_accounts_release(void) {}
#endif

#endif /* KWATT_ACCOUNTS_H */
