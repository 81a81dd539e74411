/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_CGROUPS_H
#define KWATT_CGROUPS_H

#include <net/genetlink.h>

int kwatt_cgroups_dump_start(struct netlink_callback *dump, bool up_to_now, bool with_processes);
int kwatt_cgroups_dump(struct sk_buff *skb, struct netlink_callback *dump, const struct genl_family *family);
int kwatt_cgroups_dump_done(struct netlink_callback *dump);

#endif /* KWATT_CGROUPS_H */
