// SPDX-License-Identifier: GPL-2.0-or-later

#include <math.h>
#include <poll.h>

#include "cmd/cmd.h"
#include "report/cap.h"
#include "saved.h"

static struct cap_request request = { .guard_pct = NAN, .window_s = NAN };
static gboolean follow, save;

static const GOptionEntry options[] = {
	{ "guard", 0, 0, G_OPTION_ARG_DOUBLE, &request.guard_pct, "Stay this far under the cap (default: 1.25 times the model's error, from 2.5)", "PERCENT" },
	{ "window", 0, 0, G_OPTION_ARG_DOUBLE, &request.window_s, "The cap is on the mean over this long (0.2 to 10, default 1)", "SECONDS" },
	{ "force", 0, 0, G_OPTION_ARG_NONE, &request.force, "Cap by an uncalibrated model", nullptr },
	{ "save", 0, 0, G_OPTION_ARG_NONE, &save, "Also keep it, or its absence, for the next boot", nullptr },
	{ "follow", 'f', 0, G_OPTION_ARG_NONE, &follow, "Go on to print each change of its state", nullptr },
	{ "json", 0, 0, G_OPTION_ARG_NONE, &cmd_wants_json, "Print JSON, for scripts", nullptr },
	{}
};

static bool set(struct link *link, const char *text, GError **error)
{
	char *unit;

	request.watts = g_ascii_strtod(text, &unit);
	if (g_ascii_strcasecmp(text, "off") && (!(request.watts > 0 && request.watts <= KWATT_MAX_UW / 1e6) ||
						!g_regex_match_simple("^ ?[wW]?$", unit, 0, 0)))
		return fail(error, "'%s' is neither 'off' nor watts up to 100000, such as 45 or 7.5", text);
	if (request.guard_pct < 0 || request.guard_pct > KWATT_MAX_GUARD_PPM / 1e4)
		return fail(error, "--guard must be from 0 to %g percent", KWATT_MAX_GUARD_PPM / 1e4);
	request.window_s = isnan(request.window_s) ? 1 : CLAMP(request.window_s, 0, G_MAXINT16);
	return control_cap(link, &request, error) && (!save || saved_write_cap(&request, error));
}

static bool show(const struct cap_status *cap, GError **error)
{
	if (cmd_wants_json)
		cmd_print_json_line(cap_json(cap));
	else
		cap_print(cap);
	return !fflush(stdout) || fail_errno(error, "standard output");
}

static bool run(char **operands, int count, GError **error)
{
	g_autoptr(Link) link = link_open(error);
	g_autoptr(Link) events = link && follow ? link_open(error) : nullptr;
	struct status status;

	if (!count && (request.force || save || !isnan(request.guard_pct) || !isnan(request.window_s)))
		return link && fail(error, "--guard, --window, --force and --save go with WATTS");
	if (!link || (count && !set(link, operands[0], error)) ||
	    (follow && !(events && control_follow_cap(events, &status, error))) ||
	    !control_status(link, &status, error) || !show(&status.cap, error))
		return false;
	/* A module that goes says nothing, so it is asked now and then. */
	while (follow) {
		bool has_event = poll(&(struct pollfd){ nl_socket_get_fd(events->socket), POLLIN, 0 }, 1, 2000) > 0;

		if (has_event ? !link_receive(events, error) || !show(&status.cap, error) : !control_status(link, &status, error))
			return false;
	}
	return true;
}

const struct command cap_command = {
	.name = "cap",
	.operands = "[WATTS | off]",
	.summary = "Keep the machine's power under a cap, or show the cap",
	.options = { options },
	.fewest_operands = 0,
	.most_operands = 1,
	.run = run,
	.describe = nullptr,
};
