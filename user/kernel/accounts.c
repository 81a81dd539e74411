// SPDX-License-Identifier: GPL-2.0-or-later
/* The module's energy for each cgroup, and what to call one. */

#include "kernel/accounts.h"

static void clear_account(void *account)
{
	g_free(((struct account *)account)->path);
}

static struct accounts *accounts_new(void)
{
	struct accounts *accounts = g_new0(struct accounts, 1);

	accounts->cgroups = g_array_new(false, false, sizeof(struct account));
	g_array_set_clear_func(accounts->cgroups, clear_account);
	return accounts;
}

void accounts_free(struct accounts *accounts)
{
	g_array_unref(accounts->cgroups);
	g_free(accounts);
}

/* Anyone with a delegated cgroup can choose its name. No two names give the same text. */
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
		struct account account = { nla_get_u64(attrs[KWATT_A_CGROUP_ID]), as_text(nla_get_string(attrs[KWATT_A_NAME])), joules };

		g_array_append_val(accounts->cgroups, account);
		return;
	}
	accounts->seconds = nla_get_u64(attrs[KWATT_A_LENGTH_NS]) / 1e9;
	accounts->window_end_s = nla_get_u64(attrs[KWATT_A_END_NS]) / 1e9;
	accounts->joules = joules;
	accounts->shared_joules = nla_get_u64(attrs[KWATT_A_SHARED_UJ]) / 1e6;
	accounts->other_joules = nla_get_u64(attrs[KWATT_A_OTHER_UJ]) / 1e6;
}

/* Keeps attribution on while @link is open. */
bool accounts_hold(struct link *link, GError **error)
{
	return link_call(link, link_request(link, KWATT_CMD_ATTRIBUTE), error);
}

/* Up to now if @link holds attribution, and else to the last window. With it off, the error is ENOENT. */
struct accounts *accounts_read(struct link *link, GError **error)
{
	struct nl_msg *request = link_request(link, KWATT_CMD_CGROUPS);
	g_autoptr(Accounts) accounts = accounts_new();

	nlmsg_hdr(request)->nlmsg_flags |= NLM_F_DUMP;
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

static int by_falling_joules(const void *a, const void *b)
{
	const struct account *x = a, *y = b;

	return (x->joules < y->joules) - (x->joules > y->joules) ?: strcmp(x->path, y->path);
}

/*
 * The growth, most first. What a cgroup had before it was removed is now its parent's, and is no growth.
 * An account that included the open window may have been a little too high.
 */
struct accounts *accounts_since(const struct accounts *now, const struct accounts *before)
{
	g_autoptr(GHashTable) by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
	struct accounts *growth = accounts_new();

	growth->seconds = now->seconds - before->seconds;
	growth->joules = now->joules - before->joules;
	growth->shared_joules = now->shared_joules - before->shared_joules;
	growth->other_joules = now->other_joules - before->other_joules;
	g_array_append_vals(growth->cgroups, now->cgroups->data, now->cgroups->len);
	for (guint i = 0; i < growth->cgroups->len; i++) {
		struct account *account = &g_array_index(growth->cgroups, struct account, i);

		account->path = g_strdup(account->path);
		g_hash_table_insert(by_id, &account->id, account);
		g_hash_table_insert(by_path, account->path, account);
	}
	for (guint i = 0; i < before->cgroups->len; i++) {
		const struct account *old = &g_array_index(before->cgroups, struct account, i);
		struct account *heir = g_hash_table_lookup(by_id, &old->id);
		g_autofree char *path = g_strdup(old->path);

		while (!heir && cgroup_to_parent(path))
			heir = g_hash_table_lookup(by_path, path);
		if (heir)
			heir->joules = MAX(heir->joules - old->joules, 0);
	}
	g_array_sort(growth->cgroups, by_falling_joules);
	return growth;
}

/* A container's, VM's or systemd unit's name where the path tells it, and else the path. */
char *cgroup_title(const char *path)
{
	static const char *const namings[][2] = {
		{ "^/$", "kernel threads and the root cgroup" },
		{ "^.*kubepods.*pod([0-9a-f]{8})[^/]*/(?:[a-z-]+-)?([0-9a-f]{12})[0-9a-f]{52}.*", "pod \\1, container \\2" },
		{ "^.*/(docker|libpod|crio|cri-containerd|nerdctl)[-/]([0-9a-f]{12})[0-9a-f]{52}(?:\\.scope)?", "\\1 \\2" },
		{ "^.*/lxc(?:\\.payload)?[./]([^/]+)", "lxc \\1" },
		{ "^.*/machine-(?:qemu\\\\x2d\\d+\\\\x2d)?([^/]+)\\.scope", "machine \\1" },
		{ "^.*/([^/]+\\.(?:service|scope|mount|socket|swap))(?=/|$)", "\\1" },
	};
	static GRegex *patterns[G_N_ELEMENTS(namings)];

	for (size_t i = 0; i < G_N_ELEMENTS(namings); i++) {
		patterns[i] = patterns[i] ?: g_regex_new(namings[i][0], 0, 0, nullptr);
		if (g_regex_match(patterns[i], path, 0, nullptr)) {
			g_autofree char *named = g_regex_replace(patterns[i], path, -1, 0, namings[i][1], 0, nullptr);
			GString *title = g_string_new(named);

			/* systemd's spelling of a dash. */
			g_string_replace(title, "\\x2d", "-", 0);
			return g_string_free(title, false);
		}
	}
	return g_strdup(path);
}
