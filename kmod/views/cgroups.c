// SPDX-License-Identifier: GPL-2.0-only
/* The cgroups' accounts as a netlink dump, as they stood at its start. */

#include <linux/cgroup.h>
#include <linux/slab.h>

#include "attrib/accounts.h"
#include "views/cgroups.h"
#include "views/report.h"

struct progress {
	struct kwatt_account_list *list;
	u32 sent;			/* the totals count as one */
	char path[PATH_MAX];
};

int kwatt_cgroups_dump_start(struct netlink_callback *dump, bool up_to_now)
{
	struct progress *p = kzalloc(sizeof(*p), GFP_KERNEL);
	struct kwatt_account_list *list = p ? kwatt_accounts_list(up_to_now) : ERR_PTR(-ENOMEM);

	if (list == ERR_PTR(-ENODATA))
		NL_SET_ERR_MSG(dump->extack, "there is no reading: see 'kwatt status'");
	if (list == ERR_PTR(-ENOENT))
		NL_SET_ERR_MSG(dump->extack, "attribution is off");
	if (IS_ERR(list)) {
		kfree(p);
		return PTR_ERR(list);
	}
	p->list = list;
	dump->args[0] = (long)p;
	dump->min_dump_alloc = 2 * PATH_MAX;
	return 0;
}

/* A path that is too long is cut. */
static int put_next(struct sk_buff *skb, struct progress *p)
{
	const struct kwatt_account_totals *totals = &p->list->totals;
	const struct kwatt_account_line *line;

	if (!p->sent)
		return kwatt_put_u64(skb, KWATT_A_LENGTH_NS, totals->ns) ?:
		       kwatt_put_u64(skb, KWATT_A_END_NS, p->list->window_end_ns) ?:
		       kwatt_put_u64(skb, KWATT_A_ENERGY_UJ, totals->uj) ?:
		       kwatt_put_u64(skb, KWATT_A_SHARED_UJ, totals->shared_uj) ?:
		       kwatt_put_u64(skb, KWATT_A_OTHER_UJ, totals->other_uj);
	line = &p->list->lines[p->sent - 1];
	cgroup_path(line->cgroup, p->path, sizeof(p->path));
	return kwatt_put_u64(skb, KWATT_A_CGROUP_ID, cgroup_id(line->cgroup)) ?:
	       kwatt_put_u64(skb, KWATT_A_ENERGY_UJ, line->uj) ?: nla_put_string(skb, KWATT_A_NAME, p->path);
}

int kwatt_cgroups_dump(struct sk_buff *skb, struct netlink_callback *dump, const struct genl_family *family)
{
	struct progress *p = (struct progress *)dump->args[0];

	for (; p->sent <= p->list->count; p->sent++) {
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
