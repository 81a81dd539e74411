// SPDX-License-Identifier: GPL-2.0-only
/*
 * Frequency limits, as QoS requests. They stand beside the user's and the thermal
 * ones, under any governor, and leave nothing to restore.
 *
 * A request lives inside its policy, but a reference to the policy would hang
 * the removal of its driver. So requests are dropped when a policy says that it
 * is going. It can no longer be looked up by then, and a look-up and its request
 * are under the same lock as the dropping, so none is added afterwards.
 */

#include <linux/cpufreq.h>
#include <linux/slab.h>

#include "cap/qos.h"

static DEFINE_MUTEX(lock);
static LIST_HEAD(limits);

static int drop(struct freq_qos_request *request)
{
	return freq_qos_request_active(request) ? freq_qos_remove_request(request) : 0;
}

struct kwatt_qos *kwatt_qos_create(enum freq_qos_req_type type)
{
	struct kwatt_qos *limit = kvzalloc(struct_size(limit, requests, nr_cpu_ids), GFP_KERNEL);

	if (!limit)
		return NULL;
	limit->type = type;
	mutex_lock(&lock);
	list_add(&limit->link, &limits);
	mutex_unlock(&lock);
	return limit;
}

static int request_khz(struct kwatt_qos *limit, struct cpufreq_policy *policy, u32 khz)
{
	struct freq_qos_request *request = &limit->requests[cpumask_first(policy->related_cpus)];

	if (!khz)
		return drop(request);
	if (freq_qos_request_active(request))
		return freq_qos_update_request(request, khz);
	return freq_qos_add_request(&policy->constraints, request, limit->type, khz);
}

/* cpufreq leaves this to a work item, which real-time tasks can hold up. So we do the item's job in its place. */
static void put_into_effect(struct cpufreq_policy *policy)
{
#ifdef CONFIG_CPU_FREQ
	cancel_work(&policy->update);
	down_write(&policy->rwsem);
	refresh_frequency_limits(policy);
	up_write(&policy->rwsem);
#endif
}

/* Limits @cpu's policy, or frees it if @khz is 0. The error is -ENODEV if it has none. */
int kwatt_qos_set(struct kwatt_qos *limit, int cpu, u32 khz)
{
	struct cpufreq_policy *policy;
	int changed;

	mutex_lock(&lock);
	policy = cpufreq_cpu_get(cpu);
	changed = policy ? request_khz(limit, policy, khz) : -ENODEV;
	mutex_unlock(&lock);
	if (changed > 0)
		put_into_effect(policy);
	if (policy)
		cpufreq_cpu_put(policy);
	return min(changed, 0);
}

void kwatt_qos_free(struct kwatt_qos *limit)
{
	int cpu;

	if (!limit)
		return;
	mutex_lock(&lock);
	for_each_possible_cpu(cpu)
		drop(&limit->requests[cpu]);
	list_del(&limit->link);
	mutex_unlock(&lock);
	kvfree(limit);
}

static int on_policy(struct notifier_block *block, unsigned long event, void *data)
{
	struct cpufreq_policy *policy = data;
	struct kwatt_qos *limit;

	if (event != CPUFREQ_REMOVE_POLICY)
		return NOTIFY_DONE;
	mutex_lock(&lock);
	list_for_each_entry(limit, &limits, link)
		request_khz(limit, policy, 0);
	mutex_unlock(&lock);
	return NOTIFY_OK;
}

static struct notifier_block policy_notifier = { .notifier_call = on_policy };

/* Registering fails only with cpufreq.off=1, when there are no policies. */
void kwatt_qos_init(void)
{
	cpufreq_register_notifier(&policy_notifier, CPUFREQ_POLICY_NOTIFIER);
}

void kwatt_qos_exit(void)
{
	cpufreq_unregister_notifier(&policy_notifier, CPUFREQ_POLICY_NOTIFIER);
}
