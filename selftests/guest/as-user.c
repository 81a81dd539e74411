// SPDX-License-Identifier: GPL-2.0-or-later
/* as-user none|perfmon|net_admin|namespace COMMAND...: runs it as nobody, with only that. */

#include <linux/capability.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "guest.h"

constexpr int NOBODY = 65534;

static void keep_only(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = {};
	__u32 bit = CAP_TO_MASK(capability);

	sets[CAP_TO_INDEX(capability)] = (struct __user_cap_data_struct){ bit, bit, bit };
	if (syscall(SYS_capset, &header, sets) ||
	    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0))
		err(125, "capability %d", capability);
}

int main(int argc, char **argv)
{
	if (argc < 3 || prctl(PR_SET_KEEPCAPS, 1) || setgid(NOBODY) || setuid(NOBODY))
		err(125, "cannot become nobody");
	if (!strcmp(argv[1], "perfmon"))
		keep_only(CAP_PERFMON);
	if (!strcmp(argv[1], "net_admin"))
		keep_only(CAP_NET_ADMIN);
	if (!strcmp(argv[1], "namespace")) {
		if (unshare(CLONE_NEWUSER))
			err(125, "unshare");
		keep_only(CAP_SYS_ADMIN);
	}
	execvp(argv[2], argv + 2);
	err(125, "%s", argv[2]);
}
