// SPDX-License-Identifier: GPL-2.0-only
/* A cpufreq driver for the simulated machine. */

#include <linux/cpufreq.h>
#include <linux/module.h>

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
	.attr = cpufreq_generic_attr,
};

int rig_cpufreq_init(void)
{
	mode = match_string(mode_names, ARRAY_SIZE(mode_names), driver);
	if (mode < 0)
		return mode;
	for (unsigned int i = 0; i < nr_states; i++)
		table[i].frequency = khz[i];
	table[nr_states].frequency = CPUFREQ_TABLE_END;
	return mode == NONE ? 0 : cpufreq_register_driver(&cpufreq_driver);
}

void rig_cpufreq_exit(void)
{
	if (mode != NONE)
		cpufreq_unregister_driver(&cpufreq_driver);
}
