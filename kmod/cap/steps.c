// SPDX-License-Identifier: GPL-2.0-only
/*
 * The machine's frequency ceilings as one series of steps. At each step every policy is
 * equally far up its own range, and power is convex in frequency, so that is about
 * the most work for the watts. An idle policy draws next to nothing at any step,
 * which leaves its share of the budget to the busy ones.
 */

#include <linux/cpufreq.h>
#include <linux/slab.h>

#include "cap/idle.h"
#include "cap/steps.h"

/* The lowest frequency from @khz up, or else the table's last. A driver with no table takes any. */
static u32 round_up_khz(struct cpufreq_policy *policy, u32 khz)
{
	struct cpufreq_frequency_table *entry;
	u32 best = U32_MAX, last = 0;

	if (!policy->freq_table)
		return khz;
	cpufreq_for_each_valid_entry(entry, policy->freq_table) {
		last = max(last, entry->frequency);
		if (entry->frequency >= khz)
			best = min(best, entry->frequency);
	}
	return min(best, last);
}

static void list_frequencies(struct kwatt_policy_type *type, struct cpufreq_policy *policy)
{
	type->min_khz = policy->cpuinfo.min_freq;
	type->max_khz = max(policy->cpuinfo.max_freq, type->min_khz);
	type->has_table = policy->freq_table;
	type->nr_khz = 0;
	for (u32 i = 0; i < KWATT_MAX_STEPS; i++) {
		u32 khz = type->min_khz + (type->max_khz - type->min_khz) * i / (KWATT_MAX_STEPS - 1);

		khz = round_up_khz(policy, khz);
		if (!type->nr_khz || khz > type->khz[type->nr_khz - 1])
			type->khz[type->nr_khz++] = khz;
	}
}

/* Past the last type that there is room for, the rest share its ceilings. */
static struct kwatt_policy_type *type_of(struct kwatt_steps *steps, struct cpufreq_policy *policy)
{
	struct kwatt_policy_type *type;

	for (type = steps->types; type < steps->types + steps->nr_types; type++) {
		if (type->min_khz == policy->cpuinfo.min_freq && type->max_khz == policy->cpuinfo.max_freq)
			return type;
	}
	if (steps->nr_types == KWATT_MAX_POLICY_TYPES)
		return type - 1;
	steps->nr_types++;
	if (type->max_khz != policy->cpuinfo.max_freq)
		type->reached_khz = 0;
	cpumask_clear(&type->cpus);
	cpumask_clear(&type->leaders);
	list_frequencies(type, policy);
	steps->nr_steps = max(steps->nr_steps, type->nr_khz);
	return type;
}

static void add_policy(struct kwatt_steps *steps, struct cpufreq_policy *policy)
{
	struct kwatt_policy_type *type = NULL;
	int cpu;

	down_read(&policy->rwsem);
	for_each_cpu(cpu, policy->cpus)
		type = type ?: kwatt_may_throttle(cpu) ? type_of(steps, policy) : NULL;
	if (type) {
		steps->nr_policies++;
		cpumask_set_cpu(policy->cpu, &type->leaders);
		cpumask_or(&type->cpus, &type->cpus, policy->cpus);
		cpumask_andnot(&steps->free_cpus, &steps->free_cpus, policy->cpus);
	}
	up_read(&policy->rwsem);
}

/* Finds the policies anew. The limits stay as they are. */
void kwatt_steps_survey(struct kwatt_steps *steps)
{
	int cpu;

	steps->nr_steps = 1;
	steps->nr_types = 0;
	steps->nr_policies = 0;
	cpumask_copy(&steps->free_cpus, cpu_possible_mask);
	for_each_online_cpu(cpu) {
		struct cpufreq_policy *policy = NULL;

		if (cpumask_test_cpu(cpu, &steps->free_cpus))
			policy = cpufreq_cpu_get(cpu);
		if (policy) {
			add_policy(steps, policy);
			cpufreq_cpu_put(policy);
		}
	}
}

struct kwatt_steps *kwatt_steps_create(void)
{
	struct kwatt_steps *steps = kvzalloc(sizeof(*steps), GFP_KERNEL);

	if (!steps)
		return NULL;
	steps->limit = kwatt_qos_create(FREQ_QOS_MAX);
	if (!steps->limit) {
		kvfree(steps);
		return NULL;
	}
	kwatt_steps_survey(steps);
	return steps;
}

void kwatt_steps_free(struct kwatt_steps *steps)
{
	kwatt_qos_free(steps->limit);
	kvfree(steps);
}

static u32 khz_on(const struct kwatt_steps *steps, const struct kwatt_policy_type *type, u32 step)
{
	return type->khz[step * (type->nr_khz - 1) / max(steps->nr_steps - 1, 1U)];
}

/* The highest ceiling on @step, or 0 for none. */
u32 kwatt_steps_khz(const struct kwatt_steps *steps, u32 step)
{
	u32 khz = 0;

	for (u32 i = 0; step + 1 < steps->nr_steps && i < steps->nr_types; i++)
		khz = max(khz, khz_on(steps, &steps->types[i], step));
	return khz;
}

/* A policy that has gone meanwhile needs no limit, and its going brings a new survey. */
void kwatt_steps_apply(struct kwatt_steps *steps, u32 step)
{
	int cpu;

	/* Such a CPU may have shared a limited policy with one that has since gone offline. */
	for_each_cpu_and(cpu, &steps->free_cpus, cpu_online_mask) {
		if (!kwatt_may_throttle(cpu))
			kwatt_qos_set(steps->limit, cpu, 0);
	}
	for (u32 i = 0; i < steps->nr_types; i++) {
		u32 khz = step + 1 < steps->nr_steps ? khz_on(steps, &steps->types[i], step) : 0;

		for_each_cpu(cpu, &steps->types[i].leaders)
			kwatt_qos_set(steps->limit, cpu, khz);
	}
}

/* For while there is no limit. */
void kwatt_steps_note_reached(struct kwatt_steps *steps)
{
	for (u32 i = 0; i < steps->nr_types; i++) {
		struct kwatt_reading khz;

		if (!kwatt_read_khz(&steps->types[i].cpus, &khz) && khz.value)
			steps->types[i].reached_khz = khz.value;
	}
}

/*
 * What a driver calls its top frequency is seldom what busy CPUs run at. The last entry of a table
 * may boost past its number, and with no table the top is one that only a lone core reaches.
 */
static u32 expected_khz(const struct kwatt_steps *steps, const struct kwatt_policy_type *type, u32 step,
			enum kwatt_load load)
{
	u32 khz = khz_on(steps, type, step);

	if (!type->has_table && type->reached_khz && load == KWATT_LOAD_PRESENT)
		khz = min(khz, type->reached_khz);
	return khz == type->khz[type->nr_khz - 1] ? max(khz, type->reached_khz) : khz;
}

/* The machine's power with every policy at its ceiling, or an error. */
s64 kwatt_steps_predict_uw(const struct kwatt_steps *steps, u32 step, enum kwatt_load load)
{
	struct kwatt_reading reading;
	int err = kwatt_predict_power(&steps->free_cpus, 0, load, &reading);
	s64 uw = reading.value;

	for (u32 i = 0; !err && i < steps->nr_types; i++) {
		const struct kwatt_policy_type *type = &steps->types[i];

		err = kwatt_predict_power(&type->cpus, expected_khz(steps, type, step, load), load, &reading);
		uw += reading.value;
	}
	return err ?: uw;
}
