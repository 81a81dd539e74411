/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_REPORT_H
#define KWATT_REPORT_H

#include <net/netlink.h>
#include <uapi/kwatt_netlink.h>

#include "cap/cap.h"
#include "core/meter.h"

static inline int kwatt_put_u64(struct sk_buff *skb, enum kwatt_attribute type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, KWATT_A_PAD);
}

int kwatt_report_status(struct sk_buff *skb, const struct kwatt_meter *meter);
int kwatt_report_cap(struct sk_buff *skb, const struct kwatt_cap_status *cap);

#endif /* KWATT_REPORT_H */
