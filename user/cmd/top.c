// SPDX-License-Identifier: GPL-2.0-or-later

#include <curses.h>
#include <math.h>
#include <unistd.h>

#include "cmd/cmd.h"
#include "kernel/cpus.h"
#include "report/frame.h"
#include "sysfs.h"

constexpr int MOST_HISTORY = 512;
constexpr double FIRST_FRAME_S = 0.2;
constexpr int BATCH_WIDTH = 80;

static double interval_s = 1;
static int most_frames;
static gboolean batch;
static char *by = "cgroup", *sort = "watts";

static const GOptionEntry options[] = {
	{ "by", 0, 0, G_OPTION_ARG_STRING, &by, "A line for each of these (default cgroup)", "cgroup|process|command|user" },
	{ "sort", 0, 0, G_OPTION_ARG_STRING, &sort, "The order of the lines (default watts)", "watts|name" },
	{ "interval", 'd', 0, G_OPTION_ARG_DOUBLE, &interval_s, "The time between frames (default 1)", "SECONDS" },
	{ "frames", 'n', 0, G_OPTION_ARG_INT, &most_frames, "Stop after so many", "N" },
	{ "batch", 'b', 0, G_OPTION_ARG_NONE, &batch, "Print one frame after another, as when not on a terminal", nullptr },
	{ "json", 0, 0, G_OPTION_ARG_NONE, &cmd_wants_json, "Print a line of JSON for each frame", nullptr },
	{}
};

static char *describe(void)
{
	return g_strdup("Keys: g, p, c and u show cgroups, processes, commands and users; s changes the order; q quits.\n");
}

struct viewer {
	struct link *link;
	struct frame frame;
	struct accounts *accounts;	/* at the last frame */
	GError *refusal;		/* why there are none */
};

/* A CPU's energy grows by whole windows, of which @seconds have ended since the last frame. */
static void read_cpus(struct frame *frame, double seconds)
{
	g_autoptr(GArray) online = cpus_in("online");
	g_autoptr(GArray) before = frame->cpus;
	guint old = 0;

	frame->cpus = g_array_new(false, false, sizeof(struct cpu_figures));
	for (guint i = 0; i < online->len; i++) {
		guint cpu = g_array_index(online, guint32, i);
		g_autofree char *directory = g_strdup_printf(KWATT_SYSFS "/cpu%u", cpu);
		struct cpu_figures now = { .cpu = cpu, .mhz = rint(sysfs_number(directory, "freq_khz") / 1e3), .joules = sysfs_number(directory, "energy_uj") / 1e6 };

		while (old < before->len && g_array_index(before, struct cpu_figures, old).cpu < cpu)
			old++;
		if (seconds > 0 && old < before->len && g_array_index(before, struct cpu_figures, old).cpu == cpu)
			now.watts = (now.joules - g_array_index(before, struct cpu_figures, old).joules) / seconds;
		else
			now.watts = sysfs_number(directory, "power_uw") / 1e6;
		if (!isnan(now.joules + now.mhz))
			g_array_append_val(frame->cpus, now);
	}
}

/* Only a module that has gone is an error: a model may come and go. */
static bool refresh_frame(struct viewer *v, GError **error)
{
	g_autoptr(Accounts) before = g_steal_pointer(&v->accounts);
	struct frame *frame = &v->frame;

	g_clear_error(&v->refusal);
	g_clear_pointer(&frame->growth, accounts_free);
	if (accounts_hold(v->link, frame->grouping != BY_CGROUP, &v->refusal) || (v->refusal->code == EPERM && frame->grouping == BY_CGROUP))
		v->accounts = accounts_read(v->link, v->refusal ? nullptr : &v->refusal);
	if (v->accounts && before && v->accounts->seconds > before->seconds)
		frame->growth = accounts_since(v->accounts, before);
	read_cpus(frame, frame->growth && before->window_end_s ? v->accounts->window_end_s - before->window_end_s : 0);
	if (!control_status(v->link, &frame->status, error))
		return false;
	frame->why_no_cgroups = v->refusal && !v->accounts ? v->refusal->message : nullptr;
	frame->watts = frame->growth ? frame->growth->joules / frame->growth->seconds : frame->status.total.watts;
	return true;
}

static bool next_frame(struct viewer *v, GError **error)
{
	if (!refresh_frame(v, error))
		return false;
	if (v->frame.history->len == MOST_HISTORY)
		g_array_remove_index(v->frame.history, 0);
	g_array_append_val(v->frame.history, v->frame.watts);
	return true;
}

static bool print_frame(const struct frame *frame, GError **error)
{
	g_auto(GStrv) lines = cmd_wants_json ? nullptr : frame_lines(frame, BATCH_WIDTH, G_MAXINT);

	if (cmd_wants_json)
		cmd_print_json_line(frame_json(frame));
	for (char **line = lines; line && *line; line++)
		puts(*line);
	return !fflush(stdout) || fail_errno(error, "standard output");
}

static void draw(const struct frame *frame)
{
	g_auto(GStrv) text = frame_lines(frame, COLS, LINES);

	erase();
	for (int row = 0; row < LINES && text[row]; row++) {
		attrset(!row || g_str_has_prefix(text[row], "    watts") ? A_BOLD : A_NORMAL);
		move(row, 0);
		/* What runs over the edge lands on the next row, which is cleared before its own text. */
		clrtobot();
		addstr(text[row]);
	}
	refresh();
}

/* Returns whether the lines need accounts that were not being kept. */
static bool obey_key(struct frame *frame, int key)
{
	static const char keys[NR_GROUPINGS + 1] = "gpcu";
	const char *choice = key > 0 && key < 128 ? strchr(keys, g_ascii_tolower(key)) : nullptr;
	bool had_processes = frame->grouping != BY_CGROUP;

	if (key == 'q' || key == 'Q')
		cmd_interrupted = true;
	frame->by_name ^= key == 's' || key == 'S';
	frame->grouping = choice ? (enum grouping)(choice - keys) : frame->grouping;
	return !had_processes && frame->grouping != BY_CGROUP;
}

/* Draws again after a key or a resize, which curses reports as one. */
static bool wait_on_screen(struct viewer *v, double seconds, GError **error)
{
	gint64 until_us = g_get_monotonic_time() + seconds * 1e6, left_us;

	while (!cmd_interrupted && (left_us = until_us - g_get_monotonic_time()) > 0) {
		if (v->frame.history->len)
			draw(&v->frame);
		timeout(left_us / 1000 + 1);
		if (!obey_key(&v->frame, getch()))
			continue;
		g_clear_pointer(&v->accounts, accounts_free);
		if (!refresh_frame(v, error))
			return false;
		until_us = g_get_monotonic_time() + FIRST_FRAME_S * 1e6;
	}
	return true;
}

static bool check_options(struct frame *frame, GError **error)
{
	while (frame->grouping < NR_GROUPINGS && g_ascii_strcasecmp(by, grouping_names[frame->grouping]))
		frame->grouping++;
	frame->by_name = !g_ascii_strcasecmp(sort, "name");
	if (frame->grouping == NR_GROUPINGS || (!frame->by_name && g_ascii_strcasecmp(sort, "watts")))
		return fail(error, "--by is cgroup, process, command or user, and --sort is watts or name");
	return (interval_s >= 0.05 && interval_s <= 3600 && most_frames >= 0) || fail(error, "--interval must be from 0.05 to 3600, and --frames positive");
}

static bool show_frames(struct viewer *v, GError **error)
{
	for (int count = 0; !most_frames || count < most_frames; count++) {
		if (batch)
			usleep(interval_s * 1e6);
		else if (!wait_on_screen(v, count ? interval_s : FIRST_FRAME_S, error))
			return false;
		if (cmd_interrupted)
			break;
		if (!next_frame(v, error) || (batch && !print_frame(&v->frame, error)))
			return false;
	}
	return true;
}

static bool run(char **, int, GError **error)
{
	g_autoptr(Link) link = link_open(error);
	g_autoptr(GArray) history = g_array_new(false, false, sizeof(double));
	struct viewer v = { .link = link, .frame = { .history = history, .cpus = g_array_new(false, false, sizeof(struct cpu_figures)) } };
	bool ok;

	cmd_catch_signals();
	ok = link && check_options(&v.frame, error) && refresh_frame(&v, error);
	batch |= cmd_wants_json || !isatty(STDOUT_FILENO) || !isatty(STDIN_FILENO);
	if (ok && !batch && !newterm(nullptr, stdout, stdin))
		ok = fail(error, "the terminal's type is not known here: set TERM, or use --batch");
	if (ok && !batch) {
		cbreak();
		noecho();
		curs_set(0);
	}
	ok = ok && show_frames(&v, error);
	if (stdscr)
		endwin();
	g_clear_pointer(&v.accounts, accounts_free);
	g_clear_pointer(&v.frame.growth, accounts_free);
	g_clear_error(&v.refusal);
	g_array_unref(v.frame.cpus);
	return ok;
}

const struct command top_command = {
	.name = "top",
	.operands = "",
	.summary = "Show which cgroups, processes and CPUs draw the watts",
	.options = { options },
	.fewest_operands = 0,
	.most_operands = 0,
	.run = run,
	.describe = describe,
};
