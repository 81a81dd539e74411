// SPDX-License-Identifier: GPL-2.0-or-later

#include <math.h>

#include "cmd/cmd.h"
#include "kernel/accounts.h"
#include "kernel/naming.h"
#include "output.h"
#include "report/cap.h"
#include "saved.h"

/* With the kernel's own limits, this bounds the number of series. */
constexpr int MOST_TREE_SERIES = 2 * KWATT_MAX_CGROUPS;

static char *output_path;
static gboolean skip_cgroups;

static const GOptionEntry options[] = {
	{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path, "Replace this file, such as kwatt.prom in node_exporter's textfile directory", "FILE" },
	{ "no-cgroups", 0, 0, G_OPTION_ARG_NONE, &skip_cgroups, "Leave out each cgroup's energy, and leave attribution as it is", nullptr },
	{}
};

static char *describe(void)
{
	return g_strdup("As root it turns attribution on and leaves it on, so that the counters run from one call\n"
			"to the next. Write 0 to " KWATT_SYSFS "/attribution to end that.\n");
}

static void declare(GString *text, const char *name, const char *help)
{
	g_string_append_printf(text, "# HELP kwatt_%s %s\n# TYPE kwatt_%s %s\n", name, help, name,
			       g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

/* @labels is names and values in turn, ending in NULL. */
static void sample(GString *text, const char *name, const char *const *labels, double value)
{
	g_string_append_printf(text, "kwatt_%s", name);
	for (const char *const *label = labels; label && *label; label += 2) {
		g_autoptr(GString) escaped = g_string_new(label[1]);

		g_string_replace(escaped, "\\", "\\\\", 0);
		g_string_replace(escaped, "\"", "\\\"", 0);
		g_string_append_printf(text, "%c%s=\"%s\"%s", label == labels ? '{' : ',', label[0], escaped->str, label[2] ? "" : "}");
	}
	g_string_append_printf(text, " %.15g\n", value);
}

/* What is not known is left out, never written as zero. */
static void metric(GString *text, const char *name, double value, const char *help)
{
	if (isnan(value))
		return;
	declare(text, name, help);
	sample(text, name, nullptr, value);
}

static void add_model(GString *text, const struct status *s)
{
	struct check check = saved_read_check(s->model_hash);
	bool known_hardware = s->hardware[0] && !s->other_hardware;

	metric(text, "up", !s->no_data[0], "Whether there is a reading.");
	if (!s->name[0])
		return;
	declare(text, "model_info", "The running model.");
	sample(text, "model_info", (const char *[]){ "name", s->name, "origin", s->origin, "hardware", s->hardware,
						     "meter_scope", s->meter_scope, nullptr }, 1);
	metric(text, "model_calibrated", !isnan(s->error_pct) && (known_hardware || check.passed), "Whether the model's error was measured on this hardware.");
	metric(text, "model_known_hardware", known_hardware, "0 if the model is not known to be from this machine.");
	metric(text, "model_band_ratio", s->band_pct / 100, "How far off a guessed model is likely to be.");
	metric(text, "verify_error_ratio", check.error_pct / 100, "The model's mean error in the last kwatt verify.");
	metric(text, "verify_passed", isnan(check.error_pct) ? NAN : check.passed, "Whether it passed that.");
	metric(text, "verify_time_seconds", check.time_s, "When that was.");
	metric(text, "model_error_ratio", s->error_pct / 100, "The model's mean error on held-out workloads.");
	metric(text, "out_of_range_ratio", s->out_of_range_pct / 100, "Share of the time since the load with an input outside the trained range.");
	metric(text, "uncovered_cpus", s->uncovered_cpus, "Online CPUs whose work the model does not count.");
}

static void add_learning(GString *text, struct learning l)
{
	metric(text, "live_error_ratio", l.error_pct / 100, "The model's mean error in its last two minutes beside the learner's meter.");
	metric(text, "meter_seen_time_seconds", l.meter_seen_s, "When the learner last had a reading.");
	metric(text, "learned_windows", l.state[0] ? l.windows : NAN, "The windows in the learner's store.");
}

static void add_cap(GString *text, const struct cap_status *cap)
{
	declare(text, "cap_state", "1 for the state that the cap is in.");
	for (guint state = 0; state < G_N_ELEMENTS(cap_state_names); state++)
		sample(text, "cap_state", (const char *[]){ "state", cap_state_names[state], nullptr }, cap->state == state);
	metric(text, "cap_watts", cap->watts ?: NAN, "The cap.");
	metric(text, "cap_guard_ratio", cap->watts ? cap->guard_pct / 100 : NAN, "How far under the cap the governor aims.");
	metric(text, "cap_limit_hertz", (cap->limit_mhz ?: NAN) * 1e6, "The frequency ceiling in force.");
	metric(text, "cap_idle_ratio", cap->watts ? cap->idle_pct / 100 : NAN, "The share of time that is forced idle.");
	metric(text, "cap_throttled_seconds_total", cap->throttled_s, "Time with a limit in force.");
	metric(text, "cap_over_seconds_total", cap->over_s, "Time with the mean over the cap.");
}

static void add_to(GTree *sums, const char *path, double joules)
{
	double *sum = g_tree_lookup(sums, path);

	if (!sum && g_tree_nnodes(sums) >= MOST_TREE_SERIES)
		return;
	if (!sum) {
		sum = g_new0(double, 1);
		g_tree_insert(sums, g_strdup(path), sum);
	}
	*sum += joules;
}

static int by_path(const void *a, const void *b, void *)
{
	return strcmp(a, b);
}

static void sample_cgroup(GString *text, const char *name, const char *path, double joules)
{
	static const char *const keys[NR_NAMINGS] = { "unit", "container_id", "pod_uid", "vm" };
	char *labels[2 * NR_NAMINGS + 3] = { "cgroup", (char *)path }, **next = labels + 2;

	for (enum naming naming = 0; naming < NR_NAMINGS; naming++) {
		next[1] = cgroup_naming(path, naming);
		next[0] = next[1] ? (char *)keys[naming] : nullptr;
		next += next[1] ? 2 : 0;
	}
	sample(text, name, (const char **)labels, joules);
	for (; next > labels + 2; next -= 2)
		g_free(next[-1]);
}

enum figure { FIGURE_OWN, FIGURE_TREE, FIGURE_IDLE };

/* Paths that were cut to the same text must be one series. */
static void add_cgroups(GString *text, const GArray *accounts, enum figure figure, const char *name, const char *help)
{
	g_autoptr(GTree) sums = g_tree_new_full(by_path, nullptr, g_free, g_free);

	for (guint i = 0; i < accounts->len; i++) {
		const struct account *account = &g_array_index(accounts, struct account, i);
		g_autofree char *path = g_strdup(account->path);

		do {
			add_to(sums, path, figure == FIGURE_IDLE ? account->idle_joules : account->joules);
		} while (figure == FIGURE_TREE && cgroup_to_parent(path));
	}
	declare(text, name, help);
	for (GTreeNode *node = g_tree_node_first(sums); node; node = g_tree_node_next(node))
		sample_cgroup(text, name, g_tree_node_key(node), *(double *)g_tree_node_value(node));
}

static void add_accounts(GString *text, const struct accounts *accounts)
{
	metric(text, "attributed_energy_joules_total", accounts->joules, "The machine's energy since attribution was turned on.");
	metric(text, "shared_energy_joules_total", accounts->shared_joules, "Idle and shared energy.");
	metric(text, "other_energy_joules_total", accounts->other_joules, "Energy of cgroups that found no room.");
	add_cgroups(text, accounts->cgroups, FIGURE_OWN, "cgroup_energy_joules_total",
		    "A cgroup's own energy above idle. It gains a child's when that is removed.");
	add_cgroups(text, accounts->cgroups, FIGURE_TREE, "cgroup_tree_energy_joules_total", "The same with all its descendants', which never jumps.");
	add_cgroups(text, accounts->cgroups, FIGURE_IDLE, "cgroup_idle_energy_joules_total",
		    "A cgroup's share of the shared energy, by its own energy in each window.");
	add_cgroups(text, accounts->ended, FIGURE_OWN, "ended_energy_joules_total", "The own energy of cgroups that were removed in the last 15 minutes.");
}

static bool run(char **, int, GError **error)
{
	g_autoptr(Link) link = link_open(error);
	g_autoptr(GString) text = g_string_new(nullptr);
	g_autoptr(Accounts) accounts = nullptr;
	struct status status;

	if (!link || !control_status(link, &status, error))
		return false;
	add_model(text, &status);
	add_learning(text, saved_read_learning());
	add_cap(text, &status.cap);
	if (!skip_cgroups) {
		FILE *attribution = fopen(KWATT_SYSFS "/attribution", "we");

		if (attribution) {
			fputs("1", attribution);
			fclose(attribution);
		}
		accounts = accounts_read(link, nullptr);
	}
	if (accounts)
		add_accounts(text, accounts);
	return output_replace(output_path ?: "-", text->str, error);
}

const struct command metrics_command = {
	.name = "metrics",
	.operands = "",
	.summary = "Print model quality, cap state and cgroup energy for Prometheus",
	.options = { options },
	.fewest_operands = 0,
	.most_operands = 0,
	.run = run,
	.describe = describe,
};
