// SPDX-License-Identifier: GPL-2.0-or-later
/* What kwatt top shows, as lines of text for a screen of any size, or as JSON. */

#include <math.h>

#include "report/frame.h"

constexpr int CPU_CELL_WIDTH = 26;
constexpr double LEAST_WATTS = 0.0005;

static void add_summary(GString *text, const struct frame *f)
{
	const struct status *s = &f->status;
	g_autofree char *limit = cap_limit_text(&s->cap);

	if (isnan(f->watts))
		g_string_append_printf(text, "no data: %s\n", s->no_data[0] ? s->no_data : "the first window is not over");
	else if (isnan(s->error_pct))
		g_string_append_printf(text, "%.2f W by the model %s (uncalibrated)\n", f->watts, s->name);
	else
		g_string_append_printf(text, "%.2f W by the model %s (held-out error %.1f%%)\n", f->watts, s->name, s->error_pct);
	if (s->cap.state == KWATT_CAP_OFF)
		g_string_append(text, "cap: off\n");
	else
		g_string_append_printf(text, "cap: %g W, limit: %s\n", s->cap.watts, limit);
}

/* Bars from nothing to the most that is shown. */
static void add_history(GString *text, const GArray *history, int width)
{
	guint first = history->len - MIN(history->len, (guint)MAX(width - 24, 1));
	bool has_blocks = g_get_charset(nullptr);
	double most = 0;

	for (guint i = first; i < history->len; i++)
		most = fmax(most, g_array_index(history, double, i));
	g_string_append(text, "history: ");
	for (guint i = first; i < history->len; i++) {
		double watts = g_array_index(history, double, i);
		int level = most > 0 && watts > 0 ? MIN(8 * watts / most, 7) : 0;

		g_string_append_unichar(text, isnan(watts) ? ' ' : has_blocks ? 0x2581 + level : "_.-=+*%#"[level]);
	}
	g_string_append_printf(text, " up to %.4g W\n\n", most);
}

static void add_cpus(GString *text, const GArray *cpus, int width, guint most_rows)
{
	guint columns = MAX((width + 2) / CPU_CELL_WIDTH, 1), count = cpus->len;

	if ((count + columns - 1) / columns > most_rows)
		count = (most_rows - 1) * columns;
	for (guint i = 0; i < count; i++) {
		const struct cpu_figures *c = &g_array_index(cpus, struct cpu_figures, i);
		g_autofree char *mhz = c->mhz ? g_strdup_printf("%.0f MHz", c->mhz) : g_strdup("-");

		g_string_append_printf(text, "cpu%-3u %8s %6.2f W%s", c->cpu, mhz, c->watts,
				       (i + 1) % columns && i + 1 < count ? "  " : "\n");
	}
	if (count < cpus->len)
		g_string_append_printf(text, "and %u more CPUs\n", cpus->len - count);
	if (cpus->len)
		g_string_append_c(text, '\n');
}

static void add_line(GString *text, const struct accounts *growth, double joules, const char *title)
{
	g_string_append_printf(text, "%9.3f %5.1f%%  %s\n", joules / growth->seconds, 100 * joules / (growth->joules ?: 1), title);
}

/* What no line has, for want of room in the kernel. */
static double other_joules(const struct accounts *growth, enum grouping grouping)
{
	double joules = growth->joules - growth->shared_joules;

	for (guint i = 0; i < growth->processes->len; i++)
		joules -= g_array_index(growth->processes, struct account, i).joules;
	return grouping == BY_CGROUP ? growth->other_joules : fmax(joules, 0);
}

/* Those that do not fit are summed, so that the lines still add up. */
static void add_accounts(GString *text, const struct frame *f, int rows)
{
	g_autoptr(GArray) list = lines_of(f->growth, f->grouping);
	const struct line *lines = (struct line *)list->data;
	double least_joules = LEAST_WATTS * f->growth->seconds, rest_joules = 0, other = other_joules(f->growth, f->grouping);
	guint active = 0, shown;

	g_string_append_printf(text, "    watts  share  %s\n", f->grouping == BY_PROCESS ? "process             pid  user" : grouping_names[f->grouping]);
	add_line(text, f->growth, f->growth->shared_joules, "idle and shared");
	if (other > least_joules)
		add_line(text, f->growth, other, "other");
	rows -= 2 + (other > least_joules);
	while (active < list->len && lines[active].joules >= least_joules)
		active++;
	shown = (int)active <= rows ? active : (guint)MAX(rows - 1, 0);
	if (f->by_name)
		lines_sort_by_name(list, shown);
	for (guint i = 0; i < list->len; i++) {
		if (i < shown)
			add_line(text, f->growth, lines[i].joules, lines[i].title);
		else
			rest_joules += lines[i].joules;
	}
	if (rest_joules >= least_joules) {
		g_autofree char *title = g_strdup_printf("%u more", list->len - shown);

		add_line(text, f->growth, rest_joules, title);
	}
}

/* A line may still be wider than @width. */
GStrv frame_lines(const struct frame *frame, int width, int height)
{
	g_autoptr(GString) text = g_string_new(nullptr);

	add_summary(text, frame);
	add_history(text, frame->history, width);
	add_cpus(text, frame->cpus, width, MAX(height / 4, 1));
	for (const char *c = text->str; *c; c++)
		height -= *c == '\n';
	if (frame->growth)
		add_accounts(text, frame, height);
	else if (frame->why_no_cgroups)
		g_string_append_printf(text, "no CPUs or cgroups: %s\n", frame->why_no_cgroups);
	return g_strsplit(text->str, "\n", -1);
}

static json_t *lines_json(const struct accounts *growth, enum grouping grouping)
{
	g_autoptr(GArray) lines = growth ? lines_of(growth, grouping) : nullptr;
	json_t *list = lines ? json_array() : json_null();

	for (guint i = 0; lines && i < lines->len; i++) {
		const struct line *line = &g_array_index(lines, struct line, i);
		const struct account *a = line->account;
		json_t *json = grouping == BY_CGROUP ? json_pack("{s:s s:s}", "path", a->path, "name", line->title) :
			       grouping == BY_PROCESS ? json_pack("{s:i s:s s:s}", "pid", a->pid, "name", a->path, "user", user_name(a->uid)) :
			       json_pack("{s:s}", "name", line->title);

		json_object_set_new(json, "watts", json_figure(line->joules / growth->seconds));
		json_array_append_new(list, json);
	}
	return list;
}

json_t *frame_json(const struct frame *f)
{
	const struct accounts *growth = f->growth;
	json_t *cpus = json_array();
	double seconds = growth ? growth->seconds : NAN;

	for (guint i = 0; i < f->cpus->len; i++) {
		const struct cpu_figures *c = &g_array_index(f->cpus, struct cpu_figures, i);

		json_array_append_new(cpus, json_pack("{s:i s:o s:o}", "cpu", c->cpu, "mhz", json_number(c->mhz ?: NAN),
						      "watts", json_figure(c->watts)));
	}
	json_t *json = json_pack("{s:o s:o s:s? s:b s:o s:o s:o s:o s:o}", "watts", json_figure(f->watts), "seconds", json_figure(seconds),
				 "no_data", f->status.no_data[0] ? f->status.no_data : nullptr, "uncalibrated", isnan(f->status.error_pct),
				 "cap", cap_json(&f->status.cap), "cpus", cpus,
				 "shared_watts", json_figure(growth ? growth->shared_joules / seconds : NAN),
				 "other_watts", json_figure(growth ? growth->other_joules / seconds : NAN), "cgroups", lines_json(growth, BY_CGROUP));
	static const char * const KEYS[] = { "cgroups", "processes", "commands", "users" };
	if (f->grouping != BY_CGROUP)
		json_object_set_new(json, KEYS[f->grouping], lines_json(growth, f->grouping));
	return json;
}
