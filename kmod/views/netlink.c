// SPDX-License-Identifier: GPL-2.0-only
/*
 * The generic netlink commands. What a privileged socket has begun, an upload,
 * a subscription, a pin or attribution, is kept in its client and ends when the socket closes.
 *
 * GENL_ADMIN_PERM would mean CAP_NET_ADMIN, so capabilities are checked here.
 * clients_lock serialises every change, and is taken before the meter's lock.
 */

#include <linux/module.h>
#include <linux/slab.h>
#include <uapi/kwatt_netlink.h>

#include "attrib/accounts.h"
#include "attrib/profile.h"
#include "cap/qos.h"
#include "compat.h"
#include "core/lap.h"
#include "views/cgroups.h"
#include "views/report.h"
#include "views/stream.h"
#include "views/views.h"

struct client {
	struct list_head link;
	u32 portid;
	struct sock *socket;	/* of the request in hand */
	struct kwatt_model *upload;
	u32 uploaded_bytes;
	struct kwatt_stream *stream;
	struct kwatt_qos *floor, *ceiling;
	struct kwatt_stopwatch *stopwatch;
	bool attributes;
	bool wants_processes;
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
	kvfree(client->upload);
	kvfree(client->stopwatch);
	if (client->wants_processes)
		kwatt_accounts_release_processes();
	if (client->attributes)
		kwatt_accounts_release();
	kwatt_qos_free(client->floor);
	kwatt_qos_free(client->ceiling);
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
		kvfree(client->upload);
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
	err = kwatt_model_validate(client->upload, &client->why);
	if (err)
		return err;
	kwatt_stream_make_way();
	err = kwatt_meter_set_model(client->upload, &client->why);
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
		kvfree(client->upload);
		client->upload = NULL;
	}
	return err;
}

static int unload(struct client *client, struct genl_info *info)
{
	int err;

	kwatt_stream_make_way();
	err = kwatt_meter_set_model(NULL, &client->why);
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

	client->floor = client->floor ?: kwatt_qos_create(FREQ_QOS_MIN);
	client->ceiling = client->ceiling ?: kwatt_qos_create(FREQ_QOS_MAX);
	if (!client->floor || !client->ceiling)
		return -ENOMEM;
	err = kwatt_qos_set(client->ceiling, cpu, khz) ?: kwatt_qos_set(client->floor, cpu, khz);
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
	bool wanted = info->attrs[KWATT_A_PROCESSES];

	WRITE_ONCE(client->attributes, !err);
	if (err || wanted == client->wants_processes)
		return err;
	if (wanted)
		err = kwatt_accounts_hold_processes();
	else
		kwatt_accounts_release_processes();
	WRITE_ONCE(client->wants_processes, wanted && !err);
	return err;
}

static int send_lap(struct client *client, struct genl_info *info)
{
	struct sk_buff *skb = genlmsg_new(256, GFP_KERNEL);
	void *header = skb ? genlmsg_put_reply(skb, info, &family, 0, KWATT_CMD_LAP) : NULL;
	u32 event_id = kwatt_profile_event_id();
	struct kwatt_lap lap;
	int err = header ? kwatt_lap(&client->stopwatch, &lap, &client->why) : -ENOMEM;

	if (err) {
		nlmsg_free(skb);
		return err;
	}
	/* There is room for all of them. */
	kwatt_put_u64(skb, KWATT_A_LENGTH_NS, lap.length_ns);
	kwatt_put_u64(skb, KWATT_A_ENERGY_UJ, lap.uj);
	kwatt_put_u64(skb, KWATT_A_BUSY_NS, lap.busy_ns);
	kwatt_put_u64(skb, KWATT_A_DYNAMIC_UJ, lap.dynamic_uj);
	kwatt_put_u64(skb, KWATT_A_SLOPES_UJ, lap.slopes_uj);
	nla_put_u32(skb, KWATT_A_EVENT_ID, event_id);
	genlmsg_end(skb, header);
	return genlmsg_reply(skb, info);
}

/* The commands that change something, or that last as long as their socket. */
static int client_doit(struct sk_buff *skb, struct genl_info *info)
{
	static int (*const run[])(struct client *client, struct genl_info *info) = {
		[KWATT_CMD_LOAD] = load,
		[KWATT_CMD_UNLOAD] = unload,
		[KWATT_CMD_SUBSCRIBE] = subscribe,
		[KWATT_CMD_PIN] = pin_frequency,
		[KWATT_CMD_CAP] = set_cap,
		[KWATT_CMD_ATTRIBUTE] = attribute,
		[KWATT_CMD_LAP] = send_lap,
	};
	u8 command = info->genlhdr->cmd;
	/* A subscription changes what runs on every tick only if it asks for counters. */
	bool reads = command == KWATT_CMD_LAP || (command == KWATT_CMD_SUBSCRIBE && !info->attrs[KWATT_A_EVENTS]);
	int err = check_capability(skb, info->extack, !reads);
	struct client *client;

	if (err)
		return err;
	mutex_lock(&clients_lock);
	client = get_client(info->snd_portid);
	if (client)
		client->socket = NETLINK_CB(skb).sk;
	err = client ? run[command](client, info) : -ENOMEM;
	if (err)
		kwatt_set_extack(info->extack, err == -ENOMEM ? "out of memory" : client->why.text);
	mutex_unlock(&clients_lock);
	return err;
}

#ifdef CONFIG_CGROUPS
static int cgroups_start(struct netlink_callback *dump)
{
	struct client *client;
	bool up_to_now, with_processes;

	spin_lock(&list_lock);
	client = find_client(NETLINK_CB(dump->skb).portid);
	up_to_now = client && READ_ONCE(client->attributes);
	with_processes = client && READ_ONCE(client->wants_processes);
	spin_unlock(&list_lock);
	return check_capability(dump->skb, dump->extack, false) ?: kwatt_cgroups_dump_start(dump, up_to_now, with_processes);
}

static int cgroups_dumpit(struct sk_buff *skb, struct netlink_callback *dump)
{
	return kwatt_cgroups_dump(skb, dump, &family);
}
#endif

static int send_reply(struct genl_info *info, size_t bytes,
		      int (*fill)(struct sk_buff *skb, const struct kwatt_meter *meter, struct genl_info *info))
{
	struct sk_buff *skb = genlmsg_new(bytes, GFP_KERNEL);
	void *header = skb ? genlmsg_put_reply(skb, info, &family, 0, info->genlhdr->cmd) : NULL;
	int err = -ENOMEM;

	if (header) {
		err = fill(skb, kwatt_meter_lock(), info);
		kwatt_meter_unlock();
	}
	if (err) {
		nlmsg_free(skb);
		return err;
	}
	genlmsg_end(skb, header);
	return genlmsg_reply(skb, info);
}

static int fill_chunk(struct sk_buff *skb, const struct kwatt_meter *meter, struct genl_info *info)
{
	const struct nlattr *wanted = info->attrs[KWATT_A_OFFSET];
	const struct kwatt_model *model = meter->model;
	u32 offset;

	if (!model) {
		GENL_SET_ERR_MSG(info, "no model is loaded");
		return -ENODATA;
	}
	offset = min(wanted ? nla_get_u32(wanted) : 0, model->bytes);
	return nla_put_u32(skb, KWATT_A_IMAGE_BYTES, model->bytes) ?:
	       nla_put_u32(skb, KWATT_A_GENERATION, meter->generation) ?:
	       nla_put(skb, KWATT_A_CHUNK, min_t(u32, model->bytes - offset, KWATT_CHUNK_BYTES), model->image + offset);
}

static int read_doit(struct sk_buff *skb, struct genl_info *info)
{
	return check_capability(skb, info->extack, false) ?: send_reply(info, KWATT_CHUNK_BYTES + 64, fill_chunk);
}

static int fill_status(struct sk_buff *skb, const struct kwatt_meter *meter, struct genl_info *info)
{
	struct kwatt_cap_status cap;

	kwatt_cap_read(&cap);
	return kwatt_report_status(skb, meter) ?: kwatt_report_cap(skb, &cap);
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
	[KWATT_A_TIMED] = { .type = NLA_FLAG },
	[KWATT_A_YIELDS] = { .type = NLA_FLAG },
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

static const struct nla_policy attribute_policy[] = {
	[KWATT_A_PROCESSES] = { .type = NLA_FLAG },
};

static const struct nla_policy cgroups_policy[] __maybe_unused = {
	[KWATT_A_ENDED] = { .type = NLA_FLAG },
};

#define POLICY(table) .policy = table, .maxattr = ARRAY_SIZE(table) - 1

/* A command with no policy accepts no attribute. */
static const struct genl_ops commands[] = {
	{ .cmd = KWATT_CMD_LOAD, .doit = client_doit, POLICY(load_policy) },
	{ .cmd = KWATT_CMD_READ, .doit = read_doit, POLICY(read_policy) },
	{ .cmd = KWATT_CMD_UNLOAD, .doit = client_doit },
	{ .cmd = KWATT_CMD_STATUS, .doit = status_doit },
	{ .cmd = KWATT_CMD_SUBSCRIBE, .doit = client_doit, POLICY(subscribe_policy) },
	{ .cmd = KWATT_CMD_PIN, .doit = client_doit, POLICY(pin_policy) },
	{ .cmd = KWATT_CMD_CAP, .doit = client_doit, POLICY(cap_policy) },
	{ .cmd = KWATT_CMD_ATTRIBUTE, .doit = client_doit, POLICY(attribute_policy) },
	{ .cmd = KWATT_CMD_LAP, .doit = client_doit },
#ifdef CONFIG_CGROUPS
	{
		.cmd = KWATT_CMD_CGROUPS,
		.start = cgroups_start,
		.dumpit = cgroups_dumpit,
		.done = kwatt_cgroups_dump_done,
		POLICY(cgroups_policy),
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
