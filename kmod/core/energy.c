// SPDX-License-Identifier: GPL-2.0-only
/*
 * The energy that windows have booked, and the coarse view of it.
 *
 * Fine power readings leak what the CPUs compute (compare CVE-2020-8694), so
 * the unprivileged get a snapshot that their own reads cannot make any finer.
 * Energy belongs to the module and not to a model, so it never falls.
 */

#include "core/cpu.h"
#include "core/energy.h"

struct kwatt_energy kwatt_energy = { .interval_ms = MSEC_PER_SEC };
DEFINE_PER_CPU(u64, kwatt_cpu_uj);

static struct {
	u64 ns;
	u64 out_of_range_ns;
	u64 uj;
	u64 isolated_uj;
} since_load;

static struct {
	u64 ns;
	u64 out_of_range_ns;
	u64 uj[KWATT_MAX_CHANNELS];
} since_snapshot;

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
	/* A reading far under the bound keeps three digits. */
	u64 step = rounding_step_uw(min(max_uw, 10 * mean_uw));

	kwatt_energy.coarse.power_uw[channel] = clamp(rounddown(mean_uw + step / 2, step), min_uw, max_uw);
	kwatt_energy.coarse.energy_uj[channel] = max(kwatt_energy.coarse.energy_uj[channel],
					  rounddown(kwatt_energy.uj[channel], step));
}

static void take_snapshot(const struct kwatt_model *model)
{
	const struct kwatt_tables *m = &model->tables;

	snapshot_channel(0, model->min_uw, model->max_uw);
	for (u32 i = 0; i < kwatt_count(m, KWATT_COMPONENTS); i++)
		snapshot_channel(1 + i, m->components[i].min_uw, m->components[i].max_uw);
	kwatt_energy.coarse.out_of_range_ppm = coarse_ppm(since_load.out_of_range_ns, since_load.ns);
	WRITE_ONCE(kwatt_energy.lately_out_of_range_ppm, coarse_ppm(since_snapshot.out_of_range_ns, since_snapshot.ns));
	kwatt_energy.coarse.isolated_ppm = coarse_ppm(since_load.isolated_uj, since_load.uj);
	memset(&since_snapshot, 0, sizeof(since_snapshot));
	kwatt_energy.has_coarse = true;
}

/* Divides each domain's energy above idle among its CPUs, by their weights. */
void kwatt_energy_divide(const struct kwatt_config *config, const struct kwatt_estimate *estimate, u64 length_ns)
{
	kwatt_for_each_domain(domain, config) {
		u64 uj = kwatt_to_uj(kwatt_dynamic_uw(&config->model->tables, estimate, domain->index), length_ns);
		u64 all = 0;

		kwatt_for_each_member(c, domain)
			all += c->window.weight;
		kwatt_for_each_member(c, domain)
			c->window.uj = kwatt_part_of(uj, c->window.weight, all);
	}
}

void kwatt_energy_book(const struct kwatt_config *config, const struct kwatt_estimate *estimate,
		       u64 length_ns)
{
	const struct kwatt_model *model = config->model;
	u32 wanted_ms = kwatt_energy.has_coarse ? READ_ONCE(kwatt_energy.interval_ms) : KWATT_MIN_WINDOW_MS / 2;

	for (u32 i = 0; i <= kwatt_count(&model->tables, KWATT_COMPONENTS); i++) {
		u64 uj = kwatt_to_uj(i ? estimate->parts[i - 1].uw : estimate->total_uw, length_ns);

		WRITE_ONCE(kwatt_energy.uj[i], kwatt_energy.uj[i] + uj);
		since_snapshot.uj[i] += uj;
		if (i)
			since_load.isolated_uj += kwatt_to_uj(estimate->parts[i - 1].isolated_uw, length_ns);
	}
	kwatt_energy_divide(config, estimate, length_ns);
	kwatt_for_each_domain(domain, config) {
		kwatt_for_each_member(c, domain)
			WRITE_ONCE(per_cpu(kwatt_cpu_uj, c->cpu), per_cpu(kwatt_cpu_uj, c->cpu) + c->window.uj);
	}
	kwatt_energy.window_uw = estimate->total_uw;
	since_snapshot.ns += length_ns;
	since_snapshot.out_of_range_ns += kwatt_ppm_of(length_ns, estimate->out_of_range_ppm);
	since_load.ns += length_ns;
	since_load.out_of_range_ns += kwatt_ppm_of(length_ns, estimate->out_of_range_ppm);
	since_load.uj += kwatt_to_uj(estimate->total_uw, length_ns);

	if (since_snapshot.ns >= (u64)wanted_ms * NSEC_PER_MSEC)
		take_snapshot(model);
}

/* Time has passed unseen, so the last mean says nothing about the present. */
void kwatt_energy_skip(void)
{
	memset(&since_snapshot, 0, sizeof(since_snapshot));
	kwatt_energy.has_coarse = false;
	WRITE_ONCE(kwatt_energy.lately_out_of_range_ppm, 0);
}

void kwatt_energy_new_model(void)
{
	memset(&since_load, 0, sizeof(since_load));
	kwatt_energy_skip();
}
