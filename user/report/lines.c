// SPDX-License-Identifier: GPL-2.0-or-later
/* The growth of the accounts, grouped into lines. */

#include <pwd.h>

#include "kernel/naming.h"
#include "report/lines.h"

const char *const grouping_names[] = { "cgroup", "process", "command", "user", nullptr };

/* A look-up may go over the network, so each is made once. */
char *user_name(guint uid)
{
	static GHashTable *names;

	names = names ?: g_hash_table_new(nullptr, nullptr);
	if (!g_hash_table_contains(names, GUINT_TO_POINTER(uid))) {
		const struct passwd *user = getpwuid(uid);

		g_hash_table_insert(names, GUINT_TO_POINTER(uid), user ? g_utf8_make_valid(user->pw_name, -1) : g_strdup_printf("%u", uid));
	}
	return g_hash_table_lookup(names, GUINT_TO_POINTER(uid));
}

static char *title_of(const struct account *account, enum grouping grouping)
{
	if (grouping == BY_PROCESS)
		return g_strdup_printf("%-15s %7u  %s", account->path, account->pid, user_name(account->uid));
	return grouping == BY_CGROUP ? cgroup_title(account->path) : g_strdup(grouping == BY_USER ? user_name(account->uid) : account->path);
}

static void clear_line(void *line)
{
	g_free(((struct line *)line)->title);
}

static int by_title(const void *a, const void *b)
{
	return strcmp(((const struct line *)a)->title, ((const struct line *)b)->title);
}

static int by_falling_joules(const void *a, const void *b)
{
	const struct line *x = a, *y = b;

	return (x->joules < y->joules) - (x->joules > y->joules) ?: by_title(a, b);
}

/* Most first. Each cgroup has a line, and so has each process that ran. */
GArray *lines_of(const struct accounts *growth, enum grouping grouping)
{
	const GArray *accounts = grouping == BY_CGROUP ? growth->cgroups : growth->processes;
	g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
	GArray *lines = g_array_new(false, false, sizeof(struct line));

	g_array_set_clear_func(lines, clear_line);
	for (guint i = 0; i < accounts->len; i++) {
		const struct account *account = &g_array_index(accounts, struct account, i);
		struct line line = { account->joules > 0 || grouping == BY_CGROUP ? title_of(account, grouping) : nullptr, account->joules, account };
		void *place;

		if (line.title && grouping > BY_PROCESS && g_hash_table_lookup_extended(places, line.title, nullptr, &place)) {
			g_array_index(lines, struct line, GPOINTER_TO_UINT(place)).joules += line.joules;
			g_free(line.title);
		} else if (line.title) {
			g_hash_table_insert(places, line.title, GUINT_TO_POINTER(lines->len));
			g_array_append_val(lines, line);
		}
	}
	g_array_sort(lines, by_falling_joules);
	return lines;
}

/* The first @count of them. */
void lines_sort_by_name(GArray *lines, guint count)
{
	if (count)
		qsort(lines->data, count, sizeof(struct line), by_title);
}
