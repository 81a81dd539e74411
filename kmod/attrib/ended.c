// SPDX-License-Identifier: GPL-2.0-only
/* A job may start and end between two looks at the accounts. So a removed cgroup's name and energy stay for a while. */

#include "attrib/ended.h"

#define KEPT_NS (15ULL * 60 * NSEC_PER_SEC)

/* A job that runs again under the same path adds to its line. With no room, the oldest line goes. */
void kwatt_ended_add(struct kwatt_ended *ended, struct cgroup *cgroup, u64 uj)
{
	struct kwatt_ended_line *line, *oldest = ended->lines, *end = ended->lines + ended->count;
	char path[KWATT_ENDED_PATH_BYTES] = "";

	cgroup_path(cgroup, path, sizeof(path));
	for (line = ended->lines; line < end && strcmp(line->path, path); line++)
		oldest = line->at_ns < oldest->at_ns ? line : oldest;
	if (line == end) {
		line = ended->count < KWATT_MAX_ENDED ? &ended->lines[ended->count++] : oldest;
		line->uj = 0;
		strscpy(line->path, path, sizeof(line->path));
	}
	line->uj += uj;
	line->at_ns = ktime_get_ns();
}

void kwatt_ended_expire(struct kwatt_ended *ended)
{
	u64 now_ns = ktime_get_ns();

	for (u32 i = ended->count; i--;) {
		if (now_ns - ended->lines[i].at_ns > KEPT_NS)
			memmove(&ended->lines[i], &ended->lines[--ended->count], sizeof(ended->lines[i]));
	}
}
