// SPDX-License-Identifier: GPL-2.0-or-later
/* The machine's energy, lap by lap: with privilege, without it, and without the module. */

#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "gauge/gauge.h"
#include "guess/guess.h"
#include "kernel/cpus.h"
#include "meter/meter.h"
#include "sysfs.h"

struct reply {
	struct lap lap;
	guint event_id;
};

static void read_lap(struct genlmsghdr *message, void *data)
{
	struct nlattr *attrs[KWATT_A_MAX + 1];
	struct reply *reply = data;

	nla_parse(attrs, KWATT_A_MAX, genlmsg_attrdata(message, 0), genlmsg_attrlen(message, 0), nullptr);
	reply->event_id = nla_get_u32(attrs[KWATT_A_EVENT_ID]);
	reply->lap = (struct lap){
		.seconds = nla_get_u64(attrs[KWATT_A_LENGTH_NS]) / 1e9,
		.covered_s = nla_get_u64(attrs[KWATT_A_LENGTH_NS]) / 1e9,
		.joules = nla_get_u64(attrs[KWATT_A_ENERGY_UJ]) / 1e6,
		.dynamic_joules = nla_get_u64(attrs[KWATT_A_DYNAMIC_UJ]) / 1e6,
		.busy_s = nla_get_u64(attrs[KWATT_A_BUSY_NS]) / 1e9,
		.slope_joules = nla_get_u64(attrs[KWATT_A_SLOPES_UJ]) / 1e6,
	};
}

static bool ask_for_lap(struct gauge *g, struct reply *reply, GError **error)
{
	return link_ask(g->link, link_request(g->link, KWATT_CMD_LAP), read_lap, reply, error);
}

static guint64 read_event(int fd)
{
	guint64 count;

	return read(fd, &count, sizeof(count)) == sizeof(count) ? count : 0;
}

static bool fine_lap(struct gauge *g, struct lap *lap, GError **error)
{
	struct reply reply;

	if (!ask_for_lap(g, &reply, error))
		return false;
	guint64 own_uj = read_event(g->events[1]), uj = read_event(g->events[0]) - own_uj;
	*lap = reply.lap;
	lap->descendant_joules = (gint64)(uj - g->descendant_uj) / 1e6;
	g->descendant_uj = uj;
	return true;
}

/* Each refresh has the mean since the one before, so the first after a start is partly of the time before it. */
static bool coarse_lap(struct gauge *g, struct lap *lap, GError **error)
{
	struct status status;

	if (!control_status(g->link, &status, error))
		return false;
	if (status.no_data[0])
		return fail(error, "%s", status.no_data);
	if (status.total.joules != g->last_joules && g->refreshes++ > 1 && status.total.watts > 0) {
		lap->joules = status.total.joules - g->last_joules;
		lap->covered_s = lap->joules / status.total.watts;
	}
	g->last_joules = status.total.joules;
	return true;
}

/* User, nice, system, irq and softirq time. */
static double read_busy_s(void)
{
	g_autofree char *text = sysfs_read("/proc", "stat");
	double ticks[5] = {};

	if (!text || sscanf(text, "cpu %lf %lf %lf %*f %*f %lf %lf", &ticks[0], &ticks[1], &ticks[2], &ticks[3], &ticks[4]) != 5)
		return NAN;
	return (ticks[0] + ticks[1] + ticks[2] + ticks[3] + ticks[4]) / sysconf(_SC_CLK_TCK);
}

static void guess_lap(struct gauge *g, double least_busy_s, struct lap *lap)
{
	double busy_s = read_busy_s(), all_s = lap->seconds * cpus_count("online");

	lap->busy_s = fmin(fmax(busy_s - g->last_busy_s, least_busy_s), all_s);
	lap->covered_s = lap->seconds;
	lap->joules = lap->seconds * evaluator_watts(g->evaluator, 0, 0, &(double){ all_s ? 100 * lap->busy_s / all_s : 0 });
	lap->dynamic_joules = lap->joules - lap->seconds * evaluator_watts(g->evaluator, 0, 0, &(double){ 0 });
	g->last_busy_s = busy_s;
}

/* /proc/stat counts in hundredths of a second, so the caller may know of more: @least_busy_s. */
bool gauge_lap(struct gauge *g, double least_busy_s, struct lap *lap, GError **error)
{
	*lap = (struct lap){ .seconds = monotonic_s() - g->last_s };
	g->last_s += lap->seconds;
	if (g->kind == GAUGE_GUESS)
		guess_lap(g, least_busy_s, lap);
	return g->kind == GAUGE_GUESS || (g->kind == GAUGE_FINE ? fine_lap : coarse_lap)(g, lap, error) || fail_in(error, "the reading was lost: ");
}

/* Nothing from before this counts in the next lap. */
bool gauge_start(struct gauge *g, GError **error)
{
	g->refreshes = 0;
	g->last_joules = NAN;
	return gauge_lap(g, 0, &(struct lap){}, error);
}

static bool open_guess(struct gauge *g, GError **error)
{
	struct facts facts = facts_read("");
	struct curve curve = guess_curve(&facts);

	g->kind = GAUGE_GUESS;
	g->model = curve_model(&curve);
	g->evaluator = evaluator_new(g->model, error);
	g->status = (struct status){ .name = "default", .error_pct = NAN, .band_pct = curve.band_pct };
	g_strlcpy(g->status.origin, curve.origin, sizeof(g->status.origin));
	return g->evaluator;
}

static bool open_module(struct gauge *g, bool follows_descendants, GError **error)
{
	struct reply reply;

	if (!control_status(g->link, &g->status, error))
		return false;
	if (g->status.no_data[0])
		return fail(error, "no reading: %s", g->status.no_data);
	g->kind = ask_for_lap(g, &reply, nullptr) ? GAUGE_FINE : GAUGE_COARSE;
	for (int i = 0; i < 2 && follows_descendants && g->kind == GAUGE_FINE && reply.event_id; i++) {
		struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT, .size = sizeof(attr), .config = reply.event_id, .inherit = !i };

		g->events[i] = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	}
	return true;
}

struct gauge *gauge_open(bool follows_descendants, GError **error)
{
	g_autoptr(Gauge) g = g_new(struct gauge, 1);

	*g = (struct gauge){ .link = link_open(nullptr), .events = { -1, -1 } };
	return (g->link ? open_module(g, follows_descendants, error) : open_guess(g, error)) ? g_steal_pointer(&g) : nullptr;
}

void gauge_close(struct gauge *g)
{
	for (int i = 0; i < 2 && g->events[i] >= 0; i++)
		close(g->events[i]);
	g_clear_pointer(&g->link, link_close);
	g_clear_pointer(&g->evaluator, evaluator_free);
	g_clear_pointer(&g->model, model_free);
	g_free(g);
}
