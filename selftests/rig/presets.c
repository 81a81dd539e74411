// SPDX-License-Identifier: GPL-2.0-only
/* The kinds of machine that people own. Each is a set of the rig's other parameters, which may follow and change it. */

#include <linux/module.h>

#include "rig.h"

static const struct {
	const char *name;
	const char *settings;
} machines[] = {
	{ "laptop", "driver=hardware shared=0 khz=400000,2300000,4700000 turbo_khz=4700000,2300000 little=4-N smt_pct=62 pmu=intel cpuidle=1 sensors=laptop" },
	{ "server", "driver=fast shared=0 turbo_khz=2600000,2200000 limit_us=100 pmu=intel sensors=server" },
	{ "cloud", "driver=none read_delay_ns=2000 steal_pct=10 wake_steal_us=50" },
	{ "board", "driver=notify little=0-1 own_caches=1 pmu=arm sensors=board" },
};

static int apply(const char *name, const char *value)
{
	for (const struct kernel_param *p = THIS_MODULE->kp; p < THIS_MODULE->kp + THIS_MODULE->num_kp; p++) {
		if (!strcmp(p->name, name))
			return p->ops->set(value, p);
	}
	return -ENOENT;
}

static int set_machine(const char *name, const struct kernel_param *param)
{
	for (int i = 0; i < ARRAY_SIZE(machines); i++) {
		char settings[256], *rest = settings;
		int err = 0;

		if (strcmp(name, machines[i].name))
			continue;
		strscpy(settings, machines[i].settings, sizeof(settings));
		while (!err && rest) {
			char *value = strsep(&rest, " "), *key = strsep(&value, "=");

			err = apply(key, value);
		}
		return err;
	}
	return -EINVAL;
}

static const struct kernel_param_ops machine_ops = { .set = set_machine };
module_param_cb(machine, &machine_ops, NULL, 0);
MODULE_PARM_DESC(machine, "laptop, server, cloud or board");
