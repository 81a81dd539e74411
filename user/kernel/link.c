// SPDX-License-Identifier: GPL-2.0-or-later
/* Requests and replies over generic netlink, with the kernel's reason for a refusal. */

#include <netlink/genl/ctrl.h>
#include <uapi/kwatt_image.h>

#include "kernel/link.h"

struct exchange {
	struct link *link;
	bool answered;
	GError *error;
};

struct link *link_open(GError **error)
{
	g_autoptr(Link) link = g_new0(struct link, 1);
	int on = 1, err;

	link->socket = nl_socket_alloc();
	err = link->socket ? genl_connect(link->socket) : -NLE_NOMEM;
	if (err) {
		fail(error, "cannot open a netlink socket: %s", nl_geterror(err));
		return nullptr;
	}
	link->family = genl_ctrl_resolve(link->socket, KWATT_GENL_NAME);
	if (link->family < 0) {
		fail_with(error, ENODEV, "the kwatt module is not loaded: run 'sudo modprobe kwatt', or 'make run' in the source");
		return nullptr;
	}
	setsockopt(nl_socket_get_fd(link->socket), SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on));
	setsockopt(nl_socket_get_fd(link->socket), SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on));
	/* Lost windows show in their sequence numbers. */
	setsockopt(nl_socket_get_fd(link->socket), SOL_NETLINK, NETLINK_NO_ENOBUFS, &on, sizeof(on));
	nl_socket_set_buffer_size(link->socket, 1 << 20, 1 << 16);
	nl_socket_disable_seq_check(link->socket);
	nl_socket_enable_msg_peek(link->socket);
	return g_steal_pointer(&link);
}

void link_close(struct link *link)
{
	nl_socket_free(link->socket);
	g_free(link);
}

/* It has room for any request's attributes. */
struct nl_msg *link_request(const struct link *link, enum kwatt_command command)
{
	struct nl_msg *request = nlmsg_alloc_size(2 * KWATT_CHUNK_BYTES);

	if (!request)
		g_error("out of memory");
	genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, link->family, 0, 0, command,
		    KWATT_GENL_VERSION);
	return request;
}

static int on_message(struct nl_msg *message, void *data)
{
	struct link *link = ((struct exchange *)data)->link;

	if (link->receive)
		link->receive(nlmsg_data(nlmsg_hdr(message)), link->data);
	return NL_OK;
}

static int on_acknowledgment(struct nl_msg *, void *data)
{
	((struct exchange *)data)->answered = true;
	return NL_STOP;
}

static int on_refusal(struct sockaddr_nl *, struct nlmsgerr *refusal, void *data)
{
	struct nlmsghdr *header = (void *)refusal - NLMSG_HDRLEN;
	struct nlattr *reason = nullptr;
	struct exchange *exchange = data;

	if (header->nlmsg_flags & NLM_F_ACK_TLVS)
		reason = nlmsg_find_attr(header, sizeof(*refusal), NLMSGERR_ATTR_MSG);
	/* The module gives its own refusals a reason. This one is the kernel's, for a family that is gone. */
	if (!reason && refusal->error == -ENOENT)
		fail_with(&exchange->error, ENODEV, "the kwatt module has been unloaded");
	else
		fail_with(&exchange->error, -refusal->error, "%s", reason ? nla_get_string(reason) : g_strerror(-refusal->error));
	exchange->answered = true;
	return NL_SKIP;
}

static bool receive(struct link *link, bool until_answered, GError **error)
{
	struct exchange exchange = { .link = link };
	int err;

	nl_socket_modify_cb(link->socket, NL_CB_VALID, NL_CB_CUSTOM, on_message, &exchange);
	nl_socket_modify_cb(link->socket, NL_CB_ACK, NL_CB_CUSTOM, on_acknowledgment, &exchange);
	nl_socket_modify_cb(link->socket, NL_CB_FINISH, NL_CB_CUSTOM, on_acknowledgment, &exchange);
	nl_socket_modify_err_cb(link->socket, NL_CB_CUSTOM, on_refusal, &exchange);
	do {
		err = nl_recvmsgs_default(link->socket);
	} while (err >= 0 && until_answered && !exchange.answered);

	if (exchange.error) {
		g_propagate_error(error, exchange.error);
		return false;
	}
	return err >= 0 || fail(error, "netlink: %s", nl_geterror(err));
}

/* Sends @request, frees it, and waits for the verdict. */
bool link_call(struct link *link, struct nl_msg *request, GError **error)
{
	int err = nl_send_auto(link->socket, request);

	nlmsg_free(request);
	if (err < 0)
		return fail(error, "netlink: %s", nl_geterror(err));
	return receive(link, true, error);
}

/* The same, with each reply going to @take. */
bool link_ask(struct link *link, struct nl_msg *request,
	      void (*take)(struct genlmsghdr *, void *), void *data, GError **error)
{
	link->receive = take;
	link->data = data;
	bool ok = link_call(link, request, error);
	link->receive = nullptr;
	return ok;
}

/* Waits for one message. */
bool link_receive(struct link *link, GError **error)
{
	return receive(link, false, error);
}
