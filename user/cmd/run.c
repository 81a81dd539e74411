// SPDX-License-Identifier: GPL-2.0-or-later

#include "cmd/cmd.h"
#include "output.h"
#include "report/runs.h"

constexpr int COMPARED_RUNS = 30;
/* As with env and timeout, these are statuses that commands seldom give. */
constexpr int STATUS_REGRESSED = 123;
constexpr int STATUS_OWN_FAILURE = 125;

static struct runner runner;
static struct runs_report report = { .runner = &runner, .grams_per_kwh = NAN, .price_per_kwh = NAN, .threshold_pct = NAN };
static char *output_path, *baseline_path, *against;
static int warmups, repeats;

static const GOptionEntry options[] = {
	{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path, "Write the figures here, not to standard error", "FILE" },
	{ "json", 0, 0, G_OPTION_ARG_NONE, &cmd_wants_json, "Print JSON, for scripts and for --baseline", nullptr },
	{ "warmup", 'w', 0, G_OPTION_ARG_INT, &warmups, "First run it so many times, unmeasured", "N" },
	{ "repeat", 'r', 0, G_OPTION_ARG_INT, &repeats, "Measure it so many times (default 1, or 30 to compare)", "N" },
	{ "against", 0, 0, G_OPTION_ARG_FILENAME, &against, "Compare with another command, in turns. It is split into words, with no shell", "COMMAND" },
	{ "baseline", 0, 0, G_OPTION_ARG_FILENAME, &baseline_path, "Compare with the JSON of an earlier run", "FILE" },
	{ "threshold", 0, 0, G_OPTION_ARG_DOUBLE, &report.threshold_pct, "Exit with 123 if it surely takes over this much more energy", "PERCENT" },
	{ "intensity", 0, 0, G_OPTION_ARG_DOUBLE, &report.grams_per_kwh, "Add CO2e, at this many grams a kWh", "GRAMS" },
	{ "price", 0, 0, G_OPTION_ARG_DOUBLE, &report.price_per_kwh, "Add the cost, at this much a kWh", "PRICE" },
	{}
};

static char *describe(void)
{
	return g_strdup("The exit status is the command's. It is 125 if kwatt itself fails, 126 or 127 if the command\n"
			"cannot be run, and 123 if it is over the threshold. With no module it works from a guess.\n");
}

static bool check_options(GError **error)
{
	bool compares = against || baseline_path;

	if (warmups < 0 || repeats < 0 || report.threshold_pct < 0 || report.grams_per_kwh < 0 || report.price_per_kwh < 0)
		return fail(error, "--warmup, --repeat, --threshold, --intensity and --price must not be negative");
	if ((against && baseline_path) || (!compares && !isnan(report.threshold_pct)))
		return fail(error, "a comparison, and so --threshold, takes one of --against and --baseline");
	if (compares && repeats && repeats < 3)
		return fail(error, "a comparison needs a --repeat of 3 or more");
	repeats = repeats ?: compares ? COMPARED_RUNS : 0;
	return output_check(output_path, error);
}

/* Two commands take turns, and each goes first in every other round, so that a drift favours neither. */
static bool measure_all(struct runner *r, char **command, char **rival, GError **error)
{
	for (int round = -warmups; round < MAX(repeats, 1); round++) {
		for (int turn = 0; turn < (rival ? 2 : 1); turn++) {
			bool is_rival = rival && turn != (round & 1);
			struct measurement m;

			if (!runner_measure(r, is_rival ? rival : command, repeats && round >= 0, &m, error))
				return false;
			if (round >= 0)
				runs_add(is_rival ? &report.baseline : &report.runs, &m);
			if ((r->status || r->interrupted) && (repeats || round < 0)) {
				r->status = r->status ?: 128 + SIGINT;
				return fail(error, "%s ended with status %d, so there are no figures", (is_rival ? rival : command)[0], r->status);
			}
		}
	}
	return true;
}

static bool write_report(GError **error)
{
	g_autofree char *text = cmd_wants_json ? runs_json(&report) : runs_text(&report);

	if (output_path)
		return output_replace(output_path, text, error);
	fputs(text, stderr);
	return true;
}

static bool run(char **command, int, GError **error)
{
	g_auto(GStrv) rival = nullptr;
	g_autoptr(Gauge) gauge = check_options(error) ? gauge_open(true, error) : nullptr;

	if (!gauge || (baseline_path && !runs_read(&report.baseline, baseline_path, gauge, error)))
		return false;
	if (against && !g_shell_parse_argv(against, nullptr, &rival, error))
		return fail_in(error, "--against: ");
	runner_init(&runner, gauge);
	bool measured = measure_all(&runner, command, rival, error);
	if (!measured || !write_report(error)) {
		cmd_exit_status = measured ? 0 : runner.status;
		return false;
	}
	cmd_exit_status = runs_regressed(&report) ? STATUS_REGRESSED : runner.status;
	return !runs_regressed(&report) || fail(error, "it takes more energy than the baseline, by over %g%%", report.threshold_pct);
}

const struct command run_command = {
	.name = "run",
	.operands = "[--] COMMAND...",
	.summary = "Run a command, and say what energy it and the machine took",
	.options = { options },
	.fewest_operands = 1,
	.most_operands = G_MAXINT,
	.run = run,
	.describe = describe,
	.wraps_command = true,
	.failure_status = STATUS_OWN_FAILURE,
};
