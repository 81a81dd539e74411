// SPDX-License-Identifier: GPL-2.0-or-later

#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/cmd.h"
#include "kernel/accounts.h"
#include "kernel/cgroup.h"
#include "kernel/control.h"
#include "meter/meter.h"
#include "output.h"
#include "sysfs.h"

constexpr int FINE_POLL_NS = 500000000;
constexpr int COARSE_POLL_NS = 50000000;
/* A shorter stretch says little about a peak. */
constexpr double LEAST_PEAK_S = 0.1;
/* hwmon is refreshed once a second unless root has slowed it. */
constexpr int MOST_WAIT_S = 3;

static char *output_path;

static const GOptionEntry options[] = {
	{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path, "Write the figures here, not to standard error", "FILE" },
	{ "json", 0, 0, G_OPTION_ARG_NONE, &cmd_wants_json, "Print JSON, for scripts", nullptr },
	{}
};

struct usage {
	double joules;
	double peak_watts;
};

struct tracker {
	struct link *link;
	struct scope *scope;		/* NULL without privilege or cgroups */
	struct accounts *accounts;	/* the last read; NULL without privilege */
	GArray *series;			/* of hwmon's watts, then */
	double hwmon_joules;
	double seconds;
	struct usage machine, command;
	bool lost;
	sigset_t signals, old_mask;
};

static void add_usage(struct usage *usage, double joules, double seconds)
{
	usage->joules += joules;
	if (seconds >= LEAST_PEAK_S)
		usage->peak_watts = fmax(usage->peak_watts, joules / seconds);
}

static void sample_accounts(struct tracker *t)
{
	struct accounts *now = accounts_read(t->link, nullptr);
	g_autoptr(Accounts) growth = now ? accounts_since(now, t->accounts) : nullptr;
	double joules = 0;

	t->lost |= !now;
	if (!now)
		return;
	for (guint i = 0; t->scope && i < growth->cgroups->len; i++) {
		const struct account *account = &g_array_index(growth->cgroups, struct account, i);

		joules += strstr(account->path, t->scope->name) ? account->joules : 0;
	}
	add_usage(&t->machine, growth->joules, growth->seconds);
	add_usage(&t->command, joules, growth->seconds);
	t->seconds += growth->seconds;
	accounts_free(t->accounts);
	t->accounts = now;
}

/* Each refresh of hwmon has the mean since the one before. Returns whether there was one. */
static bool sample_hwmon(struct tracker *t)
{
	g_auto(GStrv) chips = sysfs_glob(KWATT_SYSFS "/hwmon/hwmon*");
	double joules = chips[0] ? sysfs_number(chips[0], "energy1_input") / 1e6 : NAN, watts;

	t->lost |= isnan(joules);
	if (isnan(joules) || joules == t->hwmon_joules)
		return false;
	watts = sysfs_number(chips[0], "power1_input") / 1e6;
	t->hwmon_joules = joules;
	if (t->series->len)
		t->machine.peak_watts = fmax(t->machine.peak_watts, watts);
	series_add(t->series, monotonic_s(), watts);
	return true;
}

/* The last refresh may be from before the end, so this waits for the next. */
static void finish_hwmon(struct tracker *t, double start_s)
{
	t->seconds = monotonic_s() - start_s;
	while (!t->lost && !sample_hwmon(t) && monotonic_s() < start_s + t->seconds + MOST_WAIT_S)
		g_usleep(COARSE_POLL_NS / 1000);
	t->machine.joules = t->seconds * series_mean(t->series, start_s, start_s + t->seconds);
}

static bool start_tracking(struct tracker *t, GError **error)
{
	g_autoptr(GError) refusal = nullptr;

	if (!accounts_hold(t->link, &refusal)) {
		t->hwmon_joules = NAN;
		sample_hwmon(t);
		return true;
	}
	t->scope = scope_new(&refusal);
	if (!t->scope)
		cmd_note("only the machine's figures can be had: %s", refusal->message);
	t->accounts = accounts_read(t->link, error);
	return t->accounts;
}

static void prepare_child(void *data)
{
	struct tracker *t = data;

	if (t->scope && write(t->scope->procs, "0", 1) != 1)
		dprintf(STDERR_FILENO, "kwatt: the command cannot join its cgroup, so its own figures are 0\n");
	sigprocmask(SIG_SETMASK, &t->old_mask, nullptr);
}

/* A signal from the terminal has reached the command by itself. */
static int wait_for(struct tracker *t, GPid child)
{
	const struct timespec period = { 0, t->accounts ? FINE_POLL_NS : COARSE_POLL_NS };
	siginfo_t info;
	int status;

	while (waitpid(child, &status, WNOHANG) != child) {
		int number = sigtimedwait(&t->signals, &info, &period);

		if (number > 0 && number != SIGCHLD && info.si_code <= 0)
			kill(child, number);
		else if (number < 0 && t->accounts)
			sample_accounts(t);
		else if (number < 0)
			sample_hwmon(t);
	}
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static bool track(struct tracker *t, char **command, GError **error)
{
	static const int numbers[] = { SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 };
	GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CHILD_INHERITS_STDIN |
			    G_SPAWN_LEAVE_DESCRIPTORS_OPEN;
	GPid child;

	sigemptyset(&t->signals);
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		sigaddset(&t->signals, numbers[i]);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &t->signals, &t->old_mask);
	if (!start_tracking(t, error))
		return false;
	double start_s = monotonic_s();
	if (!g_spawn_async(nullptr, command, nullptr, flags, prepare_child, t, &child, error)) {
		cmd_exit_status = (*error)->code == G_SPAWN_ERROR_NOENT ? 127 : 126;
		return false;
	}
	cmd_exit_status = wait_for(t, child);
	if (!t->accounts)
		finish_hwmon(t, start_s);
	else
		sample_accounts(t);
	return !(t->lost || isnan(t->machine.joules)) || fail(error, "the reading was lost while the command ran");
}

static json_t *add_usage_line(GString *text, const char *title, struct usage usage, double seconds, const char *remark)
{
	double mean_watts = usage.joules / seconds, peak_watts = fmax(usage.peak_watts, mean_watts);

	g_string_append_printf(text, "%-8s %10.3f J %9.3f W mean %9.3f W peak%s\n", title, usage.joules, mean_watts, peak_watts, remark);
	return json_pack("{s:o s:o s:o}", "joules", json_figure(usage.joules), "mean_watts", json_figure(mean_watts),
			 "peak_watts", json_figure(peak_watts));
}

static bool report(const struct tracker *t, bool uncalibrated, GError **error)
{
	g_autoptr(GString) text = g_string_new(nullptr);
	json_t *machine = add_usage_line(text, "machine", t->machine, t->seconds, t->accounts ? "" : "  (by hwmon's 1 s means)");
	json_t *command = t->scope ? add_usage_line(text, "command", t->command, t->seconds, "  (above idle)") : json_null();
	g_autofree char *json = json_to_text(json_pack("{s:o s:o s:o s:b s:i}", "seconds", json_figure(t->seconds), "machine", machine,
						       "command", command, "uncalibrated", uncalibrated, "status", cmd_exit_status));

	g_string_append_printf(text, "%-8s %10.3f s%s\n", "elapsed", t->seconds, uncalibrated ? "  (the model is uncalibrated)" : "");
	if (output_path)
		return output_replace(output_path, cmd_wants_json ? json : text->str, error);
	fputs(cmd_wants_json ? json : text->str, stderr);
	return true;
}

static bool run(char **command, int, GError **error)
{
	g_autoptr(Link) link = link_open(error);
	g_autoptr(GArray) series = series_new();
	struct tracker t = { .link = link, .series = series };
	struct status status;

	if (!link || !control_status(link, &status, error))
		return false;
	if (status.no_data[0])
		return fail(error, "no reading: %s", status.no_data);
	bool ok = track(&t, command, error) && report(&t, isnan(status.error_pct), error);
	g_clear_pointer(&t.scope, scope_free);
	g_clear_pointer(&t.accounts, accounts_free);
	return ok;
}

const struct command run_command = {
	"run", "[--] COMMAND...", "Run a command, and say what energy it and the machine took", { options }, 1, G_MAXINT, run,
	nullptr, true
};
