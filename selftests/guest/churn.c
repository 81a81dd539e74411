// SPDX-License-Identifier: GPL-2.0-or-later
/* churn PARENT COUNT [KEEP]: makes cgroups under PARENT, works in each for a moment, and removes it unless KEEP. */

#include <limits.h>
#include <sys/stat.h>

#include "guest.h"

static void join(const char *directory)
{
	char path[PATH_MAX + 16];

	snprintf(path, sizeof(path), "%s/cgroup.procs", directory);
	int procs = open(path, O_WRONLY);
	if (write(procs, "0", 1) != 1 || close(procs))
		err(1, "%s", path);
}

int main(int argc, char **argv)
{
	for (int i = 0; i < argument(argc, argv, 2, 0); i++) {
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s/c%d", argv[1], i);
		if (mkdir(path, 0755))
			err(1, "%s", path);
		join(path);
		usleep(1);
		join(argv[1]);
		if (argc < 4 && rmdir(path))
			err(1, "%s", path);
	}
	return 0;
}
