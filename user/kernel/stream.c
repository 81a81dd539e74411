// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Receiving windows. The module wakes no idle CPU to end one, so when a window
 * is late we ask for the status, which ends it.
 */

#include <math.h>
#include <poll.h>

#include "kernel/stream.h"

constexpr int LATE_US = 5000;

static double event_value(const struct kwatt_event *event, u64 count, double seconds, double util_pct)
{
	if (event->source == KWATT_SOURCE_UTIL)
		return util_pct;
	return event->source == KWATT_SOURCE_OS ? count / 1e3 : count / seconds;
}

static struct window_row *read_row(struct nlattr *nest, const GArray *events)
{
	struct window_row *row = g_malloc(sizeof(*row) + (events ? events->len : 0) * sizeof(double));
	struct nlattr *attrs[KWATT_A_MAX + 1], *isolated;

	nla_parse_nested(attrs, KWATT_A_MAX, nest, nullptr);
	isolated = attrs[KWATT_A_ISOLATED_UTIL_PPM];
	nla_strlcpy(row->domain, attrs[KWATT_A_NAME], sizeof(row->domain));
	row->khz = nla_get_u32(attrs[KWATT_A_KHZ]);
	row->share = nla_get_u32(attrs[KWATT_A_SHARE_PPM]) / 1e6;
	row->busy_share = nla_get_u32(attrs[KWATT_A_BUSY_SHARE_PPM]) / 1e6;
	row->util_pct = nla_get_u32(attrs[KWATT_A_BUSY_UTIL_PPM]) / 1e4;
	row->isolated_util_pct = isolated ? nla_get_u32(isolated) / 1e4 : NAN;
	for (guint i = 0; events && i < events->len; i++) {
		u64 count;

		memcpy(&count, nla_data(attrs[KWATT_A_COUNTS]) + i * sizeof(count), sizeof(count));
		row->values[i] = event_value(&g_array_index(events, struct kwatt_event, i), count,
					     nla_get_u64(attrs[KWATT_A_BUSY_SPAN_NS]) / 1e9, row->util_pct);
	}
	return row;
}

static void read_window(struct genlmsghdr *message, void *data)
{
	struct stream *stream = data;
	struct nlattr *attr;
	int left;

	if (message->cmd == KWATT_CMD_DISPLACED) {
		stream->displaced = true;
		return;
	}
	struct window *window = g_new0(struct window, 1);
	window->rows = g_ptr_array_new_with_free_func(g_free);
	window->watts = NAN;
	nla_for_each_attr(attr, genlmsg_attrdata(message, 0), genlmsg_attrlen(message, 0), left) {
		if (nla_type(attr) == KWATT_A_SEQUENCE)
			window->sequence = nla_get_u32(attr);
		else if (nla_type(attr) == KWATT_A_END_NS)
			window->end_s = nla_get_u64(attr) / 1e9;
		else if (nla_type(attr) == KWATT_A_LENGTH_NS)
			window->seconds = nla_get_u64(attr) / 1e9;
		else if (nla_type(attr) == KWATT_A_POWER_UW)
			window->watts = nla_get_u64(attr) / 1e6;
		else if (nla_type(attr) == KWATT_A_OUT_OF_RANGE_PPM)
			window->out_of_range = nla_get_u32(attr) / 1e6;
		else if (nla_type(attr) == KWATT_A_SAMPLING_PPM)
			window->sampling_pct = nla_get_u32(attr) / 1e4;
		else if (nla_type(attr) == KWATT_A_WORK_NS)
			window->work_s = nla_get_u64(attr) / 1e9;
		else if (nla_type(attr) == KWATT_A_ROW)
			g_ptr_array_add(window->rows, read_row(attr, stream->events));
	}
	stream->arrived = window;
	stream->due_us = window->end_s * 1e6 + stream->window_ms * 1000 + LATE_US;
}

/* Each core type counts alike, whatever its size. */
static double mean_of_rows(const struct window *window, bool khz)
{
	double sum = 0, shares = 0;

	for (guint i = 0; i < window->rows->len; i++) {
		const struct window_row *row = window->rows->pdata[i];

		sum += khz ? row->busy_share * row->khz :
			     row->busy_share * row->util_pct + row->share * fmax(row->isolated_util_pct, 0);
		shares += khz ? row->busy_share : row->share;
	}
	return shares ? sum / shares : 0;
}

double window_util_pct(const struct window *window)
{
	return mean_of_rows(window, false);
}

/* That of the busy time, or 0 if it is not known. */
double window_khz(const struct window *window)
{
	return mean_of_rows(window, true);
}

static void scale_shares(GPtrArray *rows, double factor)
{
	for (guint i = 0; i < rows->len; i++) {
		struct window_row *row = rows->pdata[i];

		row->share *= factor;
		row->busy_share *= factor;
	}
}

/* Makes one window of two, in which each row keeps its rates. It frees @next. */
void window_append(struct window *window, struct window *next)
{
	double part = next->seconds / (window->seconds + next->seconds);

	scale_shares(window->rows, 1 - part);
	scale_shares(next->rows, part);
	g_ptr_array_extend_and_steal(window->rows, next->rows);
	window->watts += part * (next->watts - window->watts);
	window->seconds += next->seconds;
	window->end_s = next->end_s;
	g_free(next);
}

struct window *window_copy(const struct window *window, guint nr_events)
{
	struct window *copy = g_memdup2(window, sizeof(*window));

	copy->rows = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; i < window->rows->len; i++)
		g_ptr_array_add(copy->rows, g_memdup2(window->rows->pdata[i], sizeof(struct window_row) + nr_events * sizeof(double)));
	return copy;
}

void window_free(void *window)
{
	g_ptr_array_unref(((struct window *)window)->rows);
	g_free(window);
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

/* @recording may be NULL, to follow the running model. Its events must outlast the stream. */
struct stream *stream_open(const struct recording *recording, GError **error)
{
	g_autoptr(Stream) stream = g_new0(struct stream, 1);

	stream->events = recording ? recording->events : nullptr;
	stream->link = link_open(error);
	stream->prompter = stream->link ? link_open(error) : nullptr;
	if (!stream->prompter)
		return nullptr;

	struct nl_msg *request = link_request(stream->link, KWATT_CMD_SUBSCRIBE);
	if (recording) {
		nla_put(request, KWATT_A_EVENTS, recording->events->len * sizeof(struct kwatt_event),
			recording->events->data);
		nla_put(request, KWATT_A_GRID_KHZ, recording->grid_khz->len * sizeof(u32),
			recording->grid_khz->data);
		nla_put(request, KWATT_A_DOMAINS, recording->domains->len * sizeof(struct kwatt_domain),
			recording->domains->data);
		nla_put_u32(request, KWATT_A_WINDOW_MS, recording->window_ms);
		if (recording->timed)
			nla_put_flag(request, KWATT_A_TIMED);
		if (recording->yields)
			nla_put_flag(request, KWATT_A_YIELDS);
	}
	if (!link_call(stream->link, request, error) || !prompt(stream, error))
		return nullptr;
	stream->link->receive = read_window;
	stream->link->data = stream;
	return g_steal_pointer(&stream);
}

/* Waits up to @timeout_ms, or for a signal. *@window is then a new one for the caller to free, or NULL. */
bool stream_wait(struct stream *stream, int timeout_ms, struct window **window, GError **error)
{
	struct pollfd socket = { .fd = nl_socket_get_fd(stream->link->socket), .events = POLLIN };
	gint64 until_due_ms = (stream->due_us - g_get_monotonic_time() + 999) / 1000;
	bool ok;

	if (poll(&socket, 1, CLAMP(until_due_ms, 0, timeout_ms)) > 0)
		ok = link_receive(stream->link, error);
	else
		ok = g_get_monotonic_time() < stream->due_us || prompt(stream, error);
	*window = g_steal_pointer(&stream->arrived);
	return ok && (!stream->displaced || fail_with(error, EBUSY, "giving way: another program has loaded a model, or is recording"));
}

void stream_close(struct stream *stream)
{
	g_clear_pointer(&stream->link, link_close);
	g_clear_pointer(&stream->prompter, link_close);
	g_free(stream);
}
