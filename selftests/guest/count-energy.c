// SPDX-License-Identifier: GPL-2.0-or-later
/* count-energy DIRECTORY WATTS...: keeps each energy_uj counting as RAPL's does, and wrapping at 50 J. */

#include <limits.h>

#include "guest.h"

constexpr int RANGE_UJ = 50000000;

static void count(const char *directory, long long uj)
{
	char path[PATH_MAX], fresh[PATH_MAX];

	snprintf(fresh, sizeof(fresh), "%s/fresh", directory);
	FILE *file = fopen(fresh, "w");
	if (!file || fprintf(file, "%lld\n", uj % RANGE_UJ) < 0 || fclose(file))
		err(1, "%s", fresh);
	snprintf(path, sizeof(path), "%s/energy_uj", directory);
	rename(fresh, path);
}

int main(int argc, char **argv)
{
	for (long long start = now_ns();; usleep(10000)) {
		for (int i = 1; i + 1 < argc; i += 2)
			count(argv[i], (now_ns() - start) / 1000 * argument(argc, argv, i + 1, 0));
	}
}
