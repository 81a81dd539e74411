// SPDX-License-Identifier: GPL-2.0-only
/* The status as netlink attributes. Anyone may see all of it. */

#include <net/netlink.h>

#include "core/cpu.h"
#include "core/hooks.h"
#include "views/report.h"

static int put_channel(struct sk_buff *skb, const struct kwatt_coarse *coarse, u32 channel)
{
	return kwatt_put_u64(skb, KWATT_A_POWER_UW, coarse->power_uw[channel]) ?:
	       kwatt_put_u64(skb, KWATT_A_ENERGY_UJ, coarse->energy_uj[channel]);
}

static int put_reading(struct sk_buff *skb, const struct kwatt_meter *meter)
{
	const struct kwatt_tables *m = &meter->model->tables;

	for (u32 i = 0; i < kwatt_count(m, KWATT_COMPONENTS); i++) {
		struct nlattr *nest = nla_nest_start(skb, KWATT_A_COMPONENT);

		if (!nest || nla_put_string(skb, KWATT_A_NAME, m->components[i].name) ||
		    put_channel(skb, &kwatt_energy.coarse, 1 + i))
			return -EMSGSIZE;
		nla_nest_end(skb, nest);
	}
	return put_channel(skb, &kwatt_energy.coarse, 0) ?:
	       nla_put_u32(skb, KWATT_A_OUT_OF_RANGE_PPM, kwatt_energy.coarse.out_of_range_ppm) ?:
	       nla_put_u32(skb, KWATT_A_ISOLATED_PPM, kwatt_energy.coarse.isolated_ppm);
}

static int put_model(struct sk_buff *skb, const struct kwatt_model *model)
{
	const struct kwatt_tables *m = &model->tables;
	const struct kwatt_image *image = m->image;

	if ((image->flags & KWATT_OTHER_HARDWARE) && nla_put_flag(skb, KWATT_A_OTHER_HARDWARE))
		return -EMSGSIZE;
	if (kwatt_is_calibrated(image) && nla_put_u32(skb, KWATT_A_ERROR_PPM, image->error_ppm))
		return -EMSGSIZE;
	if ((image->flags & KWATT_GUESSED) && nla_put_u32(skb, KWATT_A_BAND_PPM, image->error_ppm))
		return -EMSGSIZE;
	return nla_put_u32(skb, KWATT_A_MODEL_HASH, model->hash) ?:
	       nla_put_string(skb, KWATT_A_MODEL_NAME, image->name) ?:
	       nla_put_string(skb, KWATT_A_MODEL_ORIGIN, image->origin) ?:
	       nla_put_string(skb, KWATT_A_MODEL_HARDWARE, m->provenance->hardware) ?:
	       nla_put_string(skb, KWATT_A_METER_SCOPE, m->provenance->meter_scope);
}

static const char *frequency_source(const struct kwatt_config *config)
{
	int cpu;

	if (config->clock == KWATT_CLOCK_APERF)
		return "measured by APERF/MPERF";
	if (config->clock == KWATT_CLOCK_CYCLES)
		return "measured by cycles";
	for_each_online_cpu(cpu) {
		if (config->cpus[cpu] && READ_ONCE(config->cpus[cpu]->reported_khz))
			return "reported by cpufreq";
	}
	return "none";
}

static int put_sampling(struct sk_buff *skb, const struct kwatt_meter *meter)
{
	return nla_put_u32(skb, KWATT_A_WINDOW_MS, div_u64(meter->config->window_ns, NSEC_PER_MSEC)) ?:
	       nla_put_u32(skb, KWATT_A_ISOLATED_CPUS, meter->isolated_cpus) ?:
	       nla_put_u32(skb, KWATT_A_UNCOVERED_CPUS, meter->uncovered_cpus) ?:
	       nla_put_string(skb, KWATT_A_TICK_HOOK, kwatt_hooks_tick_name()) ?:
	       nla_put_string(skb, KWATT_A_FREQUENCY_SOURCE, frequency_source(meter->config));
}

int kwatt_report_status(struct sk_buff *skb, const struct kwatt_meter *meter)
{
	if (nla_put_u32(skb, KWATT_A_GENERATION, meter->generation) ||
	    (meter->model && put_model(skb, meter->model)) ||
	    (meter->config && put_sampling(skb, meter)))
		return -EMSGSIZE;
	if (meter->no_data)
		return nla_put_string(skb, KWATT_A_NO_DATA, meter->no_data);
	return put_reading(skb, meter);
}

int kwatt_report_cap(struct sk_buff *skb, const struct kwatt_cap_status *cap)
{
	return nla_put_u32(skb, KWATT_A_CAP_STATE, cap->state) ?:
	       kwatt_put_u64(skb, KWATT_A_CAP_UW, cap->settings.uw) ?:
	       nla_put_u32(skb, KWATT_A_GUARD_PPM, cap->guard_ppm) ?:
	       nla_put_u32(skb, KWATT_A_CAP_WINDOW_MS, cap->settings.window_ms) ?:
	       nla_put_u32(skb, KWATT_A_LATELY_OUT_OF_RANGE_PPM, READ_ONCE(kwatt_energy.lately_out_of_range_ppm)) ?:
	       nla_put_u32(skb, KWATT_A_LIMIT_KHZ, cap->limit_khz) ?:
	       nla_put_u32(skb, KWATT_A_IDLE_PPM, roundup(cap->idle_ppm, 10000)) ?:
	       kwatt_put_u64(skb, KWATT_A_THROTTLED_MS, cap->throttled_ns / NSEC_PER_MSEC) ?:
	       kwatt_put_u64(skb, KWATT_A_OVER_MS, cap->over_ns / NSEC_PER_MSEC);
}
