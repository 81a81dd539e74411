// SPDX-License-Identifier: GPL-2.0-only
/*
 * The generic netlink commands. What a privileged socket has begun, an upload,
 * a subscription, a pin or attribution, is kept in its client and ends when the socket closes.
 *
 * GENL_ADMIN_PERM would mean CAP_NET_ADMIN, so capabilities are checked here.
 * clients_lock serialises every change, and is taken before the sampler's lock.
 */

#include <linux/module.h>
#include <linux/slab.h>
#include <uapi/kwatt_netlink.h>

#include "accounts.h"
#include "compat.h"
#include "hwmon.h"
#include "limit.h"
#include "netlink.h"
#include "report.h"
#include "stream.h"

struct client {
	struct list_head link;
	u32 portid;
	struct sock *socket;	/* of the request in hand */
	struct kwatt_model *upload;
	u32 uploaded_bytes;
	struct kwatt_stream *stream;
	struct kwatt_limit *floor, *ceiling;
	bool attributes;
	struct kwatt_reason why;	/* the extack points here */
};

static DEFINE_MUTEX(clients_lock);
static DEFINE_SPINLOCK(list_lock);	/* a change to @clients takes both, and a search either */
static LIST_HEAD(clients);
static struct genl_family family;

static struct client *find_client(u32 portid)
{
	struct client *client;

	list_for_each_entry(client, &clients, link) {
		if (client->portid == portid)
			return client;
	}
	return NULL;
}

static struct client *get_client(u32 portid)
{
	struct client *client = find_client(portid);

	if (client)
		return client;
	client = kzalloc(sizeof(*client), GFP_KERNEL);
	if (client) {
		client->portid = portid;
		spin_lock(&list_lock);
		list_add(&client->link, &clients);
		spin_unlock(&list_lock);
	}
	return client;
}

static void free_client(struct client *client)
{
	if (client->stream)
		kwatt_stream_close(client->stream);
	kwatt_model_free(client->upload);
	if (client->attributes)
		kwatt_accounts_release();
	kwatt_limit_free(client->floor);
	kwatt_limit_free(client->ceiling);
	spin_lock(&list_lock);
	list_del(&client->link);
	spin_unlock(&list_lock);
	kfree(client);
}

static int on_socket_release(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *socket = data;
	struct client *client;

	if (event != NETLINK_URELEASE || socket->protocol != NETLINK_GENERIC ||
	    !net_eq(socket->net, &init_net))
		return NOTIFY_DONE;

	/* Every generic netlink socket closes through here, and must not wait for a load. */
	spin_lock(&list_lock);
	client = find_client(socket->portid);
	spin_unlock(&list_lock);
	if (!client)
		return NOTIFY_DONE;

	mutex_lock(&clients_lock);
	client = find_client(socket->portid);
	if (client)
		free_client(client);
	mutex_unlock(&clients_lock);
	return NOTIFY_OK;
}

static struct notifier_block release_notifier = { .notifier_call = on_socket_release };

static int check_capability(const struct sk_buff *skb, struct netlink_ext_ack *extack, bool changes)
{
	if (!changes && netlink_capable(skb, CAP_PERFMON))
		return 0;
	if (netlink_capable(skb, CAP_SYS_ADMIN))
		return 0;
	if (changes)
		NL_SET_ERR_MSG(extack, "this needs root (CAP_SYS_ADMIN in the initial user namespace)");
	else
		NL_SET_ERR_MSG(extack, "this needs root or CAP_PERFMON");
	return -EPERM;
}

static int run_for_client(struct sk_buff *skb, struct genl_info *info,
			  int (*run)(struct client *client, struct genl_info *info))
{
	struct client *client;
	int err = -ENOMEM;

	mutex_lock(&clients_lock);
	client = get_client(info->snd_portid);
	if (client) {
		client->socket = NETLINK_CB(skb).sk;
		err = run(client, info);
	}
	if (err)
		kwatt_set_extack(info->extack, err == -ENOMEM ? "out of memory" : client->why.text);
	mutex_unlock(&clients_lock);
	return err;
}

static int add_chunk(struct client *client, struct genl_info *info)
{
	const struct nlattr *chunk = info->attrs[KWATT_A_CHUNK];
	u32 bytes, offset;

	if (!info->attrs[KWATT_A_IMAGE_BYTES] || !info->attrs[KWATT_A_OFFSET] || !chunk)
		return kwatt_refuse(&client->why, -EINVAL,
				    "a load needs a size, an offset and a chunk");
	bytes = nla_get_u32(info->attrs[KWATT_A_IMAGE_BYTES]);
	offset = nla_get_u32(info->attrs[KWATT_A_OFFSET]);
	if (bytes > KWATT_MAX_IMAGE_BYTES)
		return kwatt_refuse(&client->why, -E2BIG, "the image is over 16 MiB");

	if (!offset) {
		kwatt_model_free(client->upload);
		client->uploaded_bytes = 0;
		client->upload = kwatt_model_alloc(bytes);
		if (!client->upload)
			return -ENOMEM;
	}
	if (!client->upload || bytes != client->upload->bytes || offset != client->uploaded_bytes)
		return kwatt_refuse(&client->why, -EINVAL,
				    "the chunk at %u does not continue the upload", offset);
	if (nla_len(chunk) > bytes - offset)
		return kwatt_refuse(&client->why, -E2BIG,
				    "the upload is longer than its stated %u bytes", bytes);

	memcpy(client->upload->image + offset, nla_data(chunk), nla_len(chunk));
	client->uploaded_bytes += nla_len(chunk);
	return 0;
}

static int commit_upload(struct client *client)
{
	int err;

	if (client->uploaded_bytes < client->upload->bytes)
		return kwatt_refuse(&client->why, -EINVAL, "the upload is truncated: %u of %u bytes",
				    client->uploaded_bytes, client->upload->bytes);
	err = kwatt_model_validate(client->upload, &client->why) ?:
	      kwatt_sampler_set_model(client->upload, &client->why);
	if (err)
		return err;
	client->upload = NULL;
	kwatt_hwmon_follow_model();
	return 0;
}

static int load(struct client *client, struct genl_info *info)
{
	int err = add_chunk(client, info);

	if (!err && info->attrs[KWATT_A_COMMIT])
		err = commit_upload(client);
	if (err) {
		kwatt_model_free(client->upload);
		client->upload = NULL;
	}
	return err;
}

static int unload(struct client *client, struct genl_info *info)
{
	int err = kwatt_sampler_set_model(NULL, &client->why);

	if (!err)
		kwatt_hwmon_follow_model();
	return err;
}

static int subscribe(struct client *client, struct genl_info *info)
{
	struct kwatt_stream *stream;

	if (client->stream)
		return kwatt_refuse(&client->why, -EALREADY, "this socket has already subscribed");
	stream = kwatt_stream_open(&family, client->socket, info, &client->why);
	if (!IS_ERR(stream))
		client->stream = stream;
	return PTR_ERR_OR_ZERO(stream);
}

static int pin_frequency(struct client *client, struct genl_info *info)
{
	u32 cpu, khz;
	int err;

	if (!info->attrs[KWATT_A_CPU] || !info->attrs[KWATT_A_KHZ])
		return kwatt_refuse(&client->why, -EINVAL, "a pin needs a CPU and a frequency");
	cpu = nla_get_u32(info->attrs[KWATT_A_CPU]);
	khz = nla_get_u32(info->attrs[KWATT_A_KHZ]);
	if (cpu >= nr_cpu_ids || !cpu_possible(cpu) || khz > KWATT_MAX_KHZ)
		return kwatt_refuse(&client->why, -EINVAL, "there is no CPU %u, or no %u kHz", cpu, khz);

	client->floor = client->floor ?: kwatt_limit_create(FREQ_QOS_MIN);
	client->ceiling = client->ceiling ?: kwatt_limit_create(FREQ_QOS_MAX);
	if (!client->floor || !client->ceiling)
		return -ENOMEM;
	err = kwatt_limit_set(client->ceiling, cpu, khz) ?: kwatt_limit_set(client->floor, cpu, khz);
	return err ? kwatt_refuse(&client->why, err, "CPU %u has no cpufreq policy", cpu) : 0;
}

static int set_cap(struct client *client, struct genl_info *info)
{
	struct nlattr *guard = info->attrs[KWATT_A_GUARD_PPM], *window = info->attrs[KWATT_A_CAP_WINDOW_MS];
	struct kwatt_cap_settings settings = {
		.guard_ppm = guard ? nla_get_u32(guard) : KWATT_GUARD_BY_MODEL,
		.window_ms = window ? nla_get_u32(window) : MSEC_PER_SEC,
		.force = info->attrs[KWATT_A_FORCE],
	};

	if (!info->attrs[KWATT_A_CAP_UW])
		return kwatt_refuse(&client->why, -EINVAL, "a cap needs its microwatts, or 0");
	settings.uw = nla_get_u64(info->attrs[KWATT_A_CAP_UW]);
	return kwatt_cap_set(&settings, &client->why);
}

static int attribute(struct client *client, struct genl_info *info)
{
	int err = client->attributes ? 0 : kwatt_accounts_hold(&client->why);

	client->attributes = !err;
	if (!err)
		kwatt_sampler_end_window();
	return err;
}

static int attribute_doit(struct sk_buff *skb, struct genl_info *info)
{
	return check_capability(skb, info->extack, true) ?: run_for_client(skb, info, attribute);
}

#ifdef CONFIG_CGROUPS
static int cgroups_start(struct netlink_callback *dump)
{
	return check_capability(dump->skb, dump->extack, false) ?: kwatt_accounts_dump_start(dump);
}

static int cgroups_dumpit(struct sk_buff *skb, struct netlink_callback *dump)
{
	return kwatt_accounts_dump(skb, dump, &family);
}
#endif

static int cap_doit(struct sk_buff *skb, struct genl_info *info)
{
	return check_capability(skb, info->extack, true) ?: run_for_client(skb, info, set_cap);
}

static int pin_doit(struct sk_buff *skb, struct genl_info *info)
{
	return check_capability(skb, info->extack, true) ?: run_for_client(skb, info, pin_frequency);
}

static int load_doit(struct sk_buff *skb, struct genl_info *info)
{
	return check_capability(skb, info->extack, true) ?: run_for_client(skb, info, load);
}

static int unload_doit(struct sk_buff *skb, struct genl_info *info)
{
	return check_capability(skb, info->extack, true) ?: run_for_client(skb, info, unload);
}

/* Asking for counters changes what runs on every tick. */
static int subscribe_doit(struct sk_buff *skb, struct genl_info *info)
{
	return check_capability(skb, info->extack, info->attrs[KWATT_A_EVENTS]) ?:
	       run_for_client(skb, info, subscribe);
}

struct reply {
	struct genl_info *info;
	struct sk_buff *skb;
};

static int send_reply(struct genl_info *info, size_t bytes,
		      int (*fill)(const struct kwatt_status *status, void *reply))
{
	struct reply reply = { info, genlmsg_new(bytes, GFP_KERNEL) };
	void *header;
	int err;

	if (!reply.skb)
		return -ENOMEM;
	header = genlmsg_put_reply(reply.skb, info, &family, 0, info->genlhdr->cmd);
	err = header ? kwatt_sampler_inspect(fill, &reply) : -EMSGSIZE;
	if (err) {
		nlmsg_free(reply.skb);
		return err;
	}
	genlmsg_end(reply.skb, header);
	return genlmsg_reply(reply.skb, info);
}

static int fill_chunk(const struct kwatt_status *status, void *data)
{
	const struct reply *reply = data;
	const struct nlattr *wanted = reply->info->attrs[KWATT_A_OFFSET];
	const struct kwatt_model *model = status->model;
	u32 offset;

	if (!model) {
		GENL_SET_ERR_MSG(reply->info, "no model is loaded");
		return -ENODATA;
	}
	offset = min(wanted ? nla_get_u32(wanted) : 0, model->bytes);
	return nla_put_u32(reply->skb, KWATT_A_IMAGE_BYTES, model->bytes) ?:
	       nla_put_u32(reply->skb, KWATT_A_GENERATION, status->generation) ?:
	       nla_put(reply->skb, KWATT_A_CHUNK,
		       min_t(u32, model->bytes - offset, KWATT_CHUNK_BYTES), model->image + offset);
}

static int read_doit(struct sk_buff *skb, struct genl_info *info)
{
	return check_capability(skb, info->extack, false) ?:
	       send_reply(info, KWATT_CHUNK_BYTES + 64, fill_chunk);
}

static int fill_status(const struct kwatt_status *status, void *data)
{
	struct sk_buff *skb = ((struct reply *)data)->skb;
	struct kwatt_cap_status cap;

	kwatt_cap_read(&cap);
	return kwatt_report_status(skb, status) ?: kwatt_report_cap(skb, &cap);
}

static int status_doit(struct sk_buff *skb, struct genl_info *info)
{
	return send_reply(info, NLMSG_DEFAULT_SIZE, fill_status);
}

static const struct nla_policy load_policy[] = {
	[KWATT_A_IMAGE_BYTES] = { .type = NLA_U32 },
	[KWATT_A_OFFSET] = { .type = NLA_U32 },
	[KWATT_A_CHUNK] = { .type = NLA_BINARY, .len = KWATT_CHUNK_BYTES },
	[KWATT_A_COMMIT] = { .type = NLA_FLAG },
};

static const struct nla_policy read_policy[] = {
	[KWATT_A_OFFSET] = { .type = NLA_U32 },
};

static const struct nla_policy subscribe_policy[] = {
	[KWATT_A_EVENTS] = {
		.type = NLA_BINARY, .len = KWATT_MAX_FEATURES * sizeof(struct kwatt_event)
	},
	[KWATT_A_GRID_KHZ] = { .type = NLA_BINARY, .len = KWATT_MAX_PSTATES * sizeof(u32) },
	[KWATT_A_WINDOW_MS] = NLA_POLICY_RANGE(NLA_U32, KWATT_MIN_WINDOW_MS, KWATT_MAX_WINDOW_MS),
	[KWATT_A_DOMAINS] = {
		.type = NLA_BINARY, .len = KWATT_MAX_COMPONENTS * sizeof(struct kwatt_domain)
	},
	[KWATT_A_CAP_EVENTS] = { .type = NLA_FLAG },
};

static const struct nla_policy cap_policy[] = {
	[KWATT_A_CAP_UW] = { .type = NLA_U64 },
	[KWATT_A_GUARD_PPM] = { .type = NLA_U32 },
	[KWATT_A_CAP_WINDOW_MS] = { .type = NLA_U32 },
	[KWATT_A_FORCE] = { .type = NLA_FLAG },
};

static const struct nla_policy pin_policy[] = {
	[KWATT_A_CPU] = { .type = NLA_U32 },
	[KWATT_A_KHZ] = { .type = NLA_U32 },
};

/* A command with no policy accepts no attribute. */
static const struct genl_ops commands[] = {
	{
		.cmd = KWATT_CMD_LOAD,
		.doit = load_doit,
		.policy = load_policy,
		.maxattr = ARRAY_SIZE(load_policy) - 1,
	}, {
		.cmd = KWATT_CMD_READ,
		.doit = read_doit,
		.policy = read_policy,
		.maxattr = ARRAY_SIZE(read_policy) - 1,
	}, {
		.cmd = KWATT_CMD_UNLOAD,
		.doit = unload_doit,
	}, {
		.cmd = KWATT_CMD_STATUS,
		.doit = status_doit,
	}, {
		.cmd = KWATT_CMD_SUBSCRIBE,
		.doit = subscribe_doit,
		.policy = subscribe_policy,
		.maxattr = ARRAY_SIZE(subscribe_policy) - 1,
	}, {
		.cmd = KWATT_CMD_PIN,
		.doit = pin_doit,
		.policy = pin_policy,
		.maxattr = ARRAY_SIZE(pin_policy) - 1,
	}, {
		.cmd = KWATT_CMD_CAP,
		.doit = cap_doit,
		.policy = cap_policy,
		.maxattr = ARRAY_SIZE(cap_policy) - 1,
	}, {
		.cmd = KWATT_CMD_ATTRIBUTE,
		.doit = attribute_doit,
	},
#ifdef CONFIG_CGROUPS
	{
		.cmd = KWATT_CMD_CGROUPS,
		.start = cgroups_start,
		.dumpit = cgroups_dumpit,
		.done = kwatt_accounts_dump_done,
	},
#endif
};

static struct genl_family family __ro_after_init = {
	.name = KWATT_GENL_NAME,
	.version = KWATT_GENL_VERSION,
	.module = THIS_MODULE,
	.parallel_ops = true,
	.ops = commands,
	.n_ops = ARRAY_SIZE(commands),
};

int kwatt_netlink_init(void)
{
	int err;

	netlink_register_notifier(&release_notifier);
	err = genl_register_family(&family);
	if (err)
		netlink_unregister_notifier(&release_notifier);
	return err;
}

void kwatt_netlink_exit(void)
{
	struct client *client, *next;

	genl_unregister_family(&family);
	mutex_lock(&clients_lock);
	list_for_each_entry_safe(client, next, &clients, link)
		free_client(client);
	mutex_unlock(&clients_lock);
	netlink_unregister_notifier(&release_notifier);
}
