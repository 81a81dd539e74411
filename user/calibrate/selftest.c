// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Checking the module with no meter. Under each of a few known loads, its windows are compared
 * with what perf, /proc and RAPL say of the same seconds. All that this sets up ends with its socket.
 */

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "calibrate/selftest.h"
#include "calibrate/spinner.h"
#include "kernel/cpus.h"
#include "kernel/events.h"
#include "kernel/hardware.h"
#include "kernel/stream.h"
#include "meter/meter.h"
#include "sysfs.h"

#define REPORT_IT "send this report to kwatt's maintainers"

constexpr double SETTLE_S = 0.7;
constexpr double MEASURE_S = 1.9;
constexpr double TOLERANCE = 0.03;
constexpr double ENERGY_TOLERANCE = 0.1;
/* /proc counts in steps of 10 ms, and may take an interrupt's time for idle. These are in CPUs. */
constexpr double BUSY_SLACK = 0.03;
constexpr double BUSY_SLACK_PER_CPU = 0.005;

/* A calibrated model leaves one slot in the PMU, so perf counts one event at a time. */
static const struct trial {
	const char *load;
	guint nr_cpus;
	int busy_pct;
	const char *event;
	bool repeats_load;
} trials[] = {
	{ "one CPU", 1, 100, "instructions", false },
	{ "bursts", G_MAXUINT, 40, "context_switches", false },
	{ "bursts", G_MAXUINT, 40, "instructions", true },
	{ "all CPUs", G_MAXUINT, 100, "cycles", false },
};

/* Rates over one trial, or NaN. */
struct figures {
	double events, busy_cpus, khz, watts;
};

struct bench {
	struct self_test *test;
	GArray *cpus;		/* those that the module samples */
	GArray *domains;
	struct meter *rapl;	/* or NULL */
};

static guint count_cpus(const struct bench *b, const char *domain)
{
	for (guint i = 0; i < b->domains->len; i++) {
		const struct kwatt_domain *d = &g_array_index(b->domains, struct kwatt_domain, i);
		g_autoptr(GArray) cpus = cpus_parse(d->cpus);

		if (!strcmp(d->name, domain) && cpus->len)
			return cpus->len;
	}
	return cpus_count("present");
}

/* Adds each figure times the window's length, and the frequency times the busy time. */
static void add_window(struct bench *b, const struct window *w, bool counted, struct figures *sums)
{
	for (guint i = 0; i < w->rows->len; i++) {
		const struct window_row *row = w->rows->pdata[i];
		double busy_s = w->seconds * row->busy_share * row->util_pct / 100 * count_cpus(b, row->domain);

		sums->events += counted ? w->seconds * row->busy_share * row->values[0] : NAN;
		sums->busy_cpus += busy_s;
		sums->khz += busy_s * row->khz;
	}
	sums->watts += w->seconds * w->watts;
	b->test->sampling_pct = w->sampling_pct;
	b->test->work_s = w->work_s;
}

/* Returns the seconds that it has summed, which are at least @least_s, or 0. */
static double sum_windows(struct bench *b, struct stream *stream, double least_s, struct figures *sums, GError **error)
{
	double seconds = 0;

	*sums = (struct figures){};
	while (seconds < least_s) {
		struct window *window;

		if (!stream_wait(stream, KWATT_MAX_WINDOW_MS, &window, error))
			return 0;
		if (!window)
			continue;
		add_window(b, window, stream->events->len, sums);
		seconds += window->seconds;
		window_free(window);
	}
	return seconds;
}

/* Running totals from outside the module. */
struct totals {
	double time_s;
	double resting_s;	/* idle, waiting for I/O or stolen, over all the CPUs */
	guint64 (*counts)[2];	/* for each CPU, its event's count and time */
};

static void read_totals(const struct bench *b, const int *files, struct totals *totals)
{
	g_autofree char *stat = sysfs_read("/proc", "stat");

	totals->time_s = monotonic_s();
	for (const char *line = stat; (line = strstr(line, "\ncpu")); line++) {
		double idle, iowait, steal;
		guint cpu;

		if (sscanf(line, "\ncpu%u %*f %*f %*f %lf %lf %*f %*f %lf", &cpu, &idle, &iowait, &steal) == 4 && cpus_has(b->cpus, cpu))
			totals->resting_s += (idle + iowait + steal) / sysconf(_SC_CLK_TCK);
	}
	totals->counts = g_malloc0_n(b->cpus->len, sizeof(*totals->counts));
	for (guint i = 0; i < b->cpus->len; i++) {
		if (read(files[i], totals->counts[i], sizeof(*totals->counts)) != sizeof(*totals->counts))
			totals->counts[i][1] = 0;
	}
}

static struct figures subtract(const struct bench *b, const struct totals *from, const struct totals *to)
{
	struct figures f = { .busy_cpus = b->cpus->len - (to->resting_s - from->resting_s) / (to->time_s - from->time_s) };

	for (guint i = 0; i < b->cpus->len; i++)
		f.events += to->counts[i][1] > from->counts[i][1] ?
			    1e9 * (to->counts[i][0] - from->counts[i][0]) / (to->counts[i][1] - from->counts[i][1]) : NAN;
	f.watts = b->rapl ? series_mean(b->rapl->series, from->time_s, to->time_s) : NAN;
	return f;
}

static bool measure(struct bench *b, struct stream *stream, const int *files, struct figures *ours,
		    struct figures *theirs, GError **error)
{
	struct totals totals[2] = {};
	double seconds = 1;

	for (int i = 0; i < 2 && seconds; i++) {
		seconds = sum_windows(b, stream, i ? MEASURE_S : SETTLE_S, ours, error);
		read_totals(b, files, &totals[i]);
		if (b->rapl && !meter_poll(b->rapl, nullptr))
			g_clear_pointer(&b->rapl, meter_free);
	}
	if (seconds) {
		*ours = (struct figures){ ours->events / seconds, ours->busy_cpus / seconds, ours->khz / ours->busy_cpus,
					  ours->watts / seconds };
		*theirs = subtract(b, &totals[0], &totals[1]);
	}
	g_free(totals[0].counts);
	g_free(totals[1].counts);
	return seconds;
}

static void compare(struct bench *b, struct comparison c, double most_difference)
{
	c.agrees = fabs(c.ours - c.theirs) <= most_difference;
	c.remedy = c.remedy ?: REPORT_IT;
	b->test->comparisons[b->test->count++] = c;
}

/* With no counter of cycles, the driver's own word must do. */
static void compare_frequency(struct bench *b, const char *load, const struct figures *ours, const struct figures *theirs)
{
	struct comparison c = { "frequency", load, "perf", "MHz", .ours = ours->khz / 1e3,
				.theirs = theirs->events / theirs->busy_cpus / 1e6 };

	if (isnan(c.theirs)) {
		c.source = "cpufreq";
		c.theirs = 0;
		for (guint i = 0; i < b->cpus->len; i++) {
			g_autofree char *policy = g_strdup_printf(CPUS "/cpu%u/cpufreq", g_array_index(b->cpus, guint32, i));

			c.theirs += sysfs_number(policy, "scaling_cur_freq") / 1e3 / b->cpus->len;
		}
	}
	if (!c.ours || isnan(c.theirs))
		c.unknown = "there is no cpufreq driver";
	compare(b, c, TOLERANCE * c.theirs);
}

/* A model of the whole machine can only be said to draw no less than its CPUs. */
static void compare_power(struct bench *b, const char *load, double watts, double rapl_watts)
{
	const struct status *status = &b->test->status;
	struct comparison c = { "power", load, "RAPL", "W", .remedy = "sudo kwatt calibrate", .ours = watts, .theirs = rapl_watts };
	bool covers_more = strcmp(status->meter_scope, "package") && watts > rapl_watts;

	if (!status->name[0] || isnan(status->error_pct))
		c.unknown = "no calibrated model is running";
	compare(b, c, covers_more ? INFINITY : fmax(ENERGY_TOLERANCE, 2 * status->error_pct / 100) * rapl_watts);
}

static void judge(struct bench *b, const struct trial *t, const struct figures *ours, const struct figures *theirs)
{
	compare(b, (struct comparison){ t->event, t->load, "perf", "a second", .ours = ours->events, .theirs = theirs->events,
					.unknown = isnan(ours->events + theirs->events) ? "there is no PMU, or no slot free in it" : nullptr },
		TOLERANCE * theirs->events + 2 * sqrt(theirs->events));
	if (t->repeats_load)
		return;
	compare(b, (struct comparison){ "busy time", t->load, "/proc", "CPUs", .ours = ours->busy_cpus, .theirs = theirs->busy_cpus },
		TOLERANCE * theirs->busy_cpus + BUSY_SLACK + BUSY_SLACK_PER_CPU * b->cpus->len);
	if (!strcmp(t->event, "cycles"))
		compare_frequency(b, t->load, ours, theirs);
	if (b->rapl)
		compare_power(b, t->load, ours->watts, theirs->watts);
}

static bool run_trial(struct bench *b, const struct trial *t, GError **error)
{
	g_autoptr(GArray) events = g_array_new(false, false, sizeof(struct kwatt_event));
	g_autoptr(GArray) grid_khz = cpus_grid_khz(-1);
	const struct recording recording = { events, grid_khz, b->domains, KWATT_MAX_WINDOW_MS, true, false };
	g_autofree int *files = g_new(int, b->cpus->len);
	struct figures ours = {}, theirs = {};
	struct kwatt_event event;

	(void)event_resolve(t->event, nullptr, &event, nullptr);
	g_array_append_val(events, event);
	g_autoptr(Stream) stream = stream_open(&recording, nullptr);
	if (!stream) {
		g_array_set_size(events, 0);
		stream = stream_open(&recording, error);
	}
	if (!stream || !control_status(stream->prompter, &b->test->status, error))
		return false;
	for (guint i = 0; i < b->cpus->len; i++)
		files[i] = event_open(&event, g_array_index(b->cpus, guint32, i));
	g_autoptr(Spinners) spinners = spinners_start(b->cpus, t->nr_cpus, t->busy_pct);
	bool ok = measure(b, stream, files, &ours, &theirs, error);
	for (guint i = 0; i < b->cpus->len; i++)
		close(files[i]);
	if (ok)
		judge(b, t, &ours, &theirs);
	return ok;
}

/* A running model has its own core types. */
static bool prepare(struct bench *b, GError **error)
{
	g_autofree char *tickless_list = sysfs_read(CPUS, "nohz_full");
	g_autoptr(GArray) tickless = cpus_parse(tickless_list ?: "");
	g_autoptr(GPtrArray) meters = meter_candidates("rapl", nullptr, nullptr, nullptr);
	g_autoptr(Link) link = link_open(error);
	struct kwatt_tables m;

	if (!link || !control_status(link, &b->test->status, error))
		return false;
	if (b->test->status.cap.state != KWATT_CAP_OFF)
		return fail(error, "a cap would change the loads: run 'kwatt cap off' first");
	g_autoptr(GBytes) image = control_read_back(link, &m, nullptr);
	if (image)
		g_array_append_vals(g_array_set_size(b->domains, 0), m.domains, kwatt_count(&m, KWATT_DOMAINS));
	for (guint i = b->cpus->len; i--;) {
		if (cpus_has(tickless, g_array_index(b->cpus, guint32, i)))
			g_array_remove_index(b->cpus, i);
	}
	b->rapl = meters ? meter_start_next(meters, nullptr) : nullptr;
	return true;
}

/* What it has compared stays in @test even if it fails. The cost is that under the last load. */
bool self_test_run(struct self_test *test, GError **error)
{
	g_autoptr(GArray) cpus = cpus_in("online");
	g_autoptr(GArray) domains = hardware_core_types(nullptr, nullptr);
	struct bench b = { .test = test, .cpus = cpus, .domains = domains };

	*test = (struct self_test){};
	bool ok = prepare(&b, error);
	for (size_t i = 0; ok && i < G_N_ELEMENTS(trials); i++)
		ok = run_trial(&b, &trials[i], error);
	g_clear_pointer(&b.rapl, meter_free);
	return ok;
}
