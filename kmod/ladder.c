// SPDX-License-Identifier: GPL-2.0-only
/*
 * The machine's frequency ceilings as one ladder. On each rung every policy is
 * equally far up its own range, and power is convex in frequency, so that is about
 * the most work for the watts. An idle policy draws next to nothing on any rung,
 * which leaves its share of the budget to the busy ones.
 */

#include <linux/cpufreq.h>
#include <linux/slab.h>

#include "idle.h"
#include "ladder.h"

/* The lowest frequency from @khz up. A driver with no table takes any. */
static u32 round_up_khz(struct cpufreq_policy *policy, u32 khz)
{
	struct cpufreq_frequency_table *entry;
	u32 best = policy->cpuinfo.max_freq;

	if (!policy->freq_table)
		return khz;
	cpufreq_for_each_valid_entry(entry, policy->freq_table) {
		if (entry->frequency >= khz)
			best = min(best, entry->frequency);
	}
	return best;
}

static void list_frequencies(struct kwatt_kind *kind, struct cpufreq_policy *policy)
{
	kind->min_khz = policy->cpuinfo.min_freq;
	kind->max_khz = max(policy->cpuinfo.max_freq, kind->min_khz);
	kind->nr_khz = 0;
	for (u32 i = 0; i < KWATT_MAX_RUNGS; i++) {
		u32 khz = kind->min_khz + (kind->max_khz - kind->min_khz) * i / (KWATT_MAX_RUNGS - 1);

		khz = round_up_khz(policy, khz);
		if (!kind->nr_khz || khz > kind->khz[kind->nr_khz - 1])
			kind->khz[kind->nr_khz++] = khz;
	}
}

/* Past the last kind that there is room for, the rest share its ceilings. */
static struct kwatt_kind *kind_of(struct kwatt_ladder *ladder, struct cpufreq_policy *policy)
{
	struct kwatt_kind *kind;

	for (kind = ladder->kinds; kind < ladder->kinds + ladder->nr_kinds; kind++) {
		if (kind->min_khz == policy->cpuinfo.min_freq && kind->max_khz == policy->cpuinfo.max_freq)
			return kind;
	}
	if (ladder->nr_kinds == KWATT_MAX_KINDS)
		return kind - 1;
	ladder->nr_kinds++;
	cpumask_clear(&kind->cpus);
	list_frequencies(kind, policy);
	ladder->nr_rungs = max(ladder->nr_rungs, kind->nr_khz);
	return kind;
}

static void add_policy(struct kwatt_ladder *ladder, struct cpufreq_policy *policy)
{
	struct kwatt_kind *kind = NULL;
	int cpu;

	down_read(&policy->rwsem);
	for_each_cpu(cpu, policy->cpus)
		kind = kind ?: kwatt_may_throttle(cpu) ? kind_of(ladder, policy) : NULL;
	if (kind) {
		cpumask_or(&kind->cpus, &kind->cpus, policy->cpus);
		cpumask_andnot(&ladder->free_cpus, &ladder->free_cpus, policy->cpus);
	}
	up_read(&policy->rwsem);
}

/* Finds the policies anew. The limits stay as they are. */
void kwatt_ladder_survey(struct kwatt_ladder *ladder)
{
	int cpu;

	ladder->nr_rungs = 1;
	ladder->nr_kinds = 0;
	cpumask_copy(&ladder->free_cpus, cpu_possible_mask);
	for_each_online_cpu(cpu) {
		struct cpufreq_policy *policy = NULL;

		if (cpumask_test_cpu(cpu, &ladder->free_cpus))
			policy = cpufreq_cpu_get(cpu);
		if (policy) {
			add_policy(ladder, policy);
			cpufreq_cpu_put(policy);
		}
	}
}

struct kwatt_ladder *kwatt_ladder_create(void)
{
	struct kwatt_ladder *ladder = kvzalloc(sizeof(*ladder), GFP_KERNEL);

	if (!ladder)
		return NULL;
	ladder->limit = kwatt_limit_create(FREQ_QOS_MAX);
	if (!ladder->limit) {
		kvfree(ladder);
		return NULL;
	}
	kwatt_ladder_survey(ladder);
	return ladder;
}

void kwatt_ladder_free(struct kwatt_ladder *ladder)
{
	kwatt_limit_free(ladder->limit);
	kvfree(ladder);
}

static u32 khz_on(const struct kwatt_ladder *ladder, const struct kwatt_kind *kind, u32 rung)
{
	return kind->khz[rung * (kind->nr_khz - 1) / max(ladder->nr_rungs - 1, 1U)];
}

/* The highest ceiling on @rung, or 0 for none. */
u32 kwatt_ladder_khz(const struct kwatt_ladder *ladder, u32 rung)
{
	u32 khz = 0;

	for (u32 i = 0; rung + 1 < ladder->nr_rungs && i < ladder->nr_kinds; i++)
		khz = max(khz, khz_on(ladder, &ladder->kinds[i], rung));
	return khz;
}

/* A policy that has gone meanwhile needs no limit, and its going brings a new survey. */
void kwatt_ladder_apply(struct kwatt_ladder *ladder, u32 rung)
{
	int cpu;

	/* Such a CPU may have shared a limited policy with one that has since gone offline. */
	for_each_cpu_and(cpu, &ladder->free_cpus, cpu_online_mask) {
		if (!kwatt_may_throttle(cpu))
			kwatt_limit_set(ladder->limit, cpu, 0);
	}
	for (u32 i = 0; i < ladder->nr_kinds; i++) {
		u32 khz = rung + 1 < ladder->nr_rungs ? khz_on(ladder, &ladder->kinds[i], rung) : 0;

		for_each_cpu(cpu, &ladder->kinds[i].cpus)
			kwatt_limit_set(ladder->limit, cpu, khz);
	}
}

/* The machine's power with every policy at its ceiling, or an error. */
s64 kwatt_ladder_predict_uw(const struct kwatt_ladder *ladder, u32 rung, enum kwatt_load load)
{
	struct kwatt_reading reading;
	int err = kwatt_predict_power(&ladder->free_cpus, 0, load, &reading);
	s64 uw = reading.value;

	for (u32 i = 0; !err && i < ladder->nr_kinds; i++) {
		const struct kwatt_kind *kind = &ladder->kinds[i];

		err = kwatt_predict_power(&kind->cpus, khz_on(ladder, kind, rung), load, &reading);
		uw += reading.value;
	}
	return err ?: uw;
}
