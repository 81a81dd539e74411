// SPDX-License-Identifier: GPL-2.0-or-later
/* A cgroup for one command and its children. */

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "kernel/cgroup.h"
#include "sysfs.h"

/* Beside cgroup v1, systemd mounts v2 further down. */
static char *own_directory(void)
{
	bool unified = !access("/sys/fs/cgroup/cgroup.controllers", F_OK);
	g_autofree char *text = sysfs_read("/proc/self", "cgroup");
	g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);

	for (char **line = lines; *line; line++) {
		if (g_str_has_prefix(*line, "0::"))
			return g_build_filename(unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/unified", *line + strlen("0::"), nullptr);
	}
	return nullptr;
}

static int open_procs(const char *directory)
{
	g_autofree char *path = g_build_filename(directory, "cgroup.procs", nullptr);

	return open(path, O_WRONLY | O_CLOEXEC);
}

struct scope *scope_new(GError **error)
{
	g_autofree char *own = own_directory();
	g_autofree char *path = own ? g_build_filename(own, "kwatt-run-XXXXXX", nullptr) : nullptr;
	struct scope scope;

	if (!path) {
		fail(error, "cgroup v2 is not mounted");
		return nullptr;
	}
	scope.procs = mkdtemp(path) ? open_procs(path) : -1;
	if (scope.procs < 0) {
		fail_errno(error, own);
		rmdir(path);
		return nullptr;
	}
	scope.name = g_path_get_basename(path);
	scope.path = g_steal_pointer(&path);
	return g_memdup2(&scope, sizeof(scope));
}

/* What the command has left running goes on, where it would have been without us. */
void scope_free(struct scope *scope)
{
	g_autofree char *parent = g_path_get_dirname(scope->path);
	int back = open_procs(parent);

	for (int tries = 0; rmdir(scope->path) && errno == EBUSY && tries < 10; tries++) {
		g_autofree char *text = sysfs_read(scope->path, "cgroup.procs");
		g_auto(GStrv) pids = g_strsplit(text ?: "", "\n", -1);

		for (char **pid = pids; *pid; pid++)
			dprintf(back, "%s", *pid);
		g_usleep(1000 * tries);
	}
	close(back);
	close(scope->procs);
	g_free(scope->name);
	g_free(scope->path);
	g_free(scope);
}
