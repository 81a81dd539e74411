// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sending each window or change of the cap to a subscriber. It is unicast, because
 * anyone can join a multicast group. netlink.c checks capabilities, and serialises the opening
 * and closing of streams.
 */

#include <linux/sched/clock.h>
#include <linux/slab.h>
#include <net/sock.h>
#include <uapi/kwatt_netlink.h>

#include "core/cpu.h"
#include "core/estimate.h"
#include "core/fixed.h"
#include "views/report.h"
#include "views/stream.h"

/* Everything in a row but its counts, and the same for a window but its rows. */
#define ROW_BYTES	224
#define WINDOW_BYTES	128

static struct kwatt_stream *recorder;
static DEFINE_PER_CPU(atomic64_t, sampling_ns);

/* A sample that is much older than a read takes is not this tick's. */
static void time_tick(struct kwatt_cpu *c)
{
	u64 ns = local_clock() - c->latest->ns;

	if (ns < c->min_gap_ns / 16 && c->awake_since_ns == c->latest->ns)
		atomic64_add(ns, this_cpu_ptr(&sampling_ns));
}

static int put_timing(struct sk_buff *skb, const struct kwatt_window *window)
{
	u64 work_ns = ktime_get_ns() - window->end_ns, most_ns = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		most_ns = max_t(u64, most_ns, atomic64_xchg(per_cpu_ptr(&sampling_ns, cpu), 0));
	return nla_put_u32(skb, KWATT_A_SAMPLING_PPM, kwatt_ratio_ppm(most_ns, window->length_ns)) ?:
	       kwatt_put_u64(skb, KWATT_A_WORK_NS, work_ns);
}

static int put_counts(struct sk_buff *skb, const struct kwatt_sums *sums, const struct kwatt_sum *sum,
		      const struct kwatt_shares *shares)
{
	const struct kwatt_recording *recording = sums->config->recording;
	struct nlattr *attr = nla_reserve(skb, KWATT_A_COUNTS, recording->nr_events * sizeof(u64));

	if (!attr)
		return -EMSGSIZE;
	for (u32 i = 0; i < recording->nr_events; i++) {
		const struct kwatt_event *event = &recording->events[i];
		u64 count = 0;

		if (event->source == KWATT_SOURCE_PERF)
			count = sum->events[sums->config->recorded_event[i]];
		else if (event->source == KWATT_SOURCE_OS)
			count = kwatt_os_milli(sums, shares, event->type);
		memcpy(nla_data(attr) + i * sizeof(count), &count, sizeof(count));
	}
	return 0;
}

/* A sum in which nothing fell has no row. */
static int put_row(struct sk_buff *skb, const struct kwatt_stream *stream, const struct kwatt_window *window,
		   const struct kwatt_sums *sums, const struct kwatt_sum *sum)
{
	struct kwatt_shares shares;
	struct nlattr *row;

	if (!kwatt_find_shares(sums, sum, &shares))
		return 0;
	row = nla_nest_start(skb, KWATT_A_ROW);
	if (!row || nla_put_string(skb, KWATT_A_NAME, sums->domain->name) ||
	    nla_put_u32(skb, KWATT_A_KHZ, shares.khz) ||
	    nla_put_u32(skb, KWATT_A_SHARE_PPM, shares.share_ppm) ||
	    kwatt_put_u64(skb, KWATT_A_SPAN_NS, shares.span_ns) ||
	    nla_put_u32(skb, KWATT_A_UTIL_PPM, kwatt_ratio_ppm(sum->busy_ns, shares.span_ns * sums->domain->nr_present)) ||
	    nla_put_u32(skb, KWATT_A_BUSY_SHARE_PPM, shares.busy_share_ppm) ||
	    kwatt_put_u64(skb, KWATT_A_BUSY_SPAN_NS, shares.busy_span_ns) ||
	    nla_put_u32(skb, KWATT_A_BUSY_UTIL_PPM, shares.util_ppm) ||
	    (window->isolated_cpus && nla_put_u32(skb, KWATT_A_ISOLATED_UTIL_PPM, shares.isolated_util_ppm)) ||
	    (stream->records && put_counts(skb, sums, sum, &shares)))
		return -EMSGSIZE;
	nla_nest_end(skb, row);
	return 0;
}

static int put_window(struct sk_buff *skb, const struct kwatt_stream *stream,
		      const struct kwatt_window *window)
{
	void *header = genlmsg_put(skb, 0, 0, stream->family, 0, KWATT_CMD_WINDOW);

	if (!header || nla_put_u32(skb, KWATT_A_SEQUENCE, window->sequence) ||
	    kwatt_put_u64(skb, KWATT_A_LENGTH_NS, window->length_ns) ||
	    kwatt_put_u64(skb, KWATT_A_END_NS, window->end_ns) || (stream->timed && put_timing(skb, window)) ||
	    (window->estimated && (kwatt_put_u64(skb, KWATT_A_POWER_UW, window->power_uw) ||
				   nla_put_u32(skb, KWATT_A_OUT_OF_RANGE_PPM, window->out_of_range_ppm))))
		return -EMSGSIZE;

	kwatt_for_each_domain(domain, window->config) {
		kwatt_for_each_bin(bin, domain) {
			if (put_row(skb, stream, window, &window->sums[domain->index], &bin->sum))
				return -EMSGSIZE;
		}
	}
	genlmsg_end(skb, header);
	return 0;
}

static void deliver(const struct kwatt_stream *stream, struct sk_buff *skb, bool filled)
{
	/* A closed socket gives up its port before we hear of it, and anyone may take that. */
	if (filled && !sock_flag(stream->socket, SOCK_DEAD))
		genlmsg_unicast(&init_net, skb, stream->portid);
	else
		nlmsg_free(skb);
}

/* A window that cannot be sent shows as a gap in the sequence. */
static int send_window(struct notifier_block *listener, unsigned long event, void *data)
{
	struct kwatt_stream *stream = container_of(listener, struct kwatt_stream, listener);
	const struct kwatt_window *window = data;
	size_t bytes = WINDOW_BYTES;
	struct sk_buff *skb;

	if (event != KWATT_METER_WINDOW)
		return NOTIFY_DONE;
	/* The config that ends as a recording starts did not count its events. */
	if (stream->records && window->config->recording != &stream->recording)
		return NOTIFY_DONE;

	kwatt_for_each_domain(domain, window->config) {
		kwatt_for_each_bin(bin, domain)
			bytes += bin->sum.ns || bin->sum.busy_ns ? ROW_BYTES + stream->recording.nr_events * 8 : 0;
	}
	skb = genlmsg_new(bytes, GFP_KERNEL);
	deliver(stream, skb, skb && !put_window(skb, stream, window));
	return NOTIFY_OK;
}

static int send_cap(struct notifier_block *listener, unsigned long event, void *cap)
{
	struct kwatt_stream *stream = container_of(listener, struct kwatt_stream, listener);
	struct sk_buff *skb = genlmsg_new(ROW_BYTES, GFP_KERNEL);
	void *header = skb ? genlmsg_put(skb, 0, 0, stream->family, 0, KWATT_CMD_CAP_EVENT) : NULL;
	bool filled = header && !kwatt_report_cap(skb, cap);

	if (filled)
		genlmsg_end(skb, header);
	deliver(stream, skb, filled);
	return NOTIFY_OK;
}

static int parse_domains(struct kwatt_recording *recording, const struct nlattr *domains,
			 struct kwatt_reason *why)
{
	recording->nr_domains = 1;
	strscpy(recording->domains[0].name, "cpu", KWATT_NAME_BYTES);
	if (!domains)
		return 0;
	if (!nla_len(domains) || nla_len(domains) % sizeof(struct kwatt_domain))
		return kwatt_refuse(why, -EINVAL, "the list of domains is truncated");
	recording->nr_domains = nla_len(domains) / sizeof(struct kwatt_domain);
	nla_memcpy(recording->domains, domains, sizeof(recording->domains));
	for (u32 i = 0; i < recording->nr_domains; i++) {
		if (!kwatt_is_domain(&recording->domains[i]))
			return kwatt_refuse(why, -EINVAL, "a domain's name or CPU list is not text");
	}
	return 0;
}

/* The policy has bounded the lengths. */
static int parse_recording(struct kwatt_recording *recording, struct nlattr **attrs,
			   struct kwatt_reason *why)
{
	const struct nlattr *events = attrs[KWATT_A_EVENTS], *grid = attrs[KWATT_A_GRID_KHZ];

	if (nla_len(events) % sizeof(struct kwatt_event) || (grid && nla_len(grid) % sizeof(u32)))
		return kwatt_refuse(why, -EINVAL, "the event list or the grid is truncated");
	recording->nr_events = nla_len(events) / sizeof(struct kwatt_event);
	nla_memcpy(recording->events, events, sizeof(recording->events));
	if (grid) {
		recording->nr_grid = nla_len(grid) / sizeof(u32);
		nla_memcpy(recording->grid_khz, grid, sizeof(recording->grid_khz));
	}
	recording->window_ms = attrs[KWATT_A_WINDOW_MS] ? nla_get_u32(attrs[KWATT_A_WINDOW_MS]) :
							  KWATT_MAX_WINDOW_MS;

	for (u32 i = 0; i < recording->nr_events; i++) {
		const char *reason = kwatt_check_event(&recording->events[i]);

		if (reason)
			return kwatt_refuse(why, -EINVAL, "%s", reason);
	}
	for (u32 i = 0; i < recording->nr_grid; i++) {
		if (recording->grid_khz[i] > KWATT_MAX_KHZ)
			return kwatt_refuse(why, -EINVAL, "a grid frequency is over 20 GHz");
	}
	return parse_domains(recording, attrs[KWATT_A_DOMAINS], why);
}

static void stop_recording(void)
{
	struct kwatt_reason why = { "out of memory" };

	if (kwatt_meter_set_recording(NULL, &why))
		pr_warn("kwatt: a recording's counters stay open: %s\n", why.text);
	recorder = NULL;
}

/* Ends the recording if it is one that yields, which frees its counters. Its stream then gets no more windows. */
void kwatt_stream_make_way(void)
{
	const struct kwatt_stream *stream = recorder;
	struct sk_buff *skb;
	void *header;

	if (!stream || !stream->yields)
		return;
	stop_recording();
	skb = genlmsg_new(0, GFP_KERNEL);
	header = skb ? genlmsg_put(skb, 0, 0, stream->family, 0, KWATT_CMD_DISPLACED) : NULL;
	if (header)
		genlmsg_end(skb, header);
	deliver(stream, skb, header);
}

static int start_recording(struct kwatt_stream *stream, struct nlattr **attrs,
			   struct kwatt_reason *why)
{
	int err;

	if (!stream->yields)
		kwatt_stream_make_way();
	if (recorder)
		return kwatt_refuse(why, -EBUSY, "another program is recording");
	err = parse_recording(&stream->recording, attrs, why) ?:
	      kwatt_meter_set_recording(&stream->recording, why);
	recorder = err ? NULL : stream;
	return err;
}

struct kwatt_stream *kwatt_stream_open(const struct genl_family *family, struct sock *socket,
				       struct genl_info *info, struct kwatt_reason *why)
{
	struct kwatt_stream *stream = kzalloc(sizeof(*stream), GFP_KERNEL);
	int err = 0;

	if (!stream)
		return ERR_PTR(-ENOMEM);
	stream->follows_cap = info->attrs[KWATT_A_CAP_EVENTS];
	stream->listener.notifier_call = stream->follows_cap ? send_cap : send_window;
	stream->family = family;
	stream->socket = socket;
	stream->portid = info->snd_portid;
	stream->records = !stream->follows_cap && info->attrs[KWATT_A_EVENTS];
	stream->yields = info->attrs[KWATT_A_YIELDS];
	stream->timed = stream->records && !stream->yields && info->attrs[KWATT_A_TIMED];

	if (stream->follows_cap)
		kwatt_cap_listen(&stream->listener);
	else
		kwatt_meter_listen(&stream->listener);
	if (stream->records)
		err = start_recording(stream, info->attrs, why);
	if (err) {
		kwatt_meter_unlisten(&stream->listener);
		kfree(stream);
		return ERR_PTR(err);
	}
	if (stream->timed)
		kwatt_cpu_set_hook(KWATT_HOOK_TIMING, time_tick);
	sock_hold(socket);
	return stream;
}

void kwatt_stream_close(struct kwatt_stream *stream)
{
	if (stream->follows_cap)
		kwatt_cap_unlisten(&stream->listener);
	else
		kwatt_meter_unlisten(&stream->listener);
	if (stream->timed)
		kwatt_cpu_set_hook(KWATT_HOOK_TIMING, NULL);
	if (stream == recorder)
		stop_recording();
	sock_put(stream->socket);
	kfree(stream);
}
