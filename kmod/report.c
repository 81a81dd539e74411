// SPDX-License-Identifier: GPL-2.0-only
/* The status as netlink attributes. Anyone may see all of it. */

#include <net/netlink.h>

#include "report.h"

static int put_channel(struct sk_buff *skb, const struct kwatt_coarse *coarse, u32 channel)
{
	return kwatt_put_u64(skb, KWATT_A_POWER_UW, coarse->power_uw[channel]) ?:
	       kwatt_put_u64(skb, KWATT_A_ENERGY_UJ, coarse->energy_uj[channel]);
}

static int put_reading(struct sk_buff *skb, const struct kwatt_status *status)
{
	const struct kwatt_tables *m = &status->model->tables;

	for (u32 i = 0; i < kwatt_count(m, KWATT_COMPONENTS); i++) {
		struct nlattr *nest = nla_nest_start(skb, KWATT_A_COMPONENT);

		if (!nest || nla_put_string(skb, KWATT_A_NAME, m->components[i].name) ||
		    put_channel(skb, &status->coarse, 1 + i))
			return -EMSGSIZE;
		nla_nest_end(skb, nest);
	}
	return put_channel(skb, &status->coarse, 0) ?:
	       nla_put_u32(skb, KWATT_A_OUT_OF_RANGE_PPM, status->coarse.out_of_range_ppm) ?:
	       nla_put_u32(skb, KWATT_A_ISOLATED_PPM, status->coarse.isolated_ppm);
}

static int put_model(struct sk_buff *skb, const struct kwatt_tables *m)
{
	const struct kwatt_image *image = m->image;

	if ((image->flags & KWATT_OTHER_HARDWARE) && nla_put_flag(skb, KWATT_A_OTHER_HARDWARE))
		return -EMSGSIZE;
	if (kwatt_is_calibrated(image) && nla_put_u32(skb, KWATT_A_ERROR_PPM, image->error_ppm))
		return -EMSGSIZE;
	return nla_put_string(skb, KWATT_A_MODEL_NAME, image->name) ?:
	       nla_put_string(skb, KWATT_A_MODEL_ORIGIN, image->origin) ?:
	       nla_put_string(skb, KWATT_A_MODEL_HARDWARE, m->provenance->hardware) ?:
	       nla_put_string(skb, KWATT_A_METER_SCOPE, m->provenance->meter_scope);
}

static int put_sampling(struct sk_buff *skb, const struct kwatt_status *status)
{
	return nla_put_u32(skb, KWATT_A_WINDOW_MS, status->window_ms) ?:
	       nla_put_u32(skb, KWATT_A_ISOLATED_CPUS, status->isolated_cpus) ?:
	       nla_put_u32(skb, KWATT_A_UNCOVERED_CPUS, status->uncovered_cpus) ?:
	       nla_put_string(skb, KWATT_A_TICK_HOOK, status->tick_hook) ?:
	       nla_put_string(skb, KWATT_A_FREQUENCY_SOURCE, status->frequency_source);
}

int kwatt_report_status(struct sk_buff *skb, const struct kwatt_status *status)
{
	if (nla_put_u32(skb, KWATT_A_GENERATION, status->generation) ||
	    (status->model && put_model(skb, &status->model->tables)) ||
	    (status->window_ms && put_sampling(skb, status)))
		return -EMSGSIZE;
	if (status->no_data.text[0])
		return nla_put_string(skb, KWATT_A_NO_DATA, status->no_data.text);
	return put_reading(skb, status);
}

int kwatt_report_cap(struct sk_buff *skb, const struct kwatt_cap_status *cap)
{
	return nla_put_u32(skb, KWATT_A_CAP_STATE, cap->state) ?:
	       kwatt_put_u64(skb, KWATT_A_CAP_UW, cap->settings.uw) ?:
	       nla_put_u32(skb, KWATT_A_GUARD_PPM, cap->guard_ppm) ?:
	       nla_put_u32(skb, KWATT_A_CAP_WINDOW_MS, cap->settings.window_ms) ?:
	       nla_put_u32(skb, KWATT_A_LIMIT_KHZ, cap->limit_khz) ?:
	       nla_put_u32(skb, KWATT_A_IDLE_PPM, roundup(cap->idle_ppm, 10000)) ?:
	       kwatt_put_u64(skb, KWATT_A_THROTTLED_MS, cap->throttled_ns / NSEC_PER_MSEC) ?:
	       kwatt_put_u64(skb, KWATT_A_OVER_MS, cap->over_ns / NSEC_PER_MSEC);
}
