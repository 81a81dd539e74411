// SPDX-License-Identifier: GPL-2.0-only
/*
 * An example of kwatt's API: keeps one cpufreq policy at the highest frequency at
 * which the machine is predicted to stay under a limit.
 *
 * To stay short it holds on to its policy, so remove it before the cpufreq driver.
 */

#include <linux/cpufreq.h>
#include <linux/module.h>
#include <kwatt/api.h>

#define PERIOD_NS (20 * NSEC_PER_MSEC)

static unsigned int limit_mw = 10000;
module_param(limit_mw, uint, 0444);
MODULE_PARM_DESC(limit_mw, "The machine's limit");

static unsigned int cpu;
module_param(cpu, uint, 0444);
MODULE_PARM_DESC(cpu, "A CPU of the policy to slow down");

static struct cpufreq_policy *policy;
static struct freq_qos_request ceiling;

static bool fits(s64 others_uw, u32 khz)
{
	struct kwatt_reading then;

	return !kwatt_predict_power(policy->related_cpus, khz, KWATT_LOAD_PRESENT, &then) &&
	       others_uw + (s64)then.value <= limit_mw * 1000LL;
}

static u64 on_power(struct kwatt_watcher *watcher, enum kwatt_cause cause, s64 power_uw)
{
	u32 khz = policy->cpuinfo.min_freq;
	struct cpufreq_frequency_table *entry;
	struct kwatt_reading own;

	/* With no estimate, the lowest frequency is the safe one. An offline policy may lose its table. */
	down_read(&policy->rwsem);
	if (power_uw >= 0 && !policy_is_inactive(policy) &&
	    !kwatt_predict_power(policy->related_cpus, 0, KWATT_LOAD_PRESENT, &own)) {
		cpufreq_for_each_valid_entry(entry, policy->freq_table) {
			if (entry->frequency > khz && fits(power_uw - own.value, entry->frequency))
				khz = entry->frequency;
		}
	}
	up_read(&policy->rwsem);
	freq_qos_update_request(&ceiling, khz);
	/* Once the limit is lifted, the threshold is enough to bring us back. */
	return khz < policy->cpuinfo.max_freq ? PERIOD_NS : 0;
}

static struct kwatt_watcher watcher = { .notify = on_power };

static int show_readings(char *buffer, const struct kernel_param *param)
{
	struct kwatt_reading uw, uj, cpu_uw, cpu_uj;

	return kwatt_read_power(KWATT_MACHINE, &uw) ?: kwatt_read_energy(KWATT_MACHINE, &uj) ?:
	       kwatt_read_cpu_power(cpu, &cpu_uw) ?: kwatt_read_cpu_energy(cpu, &cpu_uj) ?:
	       sysfs_emit(buffer, "%llu %llu %llu %llu %llu\n", uw.value, uj.value, cpu_uw.value,
			  cpu_uj.value, uw.age_ns);
}

static const struct kernel_param_ops readings_ops = { .get = show_readings };
module_param_cb(readings, &readings_ops, NULL, 0400);
MODULE_PARM_DESC(readings, "The machine's uW and uJ, the CPU's, and the age in ns of the first");

static int __init stepper_init(void)
{
	int err = -ENODEV;

	policy = cpu < nr_cpu_ids ? cpufreq_cpu_get(cpu) : NULL;
	if (!policy)
		return err;
	if (policy->freq_table)
		err = freq_qos_add_request(&policy->constraints, &ceiling, FREQ_QOS_MAX,
					   FREQ_QOS_MAX_DEFAULT_VALUE);
	if (err < 0)
		goto put_policy;
	watcher.threshold_uw = limit_mw * 1000ULL;
	err = kwatt_watch(&watcher);
	if (!err)
		return 0;

	freq_qos_remove_request(&ceiling);
put_policy:
	cpufreq_cpu_put(policy);
	return err;
}

static void __exit stepper_exit(void)
{
	kwatt_unwatch(&watcher);
	freq_qos_remove_request(&ceiling);
	cpufreq_cpu_put(policy);
}

module_init(stepper_init);
module_exit(stepper_exit);

MODULE_DESCRIPTION("An example governor on kwatt's API");
MODULE_LICENSE("GPL");
