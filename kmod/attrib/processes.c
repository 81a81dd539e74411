// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each process's energy. An account holds no reference and does not know whether its process lives, so
 * nothing walks the tasks or hooks their exit. When there is no room, the one that has been still longest goes.
 */

#include <linux/hashtable.h>
#include <linux/slab.h>
#include <uapi/kwatt_netlink.h>

#include "attrib/processes.h"

struct account {
	struct hlist_node link;
	struct list_head by_age;
	struct kwatt_process_line line;
	u64 open_uj;		/* 0 but while a list is being made */
};

struct kwatt_processes {
	u64 opened;
	struct list_head by_age;
	DECLARE_HASHTABLE(table, 12);
	struct account accounts[KWATT_MAX_PROCESSES];
};

/* It is one block, for kvfree(). */
struct kwatt_processes *kwatt_processes_alloc(void)
{
	struct kwatt_processes *all = kvzalloc(sizeof(*all), GFP_KERNEL);

	if (!all)
		return NULL;
	INIT_LIST_HEAD(&all->by_age);
	for (u32 i = 0; i < KWATT_MAX_PROCESSES; i++)
		list_add_tail(&all->accounts[i].by_age, &all->by_age);
	return all;
}

static struct account *account_of(struct kwatt_processes *all, const struct kwatt_process *process)
{
	struct account *account;

	hash_for_each_possible(all->table, account, link, process->birth) {
		if (account->line.process.birth == process->birth && account->line.process.pid == process->pid)
			return account;
	}
	account = list_first_entry(&all->by_age, struct account, by_age);
	hash_del(&account->link);
	hash_add(all->table, &account->link, process->birth);
	account->line = (struct kwatt_process_line){ .id = ++all->opened };
	account->open_uj = 0;
	return account;
}

/* What is @open counts only in the next list. */
void kwatt_processes_add(struct kwatt_processes *all, const struct kwatt_process *process, u64 uj, bool open)
{
	struct account *account = account_of(all, process);

	list_move_tail(&account->by_age, &all->by_age);
	account->line.process = *process;
	if (open)
		account->open_uj += uj;
	else
		account->line.uj += uj;
}

/* Returns lines for kvfree(), or NULL. */
struct kwatt_process_line *kwatt_processes_list(struct kwatt_processes *all, u32 *count)
{
	struct kwatt_process_line *lines;

	*count = min_t(u64, all->opened, KWATT_MAX_PROCESSES);
	lines = kvmalloc_array(*count, sizeof(*lines), GFP_KERNEL);
	for (u32 i = 0; i < *count; i++) {
		if (lines) {
			lines[i] = all->accounts[i].line;
			lines[i].uj += all->accounts[i].open_uj;
		}
		all->accounts[i].open_uj = 0;
	}
	return lines;
}
