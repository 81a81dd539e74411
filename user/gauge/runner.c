// SPDX-License-Identifier: GPL-2.0-or-later
/* Running a command beside a gauge. */

#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "gauge/runner.h"
#include "meter/meter.h"

constexpr double LAP_S = 0.25;
/* A shorter stretch says little about a peak. */
constexpr double LEAST_PEAK_S = 0.1;
/* Slopes that miss the model by more than this factor are from another load, and divide worse than CPU time does. */
constexpr double STALE_SLOPES = 1.5;

struct tally {
	struct lap sum;
	struct measurement measurement;
	double next_lap_s;
};

/* Orphans come to us, so that their time counts and we can tell that they are there. */
void runner_init(struct runner *r, struct gauge *gauge)
{
	static const int numbers[] = { SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 };

	*r = (struct runner){ .gauge = gauge };
	sigemptyset(&r->signals);
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		sigaddset(&r->signals, numbers[i]);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &r->signals, &r->old_mask);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static double children_cpu_s(void)
{
	struct rusage usage;

	getrusage(RUSAGE_CHILDREN, &usage);
	return usage.ru_utime.tv_sec + usage.ru_stime.tv_sec + (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

static bool add_lap(struct runner *r, struct tally *t, double least_busy_s, GError **error)
{
	struct measurement *m = &t->measurement;
	struct lap lap;

	t->next_lap_s = monotonic_s() + LAP_S;
	if (!gauge_lap(r->gauge, least_busy_s, &lap, error))
		return false;
	if (lap.covered_s >= LEAST_PEAK_S) {
		m->machine.peak_watts = fmax(m->machine.peak_watts, lap.joules / lap.covered_s);
		m->command.peak_watts = fmax(m->command.peak_watts, lap.descendant_joules / lap.covered_s);
	}
	t->sum = (struct lap){
		t->sum.seconds + lap.seconds, t->sum.joules + lap.joules, t->sum.covered_s + lap.covered_s,
		t->sum.dynamic_joules + (lap.busy_s ? lap.dynamic_joules : lap.descendant_joules), t->sum.busy_s + lap.busy_s,
		t->sum.slope_joules + (lap.busy_s ? lap.slope_joules : lap.descendant_joules), t->sum.descendant_joules + lap.descendant_joules,
	};
	return true;
}

/* Returns whether @child has ended. */
static bool reap(struct runner *r, pid_t child)
{
	bool ended = false;
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		if (pid == child)
			r->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
		ended |= pid == child;
	}
	r->left_running |= ended && !pid;
	return ended;
}

/* The command is waited for even if the reading is lost. A signal from the terminal has reached it by itself. */
static bool run_once(struct runner *r, char **command, struct tally *t, GError **error)
{
	posix_spawnattr_t attributes;
	bool ok = true;
	pid_t child;

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &r->old_mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	errno = posix_spawnp(&child, command[0], nullptr, &attributes, command, environ);
	/* As in a shell, a file with no "#!" is a script. */
	if (errno == ENOEXEC) {
		g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

		g_strv_builder_add_many(builder, "sh", "-c", "\"$0\" \"$@\"", nullptr);
		g_strv_builder_addv(builder, (const char **)command);
		g_auto(GStrv) by_shell = g_strv_builder_end(builder);
		errno = posix_spawn(&child, "/bin/sh", nullptr, &attributes, by_shell, environ);
	}
	if (errno) {
		r->status = errno == ENOENT ? 127 : 126;
		return fail_errno(error, command[0]);
	}
	do {
		double left_s = fmax(t->next_lap_s - monotonic_s(), 0);
		siginfo_t info;
		int number = sigtimedwait(&r->signals, &info, &(struct timespec){ 0, ok ? left_s * 1e9 : LAP_S * 1e9 });

		if (number > 0 && number != SIGCHLD && info.si_code <= 0)
			kill(child, number);
		r->interrupted |= number > 0 && number != SIGCHLD && number != SIGUSR1 && number != SIGUSR2;
		ok = ok && (monotonic_s() < t->next_lap_s || add_lap(r, t, 0, error));
	} while (!reap(r, child));
	return ok;
}

/* The model says how much energy was above idle, and the slopes or else CPU time say whose it was. */
static double command_joules(const struct gauge *gauge, const struct lap *sum, double cpu_s)
{
	bool by_slopes = sum->descendant_joules > 0 && fabs(log(sum->slope_joules / sum->dynamic_joules)) < log(STALE_SLOPES);

	if (gauge->kind == GAUGE_COARSE)
		return NAN;
	return sum->dynamic_joules * fmin(by_slopes ? sum->descendant_joules / sum->slope_joules : cpu_s / sum->busy_s, 1);
}

/* If it @may_repeat, a command that is too short for the gauge runs until it is long enough. It stops at a failure. */
bool runner_measure(struct runner *r, char **command, bool may_repeat, struct measurement *m, GError **error)
{
	double cpu_s = children_cpu_s();
	struct tally t = { .next_lap_s = monotonic_s() + LAP_S };
	guint runs = 0;

	if (!gauge_start(r->gauge, error))
		return false;
	do {
		if (!run_once(r, command, &t, error))
			return false;
		runs++;
	} while (r->gauge->kind == GAUGE_COARSE && may_repeat && !t.sum.covered_s && !r->status && !r->interrupted);
	cpu_s = children_cpu_s() - cpu_s;
	if (!add_lap(r, &t, cpu_s - t.sum.busy_s, error))
		return false;
	*m = t.measurement;
	m->seconds = t.sum.seconds / runs;
	m->machine.joules = t.sum.covered_s ? t.sum.joules / t.sum.covered_s * m->seconds : NAN;
	m->command.joules = command_joules(r->gauge, &t.sum, cpu_s);
	return true;
}
