// SPDX-License-Identifier: GPL-2.0-only
/* A cpufreq driver for the simulated machine. */

#include <linux/cpufreq.h>
#include <linux/module.h>
#include <linux/version.h>

#include "rig.h"

#define MAX_STATES 16

enum mode { NOTIFY, FAST, SKEWED, NONE };

static const char *const mode_names[] = { "notify", "fast", "skewed", "none" };

static char *driver = "notify";
module_param(driver, charp, 0444);
MODULE_PARM_DESC(driver, "notify, fast, skewed (runs one state below its report), or none");

static bool shared = true;
module_param(shared, bool, 0444);
MODULE_PARM_DESC(shared, "One policy for all CPUs of a type");

static unsigned int khz[MAX_STATES] = { 600000, 1000000, 1400000, 1800000 };
static unsigned int nr_states = 4;
module_param_array(khz, uint, &nr_states, 0444);
MODULE_PARM_DESC(khz, "The P-states, rising");

static unsigned long fast_switches;
module_param(fast_switches, ulong, 0444);
MODULE_PARM_DESC(fast_switches, "How often the governor has switched fast");

static int mode;
static struct cpufreq_frequency_table table[MAX_STATES + 1];

static int set_state(struct cpufreq_policy *policy, unsigned int index)
{
	rig_set_khz(policy->related_cpus, khz[mode == SKEWED && index ? index - 1 : index]);
	return 0;
}

static unsigned int switch_fast(struct cpufreq_policy *policy, unsigned int target_khz)
{
	unsigned int index = 0;

	while (index + 1 < nr_states && khz[index] < target_khz)
		index++;
	set_state(policy, index);
	fast_switches++;
	return khz[index];
}

static int init_policy(struct cpufreq_policy *policy)
{
	if (shared && cpumask_test_cpu(policy->cpu, &rig_little))
		cpumask_copy(policy->cpus, &rig_little);
	else if (shared)
		cpumask_andnot(policy->cpus, cpu_possible_mask, &rig_little);
	policy->freq_table = table;
	policy->cpuinfo.transition_latency = 1000 * NSEC_PER_USEC;
	policy->fast_switch_possible = mode == FAST;
	policy->dvfs_possible_from_any_cpu = true;
	policy->cur = khz[0];
	rig_set_khz(policy->cpus, khz[0]);
	return 0;
}

static struct cpufreq_driver cpufreq_driver = {
	.name = "kwatt_rig",
	.init = init_policy,
	.verify = cpufreq_generic_frequency_table_verify,
	.target_index = set_state,
	.fast_switch = switch_fast,
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 15, 0)
	.attr = cpufreq_generic_attr,
#endif
};

static bool registered;

static int plug(bool wanted)
{
	int err = 0;

	if (wanted && !registered)
		err = cpufreq_register_driver(&cpufreq_driver);
	if (!wanted && registered) {
		cpufreq_unregister_driver(&cpufreq_driver);
		/* As firmware leaves it. */
		rig_set_khz(cpu_possible_mask, khz[nr_states - 1]);
	}
	registered = wanted && !err;
	return err;
}

static int set_plugged(const char *value, const struct kernel_param *param)
{
	return table[0].frequency ? plug(value[0] == '1') : -EINVAL;
}

static const struct kernel_param_ops plugged_ops = { .set = set_plugged };
module_param_cb(cpufreq, &plugged_ops, NULL, 0200);
MODULE_PARM_DESC(cpufreq, "Write 0 to remove the driver, and 1 to bring it back");

int rig_cpufreq_init(void)
{
	mode = match_string(mode_names, ARRAY_SIZE(mode_names), driver);
	if (mode < 0)
		return mode;
	for (unsigned int i = 0; i < nr_states; i++)
		table[i].frequency = khz[i];
	table[nr_states].frequency = CPUFREQ_TABLE_END;
	return plug(mode != NONE);
}

void rig_cpufreq_exit(void)
{
	plug(false);
}
