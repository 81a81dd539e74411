// SPDX-License-Identifier: GPL-2.0-only
/* A cpufreq driver for the simulated machine. */

#include <linux/cpufreq.h>
#include <linux/delay.h>
#include <linux/module.h>

#include "rig.h"

#define MAX_STATES 16

enum mode { NOTIFY, FAST, SKEWED, HARDWARE, NONE };

static const char *const mode_names[] = { "notify", "fast", "skewed", "hardware", "none" };

static char *driver = "notify";
module_param(driver, charp, 0444);
MODULE_PARM_DESC(driver, "notify, fast, skewed (runs one state below its report), hardware (picks for itself), or none");

static bool shared = true;
module_param(shared, bool, 0444);
MODULE_PARM_DESC(shared, "One policy for all CPUs of a type");

static unsigned int khz[MAX_STATES] = { 600000, 1000000, 1400000, 1800000 };
static unsigned int nr_states = 4;
module_param_array(khz, uint, &nr_states, 0444);
MODULE_PARM_DESC(khz, "The P-states, rising; for the hardware driver the least, the base and the most");

static unsigned long fast_switches;
module_param(fast_switches, ulong, 0444);
MODULE_PARM_DESC(fast_switches, "How often the governor has switched fast");

static unsigned int limit_us;
module_param(limit_us, uint, 0444);
MODULE_PARM_DESC(limit_us, "How long it takes to set a policy's limits");

static unsigned long limits_set;
module_param(limits_set, ulong, 0444);
MODULE_PARM_DESC(limits_set, "How often that has been done");

static int mode;
static struct cpufreq_frequency_table table[MAX_STATES + 1];

static int set_state(struct cpufreq_policy *policy, unsigned int index)
{
	rig_set_khz(policy->related_cpus, khz[mode == SKEWED && index ? index - 1 : index] |
		    (index + 1 == nr_states && mode != SKEWED ? RIG_BOOST : 0));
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

static int verify(struct cpufreq_policy_data *policy)
{
	limits_set++;
	udelay(limit_us);
	cpufreq_verify_within_cpu_limits(policy);
	return policy->freq_table ? cpufreq_generic_frequency_table_verify(policy) : 0;
}

/* As intel_pstate is with HWP: no table, no governor and no reports. A little core has two thirds of the turbo. */
static int init_hardware_policy(struct cpufreq_policy *policy)
{
	policy->cpuinfo.min_freq = khz[0];
	policy->cpuinfo.max_freq = cpumask_test_cpu(policy->cpu, &rig_little) ? rounddown(khz[2] * 2 / 3, 100000) : khz[2];
	policy->min = policy->cpuinfo.min_freq;
	policy->max = policy->cpuinfo.max_freq;
	policy->cur = khz[0];
	policy->policy = CPUFREQ_POLICY_POWERSAVE;
	return 0;
}

static int set_ceiling(struct cpufreq_policy *policy)
{
	rig_set_khz(policy->related_cpus, policy->max | RIG_CEILING);
	return 0;
}

static ssize_t show_base_frequency(struct cpufreq_policy *policy, char *buffer)
{
	return sysfs_emit(buffer, "%u\n", khz[1]);
}

cpufreq_freq_attr_ro(base_frequency);
static struct freq_attr *hardware_attrs[] = { &base_frequency, NULL };

static struct cpufreq_driver hardware_driver = {
	.name = "kwatt_rig",
	.init = init_hardware_policy,
	.verify = verify,
	.setpolicy = set_ceiling,
	.attr = hardware_attrs,
};

static struct cpufreq_driver cpufreq_driver = {
	.name = "kwatt_rig",
	.init = init_policy,
	.verify = verify,
	.target_index = set_state,
	.fast_switch = switch_fast,
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 15, 0)
	.attr = cpufreq_generic_attr,
#endif
};

static bool registered;

static int plug(bool wanted)
{
	struct cpufreq_driver *chosen = mode == HARDWARE ? &hardware_driver : &cpufreq_driver;
	int err = 0;

	if (wanted && !registered)
		err = cpufreq_register_driver(chosen);
	if (!wanted && registered) {
		cpufreq_unregister_driver(chosen);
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
