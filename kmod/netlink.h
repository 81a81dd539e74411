/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_NETLINK_H
#define KWATT_NETLINK_H

int kwatt_netlink_init(void);
void kwatt_netlink_exit(void);

#endif /* KWATT_NETLINK_H */
