// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each cgroup's energy. At the end of a window, each CPU's energy above idle is
 * divided by what the cgroups used there. The rest is shared, so the parts always add
 * up. An account is a cgroup's own, without its children's, until they are removed. For those
 * who bill all of a machine's energy, it also has a share of the rest, in the same proportion.
 *
 * A reader that wants the open window too gets it divided on the side, which changes no account.
 *
 * @hold_lock orders starting and stopping. The meter's lock, which comes after it, guards the accounts.
 */

#include <linux/hashtable.h>
#include <linux/slab.h>
#include <uapi/kwatt_netlink.h>

#include "attrib/accounts.h"
#include "attrib/ended.h"
#include "attrib/processes.h"
#include "core/cpu.h"
#include "core/meter.h"

/* An account keeps its cgroup in memory, so removed ones are looked for at least this often. */
#define SWEEP_WINDOWS 32

struct account {
	struct hlist_node link;		/* in the table, or among the unused */
	struct cgroup *cgroup;
	u64 uj;
	u64 inherited_uj;		/* the part that was its removed children's */
	u64 idle_uj;
	u64 open_uj;			/* 0 but while a window is being divided */
	struct account *next_open;
};

struct book {
	struct kwatt_account_totals totals;
	u64 window_end_ns;
	u32 count;
	u32 windows;
	DECLARE_HASHTABLE(table, 12);
	struct hlist_head unused;
	struct account *first_open;	/* of those with open energy */
	struct kwatt_processes *processes;
	struct kwatt_ended ended;
	struct account accounts[KWATT_MAX_CGROUPS];
	/* What the open window had before the accounts were opened partway through it. */
	u64 early_ns;
	u64 early_uj;
	u64 early_cpu_uj[];
};

static DEFINE_MUTEX(hold_lock);
static unsigned int holders, process_holders;
static struct book *book;

static bool is_removed(const struct cgroup *cgroup)
{
	return cgroup->self.parent && !(READ_ONCE(cgroup->self.flags) & CSS_ONLINE);
}

/* The caller has a reference to @cgroup, and that has one to its parent. */
static struct cgroup *heir_of(struct cgroup *cgroup)
{
	while (is_removed(cgroup))
		cgroup = cgroup_parent(cgroup);
	return cgroup;
}

static bool is_crowded(void)
{
	return book->count > KWATT_MAX_CGROUPS / 2;
}

/* NULL if there is no room. */
static struct account *account_of(struct cgroup *cgroup)
{
	struct account *account;

	hash_for_each_possible(book->table, account, link, (unsigned long)cgroup) {
		if (account->cgroup == cgroup)
			return account;
	}
	account = hlist_entry_safe(book->unused.first, struct account, link);
	if (!account)
		return NULL;
	hlist_del(&account->link);
	css_get(&cgroup->self);
	*account = (struct account){ .cgroup = cgroup };
	hash_add(book->table, &account->link, (unsigned long)cgroup);
	book->count++;
	return account;
}

static void bequeath(const struct account *removed, struct account *heir)
{
	heir->uj += removed->uj;
	heir->inherited_uj += removed->uj;
	heir->idle_uj += removed->idle_uj;
	if (removed->uj > removed->inherited_uj)
		kwatt_ended_add(&book->ended, removed->cgroup, removed->uj - removed->inherited_uj);
}

/* Its place is free before the parent may need one, so nothing goes to "other". */
static void sweep_removed(void)
{
	for (struct account *account = book->accounts; account < book->accounts + KWATT_MAX_CGROUPS; account++) {
		const struct account removed = *account;

		if (!removed.cgroup || !is_removed(removed.cgroup))
			continue;
		hash_del(&account->link);
		account->cgroup = NULL;
		hlist_add_head(&account->link, &book->unused);
		book->count--;
		bequeath(&removed, account_of(heir_of(removed.cgroup)));
		cgroup_put(removed.cgroup);
	}
}

static void add_usage(struct kwatt_usage *all, const struct kwatt_usage *usage)
{
	all->measured_ns += READ_ONCE(usage->measured_ns);
	all->measured_kfj += READ_ONCE(usage->measured_kfj);
}

/* Its time at the power that was measured for it, or else for @all of its CPU. */
static u64 weigh(const struct kwatt_usage *usage, const struct kwatt_usage *all)
{
	const struct kwatt_usage *like = READ_ONCE(usage->measured_ns) ? usage : all;
	u64 ns = READ_ONCE(usage->ns);

	return all->measured_kfj ? kwatt_scale(ns, READ_ONCE(like->measured_kfj), READ_ONCE(like->measured_ns), 0) : ns;
}

static void add_open(struct account *account, u64 uj)
{
	if (uj && !account->open_uj) {
		account->next_open = book->first_open;
		book->first_open = account;
	}
	account->open_uj += uj;
}

/* Books the open energy, and with it a share of @shared_uj. */
static void close_accounts(u64 shared_uj)
{
	u64 open_uj = 0;

	for (struct account *a = book->first_open; a; a = a->next_open)
		open_uj += a->open_uj;
	for (; book->first_open; book->first_open = book->first_open->next_open) {
		struct account *a = book->first_open;

		a->uj += a->open_uj;
		a->idle_uj += kwatt_part_of(shared_uj, a->open_uj, open_uj);
		a->open_uj = 0;
	}
}

/* Divides a CPU's @uj by the first @count entries of its table, and returns the part that is not shared. */
static u64 divide_cpu(const struct kwatt_usage_table *table, u32 count, u64 uj, bool open,
		      struct kwatt_account_totals *totals)
{
	struct kwatt_usage all = {};
	u64 weight, owned_uj, left_uj;

	add_usage(&all, &table->other);
	add_usage(&all, &table->idle);
	for (u32 i = 0; i < count; i++)
		add_usage(&all, &table->entries[table->used[i]]);
	weight = weigh(&table->other, &all);
	for (u32 i = 0; i < count; i++)
		weight += weigh(&table->entries[table->used[i]], &all);
	owned_uj = kwatt_part_of(uj, weight, weight + weigh(&table->idle, &all));

	/* Each takes its share of what is left, so rounding leaves nothing over. */
	left_uj = owned_uj;
	for (u32 i = 0; i < count; i++) {
		const struct kwatt_usage *usage = &table->entries[table->used[i]];
		u64 own = min(weigh(usage, &all), weight), own_uj = kwatt_part_of(left_uj, own, weight);
		/* A cgroup that is gone already gets an account until the next sweep, for its name's sake. */
		struct account *account = account_of(is_crowded() ? heir_of(usage->cgroup) : usage->cgroup);

		if (account)
			add_open(account, own_uj);
		else
			totals->other_uj += own_uj;
		if (usage->process.birth && book->processes)
			kwatt_processes_add(book->processes, &usage->process, own_uj, open);
		left_uj -= own_uj;
		weight -= own;
	}
	totals->other_uj += left_uj;
	return owned_uj;
}

/* The early part is only an estimate, and may have been too high. */
static u64 less_early(u64 value, u64 early)
{
	return value - min(value, early);
}

static u64 cpu_uj_of(const struct kwatt_config *config, int cpu)
{
	return config->cpus[cpu] ? config->cpus[cpu]->window.uj : 0;
}

static u64 close_cpu(int cpu, u64 uj)
{
	struct kwatt_usage_table *table = kwatt_usage_take(cpu);

	uj = divide_cpu(table, table->count, uj, false, &book->totals);
	kwatt_usage_clear(table);
	return uj;
}

/* Divides a window's @uj: for good if @totals are the book's, and else on the side. */
static void divide(const struct kwatt_config *config, u64 ns, u64 uj, struct kwatt_account_totals *totals)
{
	u64 left_uj = less_early(uj, book->early_uj);
	int cpu;

	totals->ns += less_early(ns, book->early_ns);
	totals->uj += left_uj;
	for_each_possible_cpu(cpu) {
		u64 cpu_uj = min(less_early(cpu_uj_of(config, cpu), book->early_cpu_uj[cpu]), left_uj);
		const struct kwatt_usage_table *table;
		u32 count;

		if (totals == &book->totals) {
			left_uj -= close_cpu(cpu, cpu_uj);
			book->early_cpu_uj[cpu] = 0;
		} else {
			table = kwatt_usage_peek(cpu, &count);
			left_uj -= divide_cpu(table, count, cpu_uj, true, totals);
		}
	}
	totals->shared_uj += left_uj;
	if (totals == &book->totals)
		close_accounts(left_uj);
}

static int on_window(struct notifier_block *block, unsigned long event, void *data)
{
	const struct kwatt_window *window = data;

	if (event != KWATT_METER_WINDOW || !window->estimated || !book)
		return NOTIFY_DONE;
	if (++book->windows % SWEEP_WINDOWS == 0 || is_crowded())
		sweep_removed();
	divide(window->config, window->length_ns, kwatt_to_uj(window->power_uw, window->length_ns), &book->totals);
	book->early_ns = 0;
	book->early_uj = 0;
	book->window_end_ns = window->end_ns;
	return NOTIFY_OK;
}

static struct notifier_block listener = { .notifier_call = on_window };

static int start(struct kwatt_reason *why)
{
	struct book *fresh = kvzalloc(struct_size(fresh, early_cpu_uj, nr_cpu_ids), GFP_KERNEL);
	int cpu, err = fresh ? kwatt_usage_start(why) : -ENOMEM;
	const struct kwatt_meter *meter;

	if (err) {
		kvfree(fresh);
		return err;
	}
	for (u32 i = 0; i < KWATT_MAX_CGROUPS; i++)
		hlist_add_head(&fresh->accounts[i].link, &fresh->unused);
	kwatt_meter_listen(&listener);
	meter = kwatt_meter_lock();
	book = fresh;
	if (!meter->no_data) {
		book->early_uj = kwatt_window_peek_uj(meter->config, &book->early_ns);
		for_each_possible_cpu(cpu)
			book->early_cpu_uj[cpu] = cpu_uj_of(meter->config, cpu);
	}
	kwatt_meter_unlock();
	return 0;
}

static void stop(void)
{
	struct book *old = book;

	kwatt_meter_unlisten(&listener);
	kwatt_meter_lock();
	book = NULL;
	kwatt_meter_unlock();
	kwatt_usage_stop();
	for (u32 i = 0; i < KWATT_MAX_CGROUPS; i++) {
		if (old->accounts[i].cgroup)
			cgroup_put(old->accounts[i].cgroup);
	}
	kvfree(old);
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

/* Changes the book's table of processes for @next, and frees the old one. */
static void swap_processes(struct kwatt_processes *next)
{
	kwatt_usage_tell_processes(next);
	kwatt_meter_lock();
	swap(book->processes, next);
	kwatt_meter_unlock();
	kvfree(next);
}

int kwatt_accounts_hold_processes(void)
{
	struct kwatt_processes *fresh = kwatt_processes_alloc();

	if (!fresh)
		return -ENOMEM;
	mutex_lock(&hold_lock);
	if (process_holders++)
		kvfree(fresh);
	else
		swap_processes(fresh);
	mutex_unlock(&hold_lock);
	return 0;
}

void kwatt_accounts_release_processes(void)
{
	mutex_lock(&hold_lock);
	if (!--process_holders)
		swap_processes(NULL);
	mutex_unlock(&hold_lock);
}

/* A list that is not whole is NULL. Either way, nothing stays open. */
static struct kwatt_account_list *make_list(const struct kwatt_config *config, bool up_to_now, bool with_processes)
{
	struct kwatt_account_list head = { .totals = book->totals, .window_end_ns = book->window_end_ns }, *list;

	sweep_removed();
	kwatt_ended_expire(&book->ended);
	if (up_to_now) {
		u64 ns, uj = kwatt_window_peek_uj(config, &ns);

		divide(config, ns, uj, &head.totals);
	}
	head.processes = book->processes ? kwatt_processes_list(book->processes, &head.nr_processes) : ZERO_SIZE_PTR;
	head.nr_processes *= with_processes;
	head.ended = kvmalloc(offsetof(struct kwatt_ended, lines[book->ended.count]), GFP_KERNEL);
	list = head.processes && head.ended ? kvmalloc(struct_size(list, lines, book->count), GFP_KERNEL) : NULL;
	if (list) {
		*list = head;
		memcpy(list->ended, &book->ended, offsetof(struct kwatt_ended, lines[book->ended.count]));
	} else {
		kvfree(head.processes);
		kvfree(head.ended);
	}
	for (struct account *a = book->accounts; a < book->accounts + KWATT_MAX_CGROUPS; a++) {
		if (list && a->cgroup) {
			css_get(&a->cgroup->self);
			list->lines[list->count++] = (struct kwatt_account_line){ a->cgroup, a->uj + a->open_uj, a->idle_uj };
		}
		a->open_uj = 0;
	}
	book->first_open = NULL;
	return list;
}

/* The error is -ENODATA with no reading, and -ENOENT while attribution is off. */
struct kwatt_account_list *kwatt_accounts_list(bool up_to_now, bool with_processes)
{
	const struct kwatt_meter *meter = kwatt_meter_lock();
	struct kwatt_account_list *list = ERR_PTR(meter->no_data ? -ENODATA : -ENOENT);

	if (book && !meter->no_data)
		list = make_list(meter->config, up_to_now, with_processes) ?: ERR_PTR(-ENOMEM);
	kwatt_meter_unlock();
	return list;
}

void kwatt_account_list_free(struct kwatt_account_list *list)
{
	while (list->count)
		cgroup_put(list->lines[--list->count].cgroup);
	kvfree(list->processes);
	kvfree(list->ended);
	kvfree(list);
}
