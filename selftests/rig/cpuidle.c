// SPDX-License-Identifier: GPL-2.0-only
/* A cpuidle driver. With one, the kernel keeps the tick going through sleeps that it expects to be short. */

#include <linux/cpuidle.h>
#include <linux/module.h>

#include "rig.h"

static bool cpuidle;
module_param(cpuidle, bool, 0444);
MODULE_PARM_DESC(cpuidle, "Have a cpuidle driver, on x86");

static int enter_sleep(struct cpuidle_device *device, struct cpuidle_driver *driver, int index)
{
#ifdef CONFIG_X86
	asm volatile("sti; hlt; cli" : : : "memory");
#endif
	return index;
}

static struct cpuidle_driver driver = {
	.name = "kwatt_rig",
	.states = {
		{ .name = "C1", .exit_latency = 2, .target_residency = 2, .enter = enter_sleep },
		{ .name = "C6", .exit_latency = 100, .target_residency = 600, .enter = enter_sleep },
	},
	.state_count = 2,
};

int rig_cpuidle_init(void)
{
	return cpuidle ? cpuidle_register(&driver, NULL) : 0;
}

void rig_cpuidle_exit(void)
{
	if (cpuidle)
		cpuidle_unregister(&driver);
}
