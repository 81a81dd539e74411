// SPDX-License-Identifier: GPL-2.0-or-later
/* noisy US [SEED]: busy until that long after its process began. With a seed, that has a standard deviation of 3%. */

#include "guest.h"

int main(int argc, char **argv)
{
	struct timespec used;
	double sum = -6;

	srand48(getpid() * 1000003L + argument(argc, argv, 2, 0));
	for (int i = 0; i < 12; i++)
		sum += drand48();
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	spin_until(now_ns() - used.tv_nsec + argument(argc, argv, 1, 10000) * 1000 * (argc > 2 ? 1 + 0.03 * sum : 1));
	return 0;
}
