// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each cgroup's energy. At the end of a window, each CPU's energy above idle is
 * divided by its tab. The rest is the idle and shared line, so the lines always
 * add up. An account is a cgroup's own, without its children's, until they are
 * removed.
 *
 * @hold_lock orders starting and stopping, and comes before the sampler's lock.
 * @lock guards the accounts, and comes after it.
 */

#include <linux/cgroup.h>
#include <linux/hashtable.h>
#include <linux/slab.h>
#include <uapi/kwatt_netlink.h>

#include "accounts.h"
#include "charge.h"
#include "fixed.h"
#include "report.h"
#include "sampler.h"

/* An account keeps its cgroup in memory, so removed ones are looked for at least this often. */
#define SWEEP_WINDOWS 32

struct account {
	struct hlist_node link;		/* in the table, or among the unused */
	struct cgroup *cgroup;
	u64 uj;
};

struct totals {
	u64 ns;
	u64 uj;
	u64 shared_uj;
	u64 other_uj;
};

struct book {
	struct totals totals;
	u32 count;
	u32 windows;
	DECLARE_HASHTABLE(table, 12);
	struct hlist_head unused;
	struct account accounts[KWATT_MAX_CGROUPS];
	u64 cpu_uj[];			/* each CPU's energy at the last window */
};

struct statement {
	struct totals totals;
	u32 count;
	u32 sent;			/* the totals count as one */
	char path[PATH_MAX];
	struct line {
		struct cgroup *cgroup;
		u64 uj;
	} lines[];
};

static DEFINE_MUTEX(hold_lock);
static DEFINE_MUTEX(lock);
static unsigned int holders;
static struct book *book;

static bool is_removed(const struct cgroup *cgroup)
{
	return cgroup->self.parent && !(READ_ONCE(cgroup->self.flags) & CSS_ONLINE);
}

/* The caller has a reference to @cgroup, and that has one to its parent. */
static void credit(struct cgroup *cgroup, u64 uj)
{
	struct account *account;

	while (is_removed(cgroup))
		cgroup = cgroup_parent(cgroup);
	hash_for_each_possible(book->table, account, link, (unsigned long)cgroup) {
		if (account->cgroup == cgroup) {
			account->uj += uj;
			return;
		}
	}
	account = hlist_entry_safe(book->unused.first, struct account, link);
	if (!account) {
		book->totals.other_uj += uj;
		return;
	}
	hlist_del(&account->link);
	css_get(&cgroup->self);
	*account = (struct account){ .cgroup = cgroup, .uj = uj };
	hash_add(book->table, &account->link, (unsigned long)cgroup);
	book->count++;
}

/* Its place is free before the parent may need one, so nothing goes to "other". */
static void sweep_removed(void)
{
	for (struct account *account = book->accounts; account < book->accounts + KWATT_MAX_CGROUPS; account++) {
		struct cgroup *cgroup = account->cgroup;

		if (!cgroup || !is_removed(cgroup))
			continue;
		hash_del(&account->link);
		account->cgroup = NULL;
		hlist_add_head(&account->link, &book->unused);
		book->count--;
		credit(cgroup, account->uj);
		cgroup_put(cgroup);
	}
}

/* Returns how much of the CPU's @uj found an owner, known or not. */
static u64 divide(int cpu, u64 uj)
{
	struct kwatt_tab *tab = kwatt_charge_take(cpu);
	u64 fj_left = tab->total_fj, all_fj = fj_left + max(tab->idle_fj, 0LL);
	u64 divided_uj = mul_u64_u64_div_u64(uj, fj_left, all_fj ?: 1), uj_left = divided_uj;

	if (tab->count > KWATT_MAX_CGROUPS - book->count && book->windows % SWEEP_WINDOWS) {
		sweep_removed();
		book->windows = 0;
	}
	/* Each takes its share of what is left, so rounding leaves nothing over. */
	for (u32 i = 0; i < tab->count; i++) {
		const struct kwatt_charge *entry = &tab->entries[tab->used[i]];
		u64 fj = min(entry->fj, fj_left), own_uj = fj ? mul_u64_u64_div_u64(uj_left, fj, fj_left) : 0;

		own_uj = min(own_uj, uj_left);
		credit(entry->cgroup, own_uj);
		uj_left -= own_uj;
		fj_left -= fj;
	}
	book->totals.other_uj += uj_left;
	kwatt_charge_clear(tab);
	return divided_uj;
}

static int on_window(struct notifier_block *block, unsigned long event, void *data)
{
	const struct kwatt_window *window = data;
	u64 uj, left_uj;
	int cpu;

	if (event != KWATT_SAMPLER_WINDOW || !window->estimated)
		return NOTIFY_DONE;
	uj = kwatt_to_uj(window->power_uw, window->length_ns);
	left_uj = uj;

	mutex_lock(&lock);
	if (++book->windows % SWEEP_WINDOWS == 0)
		sweep_removed();
	for_each_possible_cpu(cpu) {
		u64 cpu_uj = kwatt_ledger_cpu_energy_uj(cpu);

		left_uj -= divide(cpu, min(cpu_uj - book->cpu_uj[cpu], left_uj));
		book->cpu_uj[cpu] = cpu_uj;
	}
	book->totals.ns += window->length_ns;
	book->totals.uj += uj;
	book->totals.shared_uj += left_uj;
	mutex_unlock(&lock);
	return NOTIFY_OK;
}

static struct notifier_block listener = { .notifier_call = on_window };

static int start(struct kwatt_reason *why)
{
	struct book *fresh = kvzalloc(struct_size(fresh, cpu_uj, nr_cpu_ids), GFP_KERNEL);
	int cpu, err = fresh ? kwatt_charge_start(why) : -ENOMEM;

	if (err) {
		kvfree(fresh);
		return err;
	}
	for (u32 i = 0; i < KWATT_MAX_CGROUPS; i++)
		hlist_add_head(&fresh->accounts[i].link, &fresh->unused);
	/* The open window began before anything was charged. */
	kwatt_sampler_end_window();
	for_each_possible_cpu(cpu)
		fresh->cpu_uj[cpu] = kwatt_ledger_cpu_energy_uj(cpu);
	mutex_lock(&lock);
	book = fresh;
	mutex_unlock(&lock);
	kwatt_sampler_listen(&listener);
	return 0;
}

static void stop(void)
{
	kwatt_sampler_unlisten(&listener);
	kwatt_charge_stop();
	mutex_lock(&lock);
	for (u32 i = 0; i < KWATT_MAX_CGROUPS; i++) {
		if (book->accounts[i].cgroup)
			cgroup_put(book->accounts[i].cgroup);
	}
	kvfree(book);
	book = NULL;
	mutex_unlock(&lock);
}

int kwatt_accounts_hold(struct kwatt_reason *why)
{
	int err;

	mutex_lock(&hold_lock);
	err = holders ? 0 : start(why);
	holders += !err;
	mutex_unlock(&hold_lock);
	return err;
}

void kwatt_accounts_release(void)
{
	mutex_lock(&hold_lock);
	if (!--holders)
		stop();
	mutex_unlock(&hold_lock);
}

static struct statement *copy_book(void)
{
	struct statement *copy;

	sweep_removed();
	copy = kvzalloc(struct_size(copy, lines, book->count), GFP_KERNEL);
	if (!copy)
		return ERR_PTR(-ENOMEM);
	copy->totals = book->totals;
	for (const struct account *a = book->accounts; a < book->accounts + KWATT_MAX_CGROUPS; a++) {
		if (a->cgroup) {
			css_get(&a->cgroup->self);
			copy->lines[copy->count++] = (struct line){ a->cgroup, a->uj };
		}
	}
	return copy;
}

int kwatt_accounts_dump_start(struct netlink_callback *dump)
{
	struct statement *copy;
	u64 unused;

	if (kwatt_sampler_read_fine(KWATT_FINE_ENERGY_UJ, &unused)) {
		NL_SET_ERR_MSG(dump->extack, "there is no reading: see 'kwatt status'");
		return -ENODATA;
	}
	mutex_lock(&lock);
	copy = book ? copy_book() : ERR_PTR(-ENOENT);
	mutex_unlock(&lock);
	if (copy == ERR_PTR(-ENOENT))
		NL_SET_ERR_MSG(dump->extack, "attribution is off");
	dump->args[0] = IS_ERR(copy) ? 0 : (long)copy;
	dump->min_dump_alloc = 2 * PATH_MAX;
	return PTR_ERR_OR_ZERO(copy);
}

/* A path that is too long is cut. */
static int put_next(struct sk_buff *skb, struct statement *s)
{
	const struct line *line;

	if (!s->sent)
		return kwatt_put_u64(skb, KWATT_A_LENGTH_NS, s->totals.ns) ?:
		       kwatt_put_u64(skb, KWATT_A_ENERGY_UJ, s->totals.uj) ?:
		       kwatt_put_u64(skb, KWATT_A_SHARED_UJ, s->totals.shared_uj) ?:
		       kwatt_put_u64(skb, KWATT_A_OTHER_UJ, s->totals.other_uj);
	line = &s->lines[s->sent - 1];
	cgroup_path(line->cgroup, s->path, sizeof(s->path));
	return kwatt_put_u64(skb, KWATT_A_CGROUP_ID, cgroup_id(line->cgroup)) ?:
	       kwatt_put_u64(skb, KWATT_A_ENERGY_UJ, line->uj) ?: nla_put_string(skb, KWATT_A_NAME, s->path);
}

int kwatt_accounts_dump(struct sk_buff *skb, struct netlink_callback *dump,
			const struct genl_family *family)
{
	struct statement *s = (struct statement *)dump->args[0];

	for (; s->sent <= s->count; s->sent++) {
		void *header = genlmsg_put(skb, NETLINK_CB(dump->skb).portid, dump->nlh->nlmsg_seq, family,
					   NLM_F_MULTI, KWATT_CMD_CGROUPS);

		if (!header || put_next(skb, s)) {
			genlmsg_cancel(skb, header);
			break;
		}
		genlmsg_end(skb, header);
	}
	return skb->len;
}

int kwatt_accounts_dump_done(struct netlink_callback *dump)
{
	struct statement *s = (struct statement *)dump->args[0];

	while (s->count)
		cgroup_put(s->lines[--s->count].cgroup);
	kvfree(s);
	return 0;
}
