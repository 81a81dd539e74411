// SPDX-License-Identifier: GPL-2.0-only
/* The accounts of cgroups and processes as a netlink dump, as they stood at its start. */

#include <linux/cgroup.h>
#include <linux/slab.h>

#include "attrib/accounts.h"
#include "attrib/ended.h"
#include "attrib/processes.h"
#include "views/cgroups.h"
#include "views/report.h"

struct progress {
	struct kwatt_account_list *list;
	u32 sent;			/* the totals count as one */
	char path[PATH_MAX];
};

int kwatt_cgroups_dump_start(struct netlink_callback *dump, bool up_to_now, bool with_processes)
{
	struct progress *p = kzalloc(sizeof(*p), GFP_KERNEL);
	struct kwatt_account_list *list = p ? kwatt_accounts_list(up_to_now, with_processes) : ERR_PTR(-ENOMEM);

	if (list == ERR_PTR(-ENODATA))
		NL_SET_ERR_MSG(dump->extack, "there is no reading: see 'kwatt status'");
	if (list == ERR_PTR(-ENOENT))
		NL_SET_ERR_MSG(dump->extack, "attribution is off");
	if (IS_ERR(list)) {
		kfree(p);
		return PTR_ERR(list);
	}
	if (!nlmsg_find_attr(dump->nlh, GENL_HDRLEN, KWATT_A_ENDED))
		list->ended->count = 0;
	p->list = list;
	dump->args[0] = (long)p;
	dump->min_dump_alloc = 2 * PATH_MAX;
	return 0;
}

static int put_totals(struct sk_buff *skb, const struct kwatt_account_list *list)
{
	return kwatt_put_u64(skb, KWATT_A_LENGTH_NS, list->totals.ns) ?:
	       kwatt_put_u64(skb, KWATT_A_END_NS, list->window_end_ns) ?:
	       kwatt_put_u64(skb, KWATT_A_ENERGY_UJ, list->totals.uj) ?:
	       kwatt_put_u64(skb, KWATT_A_SHARED_UJ, list->totals.shared_uj) ?:
	       kwatt_put_u64(skb, KWATT_A_OTHER_UJ, list->totals.other_uj);
}

/* A path that is too long is cut. */
static int put_cgroup(struct sk_buff *skb, const struct kwatt_account_line *line, char *path)
{
	cgroup_path(line->cgroup, path, PATH_MAX);
	return kwatt_put_u64(skb, KWATT_A_CGROUP_ID, cgroup_id(line->cgroup)) ?:
	       kwatt_put_u64(skb, KWATT_A_ENERGY_UJ, line->uj) ?:
	       kwatt_put_u64(skb, KWATT_A_SHARED_UJ, line->idle_uj) ?: nla_put_string(skb, KWATT_A_NAME, path);
}

static int put_process(struct sk_buff *skb, const struct kwatt_process_line *line)
{
	return kwatt_put_u64(skb, KWATT_A_PROCESS_ID, line->id) ?: kwatt_put_u64(skb, KWATT_A_ENERGY_UJ, line->uj) ?:
	       nla_put_u32(skb, KWATT_A_PID, line->process.pid) ?: nla_put_u32(skb, KWATT_A_UID, line->process.uid) ?:
	       nla_put_string(skb, KWATT_A_NAME, line->process.name);
}

/* The totals come first, then the cgroups, the processes, and the ended cgroups if they are asked for. */
static int put_next(struct sk_buff *skb, struct progress *p)
{
	const struct kwatt_account_list *list = p->list;
	u32 i = p->sent - 1;

	if (!p->sent)
		return put_totals(skb, list);
	if (i < list->count)
		return put_cgroup(skb, &list->lines[i], p->path);
	i -= list->count;
	if (i < list->nr_processes)
		return put_process(skb, &list->processes[i]);
	i -= list->nr_processes;
	return nla_put_flag(skb, KWATT_A_ENDED) ?: kwatt_put_u64(skb, KWATT_A_ENERGY_UJ, list->ended->lines[i].uj) ?:
	       nla_put_string(skb, KWATT_A_NAME, list->ended->lines[i].path);
}

int kwatt_cgroups_dump(struct sk_buff *skb, struct netlink_callback *dump, const struct genl_family *family)
{
	struct progress *p = (struct progress *)dump->args[0];

	for (; p->sent <= p->list->count + p->list->nr_processes + p->list->ended->count; p->sent++) {
		void *header = genlmsg_put(skb, NETLINK_CB(dump->skb).portid, dump->nlh->nlmsg_seq, family,
					   NLM_F_MULTI, KWATT_CMD_CGROUPS);

		if (!header || put_next(skb, p)) {
			genlmsg_cancel(skb, header);
			break;
		}
		genlmsg_end(skb, header);
	}
	return skb->len;
}

int kwatt_cgroups_dump_done(struct netlink_callback *dump)
{
	struct progress *p = (struct progress *)dump->args[0];

	kwatt_account_list_free(p->list);
	kfree(p);
	return 0;
}
