// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Receiving windows. The module wakes no idle CPU to end one, so when a window
 * is late we ask for the status, which ends it.
 */

#include <math.h>
#include <poll.h>

#include "kernel/stream.h"

#define LATE_US 5000

static void read_row(struct nlattr *nest, struct window_row *row)
{
	struct nlattr *attrs[KWATT_A_MAX + 1], *counts, *isolated;
	double seconds;

	nla_parse_nested(attrs, KWATT_A_MAX, nest, NULL);
	counts = attrs[KWATT_A_COUNTS];
	isolated = attrs[KWATT_A_ISOLATED_UTIL_PPM];
	seconds = nla_get_u64(attrs[KWATT_A_SPAN_NS]) / 1e9;

	nla_strlcpy(row->domain, attrs[KWATT_A_NAME], sizeof(row->domain));
	row->khz = nla_get_u32(attrs[KWATT_A_KHZ]);
	row->share = nla_get_u32(attrs[KWATT_A_SHARE_PPM]) / 1e6;
	row->util_pct = nla_get_u32(attrs[KWATT_A_UTIL_PPM]) / 1e4;
	row->isolated_util_pct = isolated ? nla_get_u32(isolated) / 1e4 : NAN;
	for (size_t i = 0; counts && i < MIN(nla_len(counts) / sizeof(u64), KWATT_MAX_FEATURES); i++) {
		u64 count;

		memcpy(&count, nla_data(counts) + i * sizeof(count), sizeof(count));
		row->rates[i] = count / seconds;
	}
}

static void read_window(struct genlmsghdr *message, void *data)
{
	struct stream *stream = data;
	struct window *window = &stream->window;
	struct nlattr *attr;
	int left;

	g_array_set_size(window->rows, 0);
	window->watts = NAN;
	nla_for_each_attr(attr, genlmsg_attrdata(message, 0), genlmsg_attrlen(message, 0), left) {
		struct window_row row = { 0 };

		if (nla_type(attr) == KWATT_A_SEQUENCE) {
			window->sequence = nla_get_u32(attr);
		} else if (nla_type(attr) == KWATT_A_LENGTH_NS) {
			window->seconds = nla_get_u64(attr) / 1e9;
		} else if (nla_type(attr) == KWATT_A_POWER_UW) {
			window->watts = nla_get_u64(attr) / 1e6;
		} else if (nla_type(attr) == KWATT_A_ROW) {
			read_row(attr, &row);
			g_array_append_val(window->rows, row);
		}
	}
	stream->arrived = true;
	stream->due_us = g_get_monotonic_time() + stream->window_ms * 1000 + LATE_US;
}

/* Fails if windows cannot come, which is better than waiting for ever. */
static bool prompt(struct stream *stream, GError **error)
{
	struct status status;

	if (!control_status(stream->prompter, &status, error))
		return fail_in(error, "the module no longer answers: ");
	if (!status.window_ms || (status.name[0] && status.no_data[0]))
		return fail_with(error, ENODATA, "%s", status.no_data);
	stream->window_ms = status.window_ms;
	stream->due_us = g_get_monotonic_time() + status.window_ms * 1000 / 4;
	return true;
}

/* @recording may be NULL, to follow the running model. */
struct stream *stream_open(const struct recording *recording, GError **error)
{
	g_autoptr(Stream) stream = g_new0(struct stream, 1);
	struct nl_msg *request;

	stream->window.rows = g_array_new(false, false, sizeof(struct window_row));
	stream->link = link_open(error);
	stream->prompter = stream->link ? link_open(error) : NULL;
	if (!stream->prompter)
		return NULL;

	request = link_request(stream->link, KWATT_CMD_SUBSCRIBE);
	if (recording) {
		nla_put(request, KWATT_A_EVENTS, recording->events->len * sizeof(struct kwatt_event),
			recording->events->data);
		nla_put(request, KWATT_A_GRID_KHZ, recording->grid_khz->len * sizeof(u32),
			recording->grid_khz->data);
		nla_put_u32(request, KWATT_A_WINDOW_MS, recording->window_ms);
	}
	if (!link_call(stream->link, request, error) || !prompt(stream, error))
		return NULL;
	stream->link->receive = read_window;
	stream->link->data = stream;
	return g_steal_pointer(&stream);
}

/* Waits up to @timeout_ms, or for a signal. @stream->arrived says if there is a new window. */
bool stream_wait(struct stream *stream, int timeout_ms, GError **error)
{
	struct pollfd socket = { .fd = nl_socket_get_fd(stream->link->socket), .events = POLLIN };
	gint64 until_due_ms = (stream->due_us - g_get_monotonic_time() + 999) / 1000;

	stream->arrived = false;
	if (poll(&socket, 1, CLAMP(until_due_ms, 0, timeout_ms)) > 0)
		return link_receive(stream->link, error);
	return g_get_monotonic_time() < stream->due_us || prompt(stream, error);
}

void stream_close(struct stream *stream)
{
	g_clear_pointer(&stream->link, link_close);
	g_clear_pointer(&stream->prompter, link_close);
	g_array_unref(stream->window.rows);
	g_free(stream);
}
