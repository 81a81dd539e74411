// SPDX-License-Identifier: GPL-2.0-or-later
/* Meters that print watts, a line at a time: a command, ipmitool, a pipe, or the user. */

#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <unistd.h>

#include "group.h"
#include "meter/field.h"
#include "meter/source.h"

constexpr int MOST_LINE_BYTES = 65536;
/* A command that ends is run again, but no more often than this. */
constexpr double RERUN_S = 0.5;

struct lines {
	int file;		/* -1 between two runs of the command */
	GString *line;
	char *command;		/* or NULL */
	struct group *group;
	double started_s;
	struct fields *fields;
};

/* 1 for a whole line, 0 if none has come yet, -1 at the end. It reads no further, as a person may type ahead. */
static int read_line(struct lines *l)
{
	char byte;

	while (poll(&(struct pollfd){ .fd = l->file, .events = POLLIN }, 1, 0) > 0) {
		if (read(l->file, &byte, 1) != 1)
			return l->line->len ? 1 : -1;
		if (byte == '\n' || byte == '\r' || l->line->len == MOST_LINE_BYTES)
			return 1;
		g_string_append_c(l->line, g_ascii_isprint(byte) || byte == '\t' ? byte : ' ');
	}
	return 0;
}

/* Whatever has come since the last poll is one reading. A line that was cut in transit is dropped. */
static bool take_lines(struct meter *meter, double now_s, bool *ended, GError **error)
{
	struct lines *l = meter->source;
	double sum = 0, watts;
	int count = 0, got;

	while ((got = read_line(l)) > 0 && monotonic_s() < now_s + RERUN_S) {
		if (!fields_parse(l->fields, l->line->str, &watts, meter->heard_s ? nullptr : error)) {
			if (!meter->heard_s)
				return fail_in(error, "%s: ", meter->name);
			meter->dropped++;
		} else if (!isnan(watts) && !meter_is_reading(watts)) {
			if (!meter_note_power(meter, now_s, watts, error))
				return false;
		} else if (!isnan(watts)) {
			sum += watts;
			count++;
		}
		g_string_truncate(l->line, 0);
	}
	if (got > 0)
		g_string_truncate(l->line, 0);
	*ended = got < 0;
	return !count || meter_note_power(meter, now_s, sum / count, error);
}

static bool poll_pipe(struct meter *meter, double now_s, GError **error)
{
	bool ended;

	return take_lines(meter, now_s, &ended, error) && (!ended || fail(error, "%s: the meter has ended", meter->name));
}

/* A command that has worked may fail now and then, as networks do, until our patience ends. */
static bool poll_command(struct meter *meter, double now_s, GError **error)
{
	struct lines *l = meter->source;
	bool ended = false;

	if (l->file >= 0 && !take_lines(meter, now_s, &ended, error))
		return false;
	if (ended) {
		close(l->file);
		l->file = -1;
	}
	if (l->file >= 0 || (l->group && group_is_running(l->group)))
		return true;
	if (l->group && !meter->heard_s)
		return fail(error, "%s: '%.*s' %s", meter->name, (int)strcspn(l->command, "|"), l->command, l->group->status ? "failed" : "printed no watts");
	if (l->group && now_s < l->started_s + RERUN_S)
		return true;
	l->started_s = now_s;
	l->group = l->group ?: group_new(nullptr, error);
	return l->group && group_spawn(l->group, (char *[]){ "/bin/sh", "-c", l->command, nullptr }, &l->file, error);
}

/* After a slip of the keys it goes on waiting, and counts a dropped sample for the caller to ask again. */
static bool poll_user(struct meter *meter, double now_s, GError **error)
{
	struct lines *l = meter->source;
	int got = meter->awaits_number ? read_line(l) : 0;
	double watts;

	if (got <= 0)
		return !got || fail(error, "manual: there is no more input");
	if (fields_parse(l->fields, l->line->str, &watts, nullptr) && meter_is_reading(watts))
		meter->awaits_number = !meter_note_power(meter, now_s, watts, nullptr);
	else
		meter->dropped++;
	g_string_truncate(l->line, 0);
	return true;
}

static void free_lines(void *data)
{
	struct lines *l = data;

	g_clear_pointer(&l->group, group_end);
	if (l->file > STDIN_FILENO)
		close(l->file);
	g_string_free(l->line, true);
	fields_free(l->fields);
	g_free(l->command);
	g_free(l);
}

static struct meter *lines_meter(const char *name, int file, const char *command, const char *field)
{
	struct meter *meter = meter_new(name, "wall");
	struct lines lines = {
		.file = file,
		.line = g_string_new(nullptr),
		.command = g_strdup(command),
		.fields = fields_new(field),
	};

	meter->source = g_memdup2(&lines, sizeof(lines));
	meter->free_source = free_lines;
	meter->poll = command ? poll_command : poll_pipe;
	meter->reads_stdin = file == STDIN_FILENO;
	return meter;
}

struct meter *command_meter(const char *command, const char *field, GError **error)
{
	if (!g_regex_match_simple("\\bkwatt +(status|watch|metrics|top)\\b|/(platform|powercap)/kwatt\\b|sensors +kwatt-",
				  command, 0, 0) && !(strstr(command, "intel-rapl") && meter_rapl_is_ours()))
		return lines_meter("command", -1, command, field);
	fail(error, "'%s' reads kwatt's own estimate, not a meter", command);
	return nullptr;
}

/* A BMC whose reading is deactivated goes on printing an old one, and says so only further down. */
struct meter *ipmi_meter(void)
{
	return lines_meter("ipmi", -1, "ipmitool dcmi power reading | awk '/Instantaneous/ { line = $0 } /deactivated/ { line = \"\"; "
			   "print \"the reading is deactivated: run ipmitool dcmi power activate\" >\"/dev/stderr\" } END { print line }'",
			   nullptr);
}

void ipmi_find_meters(GPtrArray *meters)
{
	if (g_file_test("/dev/ipmi0", G_FILE_TEST_EXISTS))
		g_ptr_array_add(meters, ipmi_meter());
}

/* With nobody writing yet, a FIFO neither blocks the opening nor polls as ready. */
struct meter *pipe_meter(const char *path, const char *field, GError **error)
{
	int file = strcmp(path, "-") ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : STDIN_FILENO;

	if (file >= 0)
		return lines_meter(file ? path : "standard input", file, nullptr, field);
	fail_errno(error, path);
	return nullptr;
}

/* It is polled only as windows end, so that a number covers whole windows. */
struct meter *manual_meter(void)
{
	struct meter *meter = lines_meter("manual", STDIN_FILENO, nullptr, nullptr);

	meter->poll = poll_user;
	meter->poll_ms = G_MAXINT;
	meter->is_manual = true;
	series_add(meter->series, monotonic_s(), NAN);
	return meter;
}
