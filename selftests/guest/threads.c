// SPDX-License-Identifier: GPL-2.0-or-later
/* threads COUNT US: starts so many threads, one after another, each busy for that long under a name of its own. */

#include <pthread.h>
#include <sys/prctl.h>

#include "guest.h"

static void *work(void *ns)
{
	prctl(PR_SET_NAME, "a thread");
	spin_until(now_ns() + *(long long *)ns);
	return nullptr;
}

int main(int argc, char **argv)
{
	long long ns = argument(argc, argv, 2, 1000) * 1000;
	pthread_t thread;

	pin_to(1);
	for (long long left = argument(argc, argv, 1, 1); left--;) {
		if (pthread_create(&thread, nullptr, work, &ns) || pthread_join(thread, nullptr))
			errx(1, "no thread");
	}
	return 0;
}
