// SPDX-License-Identifier: GPL-2.0-or-later
/* The module's energy for each cgroup and process. */

#include "kernel/accounts.h"

static void clear_account(void *account)
{
	g_free(((struct account *)account)->path);
}

static GArray *new_list(void)
{
	GArray *list = g_array_new(false, false, sizeof(struct account));

	g_array_set_clear_func(list, clear_account);
	return list;
}

static struct accounts *accounts_new(void)
{
	return g_memdup2(&(struct accounts){ .cgroups = new_list(), .processes = new_list(), .ended = new_list() }, sizeof(struct accounts));
}

void accounts_free(struct accounts *accounts)
{
	g_array_unref(accounts->cgroups);
	g_array_unref(accounts->processes);
	g_array_unref(accounts->ended);
	g_free(accounts);
}

/* Anyone can choose the name of a process or a delegated cgroup. No two names give the same text. */
static char *as_text(const char *path)
{
	GString *text = g_string_new(nullptr);

	while (*path) {
		gunichar letter = g_utf8_get_char_validated(path, -1);
		bool plain = g_unichar_validate(letter) && g_unichar_isprint(letter) && letter != '%';

		if (plain)
			g_string_append_unichar(text, letter);
		else
			g_string_append_printf(text, "%%%02X", (unsigned char)*path);
		path = plain ? g_utf8_next_char(path) : path + 1;
	}
	return g_string_free(text, false);
}

static void read_line(struct genlmsghdr *message, void *data)
{
	struct nlattr *attrs[KWATT_A_MAX + 1];
	struct accounts *accounts = data;

	nla_parse(attrs, KWATT_A_MAX, genlmsg_attrdata(message, 0), genlmsg_attrlen(message, 0), nullptr);
	double joules = nla_get_u64(attrs[KWATT_A_ENERGY_UJ]) / 1e6;
	if (attrs[KWATT_A_NAME]) {
		struct nlattr *id = attrs[KWATT_A_CGROUP_ID] ?: attrs[KWATT_A_PROCESS_ID], *idle = attrs[KWATT_A_SHARED_UJ];
		struct account account = {
			.id = id ? nla_get_u64(id) : 0, .path = as_text(nla_get_string(attrs[KWATT_A_NAME])),
			.joules = joules, .idle_joules = idle ? nla_get_u64(idle) / 1e6 : 0,
		};

		if (attrs[KWATT_A_PID]) {
			account.pid = nla_get_u32(attrs[KWATT_A_PID]);
			account.uid = nla_get_u32(attrs[KWATT_A_UID]);
		}
		g_array_append_val(attrs[KWATT_A_PID] ? accounts->processes : id ? accounts->cgroups : accounts->ended, account);
		return;
	}
	accounts->seconds = nla_get_u64(attrs[KWATT_A_LENGTH_NS]) / 1e9;
	accounts->window_end_s = nla_get_u64(attrs[KWATT_A_END_NS]) / 1e9;
	accounts->joules = joules;
	accounts->shared_joules = nla_get_u64(attrs[KWATT_A_SHARED_UJ]) / 1e6;
	accounts->other_joules = nla_get_u64(attrs[KWATT_A_OTHER_UJ]) / 1e6;
}

/* Keeps attribution on while @link is open, and for processes too until it is called without. */
bool accounts_hold(struct link *link, bool with_processes, GError **error)
{
	struct nl_msg *request = link_request(link, KWATT_CMD_ATTRIBUTE);

	if (with_processes)
		nla_put_flag(request, KWATT_A_PROCESSES);
	return link_call(link, request, error);
}

/* Up to now if @link holds attribution, and else to the last window. With it off, the error is ENOENT. */
struct accounts *accounts_read(struct link *link, GError **error)
{
	struct nl_msg *request = link_request(link, KWATT_CMD_CGROUPS);
	g_autoptr(Accounts) accounts = accounts_new();

	nlmsg_hdr(request)->nlmsg_flags |= NLM_F_DUMP;
	nla_put_flag(request, KWATT_A_ENDED);
	return link_ask(link, request, read_line, accounts, error) ? g_steal_pointer(&accounts) : nullptr;
}

/* Cuts @path in place. The root has no parent. */
bool cgroup_to_parent(char *path)
{
	char *slash = strrchr(path, '/');

	if (!slash || !path[1])
		return false;
	slash[slash == path] = '\0';
	return true;
}

/* With @has_heirs, what an account had before it went is now its parent's, and is no growth. */
static void find_growth(GArray *growth, const GArray *now, const GArray *before, bool has_heirs)
{
	g_autoptr(GHashTable) by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);

	g_array_append_vals(growth, now->data, now->len);
	for (guint i = 0; i < growth->len; i++) {
		struct account *account = &g_array_index(growth, struct account, i);

		account->path = g_strdup(account->path);
		g_hash_table_insert(by_id, &account->id, account);
		g_hash_table_insert(by_path, account->path, account);
	}
	for (guint i = 0; i < before->len; i++) {
		const struct account *old = &g_array_index(before, struct account, i);
		struct account *heir = g_hash_table_lookup(by_id, &old->id);
		g_autofree char *path = g_strdup(old->path);

		while (!heir && has_heirs && cgroup_to_parent(path))
			heir = g_hash_table_lookup(by_path, path);
		/* An account that included the open window may have been a little too high. */
		if (heir)
			heir->joules = MAX(heir->joules - old->joules, 0);
	}
}

struct accounts *accounts_since(const struct accounts *now, const struct accounts *before)
{
	struct accounts *growth = accounts_new();

	growth->seconds = now->seconds - before->seconds;
	growth->joules = now->joules - before->joules;
	growth->shared_joules = now->shared_joules - before->shared_joules;
	growth->other_joules = now->other_joules - before->other_joules;
	find_growth(growth->cgroups, now->cgroups, before->cgroups, true);
	find_growth(growth->processes, now->processes, before->processes, false);
	return growth;
}
