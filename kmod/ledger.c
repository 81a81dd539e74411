// SPDX-License-Identifier: GPL-2.0-only
/*
 * The energy that windows have booked, and the coarse view of it.
 *
 * Fine power readings leak what the CPUs compute (compare CVE-2020-8694), so
 * the unprivileged get a snapshot that their own reads cannot make any finer.
 * Energy belongs to the module and not to a model, so it never falls.
 */

#include <linux/time64.h>

#include "cpu.h"
#include "fixed.h"
#include "ledger.h"

static u32 interval_ms = MSEC_PER_SEC;

static u64 energy_uj[KWATT_MAX_CHANNELS];
static DEFINE_PER_CPU(u64, cpu_energy_uj);
static u64 window_uw;

static struct {
	u64 ns;
	u64 out_of_range_ns;
	u64 uj;
	u64 isolated_uj;
} since_load;

static struct {
	u64 ns;
	u64 uj[KWATT_MAX_CHANNELS];
} since_snapshot;

static struct kwatt_coarse snapshot;
static bool have_snapshot;

static u32 coarse_ppm(u64 part, u64 whole)
{
	return roundup(kwatt_ratio_ppm(part, whole), 1000);
}

/* The power of ten that leaves four digits of @max_uw. */
static u64 rounding_step_uw(u64 max_uw)
{
	u64 step_uw = 1;

	while (max_uw >= 10000 * step_uw)
		step_uw *= 10;
	return step_uw;
}

static void snapshot_channel(u32 channel, u64 min_uw, u64 max_uw)
{
	u64 mean_uw = mul_u64_u64_div_u64(since_snapshot.uj[channel], NSEC_PER_SEC,
					  since_snapshot.ns);
	u64 step = rounding_step_uw(max_uw);

	snapshot.power_uw[channel] = clamp(rounddown(mean_uw + step / 2, step), min_uw, max_uw);
	snapshot.energy_uj[channel] = max(snapshot.energy_uj[channel],
					  rounddown(energy_uj[channel], step));
}

static void take_snapshot(const struct kwatt_model *model)
{
	const struct kwatt_tables *m = &model->tables;

	snapshot_channel(0, model->min_uw, model->max_uw);
	for (u32 i = 0; i < kwatt_count(m, KWATT_COMPONENTS); i++)
		snapshot_channel(1 + i, m->components[i].min_uw, m->components[i].max_uw);
	snapshot.out_of_range_ppm = coarse_ppm(since_load.out_of_range_ns, since_load.ns);
	snapshot.isolated_ppm = coarse_ppm(since_load.isolated_uj, since_load.uj);
	memset(&since_snapshot, 0, sizeof(since_snapshot));
	have_snapshot = true;
}

/* Divides a domain's energy above idle among its CPUs. */
static void book_cpus(const struct kwatt_plan *plan, const struct kwatt_group *group, u64 length_ns)
{
	u64 uj = kwatt_to_uj(group->dynamic_uw, length_ns), weight = 0;
	int cpu;

	for_each_cpu(cpu, group->cpus)
		weight += plan->cpus[cpu]->weight_fj >> 16;
	for_each_cpu(cpu, group->cpus) {
		u64 own_uj = mul_u64_u64_div_u64(uj, plan->cpus[cpu]->weight_fj >> 16, weight ?: 1);

		WRITE_ONCE(per_cpu(cpu_energy_uj, cpu), per_cpu(cpu_energy_uj, cpu) + own_uj);
	}
}

void kwatt_ledger_book(const struct kwatt_plan *plan, const struct kwatt_estimate *estimate,
		       u64 length_ns)
{
	const struct kwatt_model *model = plan->model;
	u32 wanted_ms = have_snapshot ? READ_ONCE(interval_ms) : KWATT_MIN_WINDOW_MS / 2;

	for (u32 i = 0; i <= kwatt_count(&model->tables, KWATT_COMPONENTS); i++) {
		u64 uj = kwatt_to_uj(i ? estimate->component_uw[i - 1] : estimate->total_uw, length_ns);

		WRITE_ONCE(energy_uj[i], energy_uj[i] + uj);
		since_snapshot.uj[i] += uj;
	}
	for (u32 i = 0; i < plan->nr_groups; i++)
		book_cpus(plan, &plan->groups[i], length_ns);
	window_uw = estimate->total_uw;
	since_snapshot.ns += length_ns;
	since_load.ns += length_ns;
	since_load.out_of_range_ns += mul_u64_u32_div(length_ns, estimate->out_of_range_ppm,
						      KWATT_PPM);
	since_load.uj += kwatt_to_uj(estimate->total_uw, length_ns);
	since_load.isolated_uj += kwatt_to_uj(estimate->isolated_uw, length_ns);

	if (since_snapshot.ns >= (u64)wanted_ms * NSEC_PER_MSEC)
		take_snapshot(model);
}

/* Time has passed unseen, so the last mean says nothing about the present. */
void kwatt_ledger_skip(void)
{
	memset(&since_snapshot, 0, sizeof(since_snapshot));
	have_snapshot = false;
}

void kwatt_ledger_new_model(void)
{
	memset(&since_load, 0, sizeof(since_load));
	kwatt_ledger_skip();
}

/* NULL until a window has been booked. */
const struct kwatt_coarse *kwatt_ledger_coarse(void)
{
	return have_snapshot ? &snapshot : NULL;
}

u64 kwatt_ledger_energy_uj(u32 channel)
{
	return READ_ONCE(energy_uj[channel]);
}

u64 kwatt_ledger_cpu_energy_uj(int cpu)
{
	return READ_ONCE(per_cpu(cpu_energy_uj, cpu));
}

u64 kwatt_ledger_window_uw(void)
{
	return window_uw;
}

u32 kwatt_ledger_interval_ms(void)
{
	return READ_ONCE(interval_ms);
}

void kwatt_ledger_set_interval_ms(u32 ms)
{
	WRITE_ONCE(interval_ms, ms);
}
