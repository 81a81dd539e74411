/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_LINK_H
#define KWATT_LINK_H

#include <netlink/genl/genl.h>
#include <uapi/kwatt_netlink.h>

#include "fail.h"

/* A socket to the module. */
typedef struct link {
	struct nl_sock *socket;
	int family;
	/* Gets each message that is not an acknowledgment. */
	void (*receive)(struct genlmsghdr *message, void *data);
	void *data;
} Link;

[[nodiscard]]
struct link *link_open(GError **error);
void link_close(struct link *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Link, link_close)

struct nl_msg *link_request(const struct link *link, enum kwatt_command command);
[[nodiscard]]
bool link_call(struct link *link, struct nl_msg *request, GError **error);
[[nodiscard]]
bool link_ask(struct link *link, struct nl_msg *request, void (*take)(struct genlmsghdr *, void *), void *data,
	      GError **error);
[[nodiscard]]
bool link_receive(struct link *link, GError **error);

#endif /* KWATT_LINK_H */
