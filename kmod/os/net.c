// SPDX-License-Identifier: GPL-2.0-only
/*
 * Traffic through network hardware, in every namespace. Bridges, bonds, VLANs,
 * tunnels and loopback have no device under them, or pass their packets to one
 * that is counted.
 *
 * Each device's growth is added up, not its totals, so one that comes, goes or
 * is reset makes no step.
 */

#include <linux/netdevice.h>
#include <linux/slab.h>
#include <net/net_namespace.h>
#include <uapi/kwatt_image.h>

#include "os/net.h"

#define NR_NET_COUNTERS (KWATT_OS_NET_TX_PACKETS - KWATT_OS_NET_RX_BYTES + 1)

struct seen_device {
	struct list_head link;
	const struct net_device *device;	/* only compared: it may be gone */
	u64 counts[NR_NET_COUNTERS];
};

static LIST_HEAD(seen);
static unsigned int users;

static void forget(struct list_head *devices)
{
	struct seen_device *entry, *next;

	list_for_each_entry_safe(entry, next, devices, link)
		kfree(entry);
	INIT_LIST_HEAD(devices);
}

void kwatt_net_open(void)
{
	users++;
}

void kwatt_net_close(void)
{
	if (!--users)
		forget(&seen);
}

static struct seen_device *find(struct list_head *devices, const struct net_device *device)
{
	struct seen_device *entry;

	list_for_each_entry(entry, devices, link) {
		if (entry->device == device)
			return entry;
	}
	return NULL;
}

/* Moves the device from @earlier to the seen ones. With no memory, it waits for the next window. */
static void add_growth(struct list_head *earlier, const struct net_device *device,
		       const struct rtnl_link_stats64 *stats, u64 *totals)
{
	const u64 counts[] = { stats->rx_bytes, stats->tx_bytes, stats->rx_packets, stats->tx_packets };
	struct seen_device *entry = find(earlier, device);

	if (entry) {
		list_del(&entry->link);
		for (int i = 0; i < NR_NET_COUNTERS; i++)
			totals[KWATT_OS_NET_RX_BYTES + i] += counts[i] - min(entry->counts[i], counts[i]);
	} else {
		entry = kmalloc(sizeof(*entry), GFP_NOWAIT);
	}
	if (entry) {
		entry->device = device;
		memcpy(entry->counts, counts, sizeof(counts));
		list_add_tail(&entry->link, &seen);
	}
}

/* Under RCU alone, as /proc/net/dev is: the RTNL can be held for seconds. */
void kwatt_net_read(u64 *totals)
{
	struct rtnl_link_stats64 stats;
	struct net_device *device;
	LIST_HEAD(earlier);
	struct net *net;

	list_splice_init(&seen, &earlier);
	rcu_read_lock();
	for_each_net_rcu(net) {
		for_each_netdev_rcu(net, device) {
			if (device->dev.parent && list_empty(&device->adj_list.lower))
				add_growth(&earlier, device, dev_get_stats(device, &stats), totals);
		}
	}
	rcu_read_unlock();
	forget(&earlier);
}
