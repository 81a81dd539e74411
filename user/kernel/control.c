// SPDX-License-Identifier: GPL-2.0-or-later
/* The module's commands, but for the stream. */

#include <math.h>

#include "kernel/control.h"

bool control_load(struct link *link, GBytes *image, GError **error)
{
	size_t bytes;
	const char *data = g_bytes_get_data(image, &bytes);

	for (size_t offset = 0; offset < bytes; offset += KWATT_CHUNK_BYTES) {
		struct nl_msg *request = link_request(link, KWATT_CMD_LOAD);

		nla_put_u32(request, KWATT_A_IMAGE_BYTES, bytes);
		nla_put_u32(request, KWATT_A_OFFSET, offset);
		nla_put(request, KWATT_A_CHUNK, MIN(bytes - offset, KWATT_CHUNK_BYTES), data + offset);
		if (bytes - offset <= KWATT_CHUNK_BYTES)
			nla_put_flag(request, KWATT_A_COMMIT);
		if (!link_call(link, request, error))
			return false;
	}
	return true;
}

bool control_unload(struct link *link, GError **error)
{
	return link_call(link, link_request(link, KWATT_CMD_UNLOAD), error);
}

/* Holds @cpu's policy at @khz until that is 0, or the link closes. */
bool control_pin(struct link *link, guint cpu, guint khz, GError **error)
{
	struct nl_msg *request = link_request(link, KWATT_CMD_PIN);

	nla_put_u32(request, KWATT_A_CPU, cpu);
	nla_put_u32(request, KWATT_A_KHZ, khz);
	return link_call(link, request, error);
}

static void read_channel_attribute(struct nlattr *attr, struct channel_status *channel)
{
	if (nla_type(attr) == KWATT_A_NAME)
		nla_strlcpy(channel->name, attr, sizeof(channel->name));
	else if (nla_type(attr) == KWATT_A_POWER_UW)
		channel->watts = nla_get_u64(attr) / 1e6;
	else if (nla_type(attr) == KWATT_A_ENERGY_UJ)
		channel->joules = nla_get_u64(attr) / 1e6;
}

static void read_cap_attribute(struct nlattr *attr, struct cap_status *cap)
{
	switch (nla_type(attr)) {
	case KWATT_A_CAP_STATE:
		cap->state = MIN(nla_get_u32(attr), KWATT_CAP_BLIND);
		break;
	case KWATT_A_CAP_UW:
		cap->watts = nla_get_u64(attr) / 1e6;
		break;
	case KWATT_A_GUARD_PPM:
		cap->guard_pct = nla_get_u32(attr) / 1e4;
		break;
	case KWATT_A_CAP_WINDOW_MS:
		cap->window_s = nla_get_u32(attr) / 1e3;
		break;
	case KWATT_A_LIMIT_KHZ:
		cap->limit_mhz = nla_get_u32(attr) / 1e3;
		break;
	case KWATT_A_IDLE_PPM:
		cap->idle_pct = nla_get_u32(attr) / 1e4;
		break;
	case KWATT_A_THROTTLED_MS:
		cap->throttled_s = nla_get_u64(attr) / 1e3;
		break;
	case KWATT_A_LATELY_OUT_OF_RANGE_PPM:
		cap->out_of_range_pct = nla_get_u32(attr) / 1e4;
		break;
	case KWATT_A_OVER_MS:
		cap->over_s = nla_get_u64(attr) / 1e3;
	}
}

static void read_component(struct nlattr *nest, struct status *status)
{
	struct nlattr *attr;
	int left;

	if (status->nr_components == KWATT_MAX_COMPONENTS)
		return;
	nla_for_each_nested(attr, nest, left)
		read_channel_attribute(attr, &status->components[status->nr_components]);
	status->nr_components++;
}

static void read_status(struct genlmsghdr *message, void *data)
{
	struct status *s = data;
	struct nlattr *attr;
	int left;

	nla_for_each_attr(attr, genlmsg_attrdata(message, 0), genlmsg_attrlen(message, 0), left) {
		switch (nla_type(attr)) {
		case KWATT_A_NO_DATA:
			nla_strlcpy(s->no_data, attr, sizeof(s->no_data));
			break;
		case KWATT_A_MODEL_NAME:
			nla_strlcpy(s->name, attr, sizeof(s->name));
			break;
		case KWATT_A_MODEL_ORIGIN:
			nla_strlcpy(s->origin, attr, sizeof(s->origin));
			break;
		case KWATT_A_MODEL_HARDWARE:
			nla_strlcpy(s->hardware, attr, sizeof(s->hardware));
			break;
		case KWATT_A_METER_SCOPE:
			nla_strlcpy(s->meter_scope, attr, sizeof(s->meter_scope));
			break;
		case KWATT_A_OTHER_HARDWARE:
			s->other_hardware = true;
			break;
		case KWATT_A_TICK_HOOK:
			nla_strlcpy(s->tick_hook, attr, sizeof(s->tick_hook));
			break;
		case KWATT_A_FREQUENCY_SOURCE:
			nla_strlcpy(s->frequency_source, attr, sizeof(s->frequency_source));
			break;
		case KWATT_A_ERROR_PPM:
			s->error_pct = nla_get_u32(attr) / 1e4;
			break;
		case KWATT_A_BAND_PPM:
			s->band_pct = nla_get_u32(attr) / 1e4;
			break;
		case KWATT_A_MODEL_HASH:
			s->model_hash = nla_get_u32(attr);
			break;
		case KWATT_A_OUT_OF_RANGE_PPM:
			s->out_of_range_pct = nla_get_u32(attr) / 1e4;
			break;
		case KWATT_A_ISOLATED_PPM:
			s->isolated_pct = nla_get_u32(attr) / 1e4;
			break;
		case KWATT_A_ISOLATED_CPUS:
			s->isolated_cpus = nla_get_u32(attr);
			break;
		case KWATT_A_UNCOVERED_CPUS:
			s->uncovered_cpus = nla_get_u32(attr);
			break;
		case KWATT_A_WINDOW_MS:
			s->window_ms = nla_get_u32(attr);
			break;
		case KWATT_A_COMPONENT:
			read_component(attr, s);
			break;
		default:
			read_channel_attribute(attr, &s->total);
			read_cap_attribute(attr, &s->cap);
		}
	}
}

/* Asking also ends a window that is overdue. */
bool control_status(struct link *link, struct status *status, GError **error)
{
	*status = (struct status){
		.error_pct = NAN,
		.band_pct = NAN,
		.out_of_range_pct = NAN,
		.isolated_pct = NAN,
		.total = { .watts = NAN, .joules = NAN },
	};
	return link_ask(link, link_request(link, KWATT_CMD_STATUS), read_status, status, error);
}

bool control_cap(struct link *link, const struct cap_request *cap, GError **error)
{
	struct nl_msg *request = link_request(link, KWATT_CMD_CAP);

	nla_put_u64(request, KWATT_A_CAP_UW, ceil(cap->watts * 1e6 - 1e-3));
	nla_put_u32(request, KWATT_A_CAP_WINDOW_MS, lrint(cap->window_s * 1e3));
	if (!isnan(cap->guard_pct))
		nla_put_u32(request, KWATT_A_GUARD_PPM, lrint(cap->guard_pct * 1e4));
	if (cap->force)
		nla_put_flag(request, KWATT_A_FORCE);
	return link_call(link, request, error);
}

/* From now on, each link_receive() waits for a change of the cap, and puts it into @status. */
bool control_follow_cap(struct link *link, struct status *status, GError **error)
{
	struct nl_msg *request = link_request(link, KWATT_CMD_SUBSCRIBE);

	nla_put_flag(request, KWATT_A_CAP_EVENTS);
	link->receive = read_status;
	link->data = status;
	return link_call(link, request, error);
}

struct download {
	GByteArray *image;
	guint32 bytes;
	guint32 generation;
};

static void read_chunk(struct genlmsghdr *message, void *data)
{
	struct nlattr *attrs[KWATT_A_MAX + 1];
	struct download *download = data;

	nla_parse(attrs, KWATT_A_MAX, genlmsg_attrdata(message, 0), genlmsg_attrlen(message, 0), nullptr);
	if (download->image->len && download->generation != nla_get_u32(attrs[KWATT_A_GENERATION]))
		g_byte_array_set_size(download->image, 0);	/* it was replaced: start again */
	else
		g_byte_array_append(download->image, nla_data(attrs[KWATT_A_CHUNK]),
				    nla_len(attrs[KWATT_A_CHUNK]));
	download->bytes = nla_get_u32(attrs[KWATT_A_IMAGE_BYTES]);
	download->generation = nla_get_u32(attrs[KWATT_A_GENERATION]);
}

/* The running image, with @tables pointing into it. With none, the error is ENODATA. */
GBytes *control_read_back(struct link *link, struct kwatt_tables *tables, GError **error)
{
	g_autoptr(GByteArray) image = g_byte_array_new();
	struct download download = { .image = image };

	do {
		struct nl_msg *request = link_request(link, KWATT_CMD_READ);

		nla_put_u32(request, KWATT_A_OFFSET, image->len);
		if (!link_ask(link, request, read_chunk, &download, error))
			return nullptr;
	} while (image->len < download.bytes);

	const char *reason = kwatt_open_image(tables, image->data, image->len);
	if (!reason)
		return g_byte_array_free_to_bytes(g_steal_pointer(&image));
	fail(error, "the module and this tool do not match: %s", reason);
	return nullptr;
}
