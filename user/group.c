// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A process group led by a keeper: a shell that waits on a socket which only we
 * hold, and clears up when it closes. A parent-death signal would reach only the
 * first child.
 */

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "group.h"

constexpr int GRACE_MS = 2000;

/* A word on the socket says that the command has already had its time to stop. */
#define KEEPER "read -r waited || { kill 0; sleep 2; }; [ -z \"$1\" ] || rm -rf -- \"$1\"; kill -9 0"

static void lead_group(void *)
{
	setpgid(0, 0);
	signal(SIGTERM, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
}

static void join_group(void *group)
{
	setpgid(0, ((struct group *)group)->keeper);
}

/* @scratch_directory, if not NULL, is removed with the group. */
struct group *group_new(const char *scratch_directory, GError **error)
{
	char **argv = (char *[]){ "/bin/sh", "-c", KEEPER, "keeper", (char *)scratch_directory ?: "", nullptr };
	struct group group = {};
	int ends[2];
	bool ok;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) {
		fail_errno(error, "socketpair");
		return nullptr;
	}
	ok = g_spawn_async_with_fds(nullptr, argv, nullptr, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL,
				    lead_group, nullptr, &group.keeper, ends[0], -1, -1, error);
	close(ends[0]);
	group.lifeline = ends[1];
	if (!ok)
		close(ends[1]);
	return ok ? g_memdup2(&group, sizeof(group)) : nullptr;
}

/* The command's output goes to a pipe in *@output, or with NULL nowhere. */
bool group_spawn(struct group *group, char **argv, int *output, GError **error)
{
	GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES |
			    (output ? 0 : G_SPAWN_STDOUT_TO_DEV_NULL) | (group->silent ? G_SPAWN_STDERR_TO_DEV_NULL : 0);

	return g_spawn_async_with_pipes(nullptr, argv, nullptr, flags, join_group, group, &group->child, nullptr, output, nullptr,
					error);
}

bool group_is_running(struct group *group)
{
	if (group->child && waitpid(group->child, &group->status, WNOHANG) == group->child)
		group->child = 0;
	return group->child;
}

/* Does not wait, so that a meter can be read meanwhile. */
void group_ask_to_end(struct group *group)
{
	kill(-group->keeper, SIGTERM);
}

void group_end(struct group *group)
{
	group_ask_to_end(group);
	for (int ms = 0; ms < GRACE_MS && group_is_running(group); ms += 5)
		g_usleep(5000);
	if (group->child) {
		kill(group->child, SIGKILL);
		waitpid(group->child, nullptr, 0);
	}
	send(group->lifeline, "\n", 1, MSG_NOSIGNAL);
	close(group->lifeline);
	waitpid(group->keeper, nullptr, 0);
	g_free(group);
}
