// SPDX-License-Identifier: GPL-2.0-or-later
/* What a cgroup's path says of its owner. */

#include "kernel/naming.h"

/* That one of its names, spelt as cAdvisor and kube-state-metrics spell it, or NULL. What lies inside a container is the container's. */
char *cgroup_naming(const char *path, enum naming naming)
{
	static const char *const sources[NR_NAMINGS] = {
		".*/([^/]+\\.(?:service|scope|mount|socket|swap))(?=/|$)",
		"(?<!conmon)[-/:]([0-9a-f]{64})(?:\\.scope)?(?=/|$)",
		"pod([0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}|[0-9a-f]{32})",
		"/(?:machine-qemu\\\\x2d\\d+\\\\x2d|qemu\\.slice/)([^/]+)\\.scope",
	};
	static GRegex *patterns[NR_NAMINGS];
	g_autoptr(GMatchInfo) match = nullptr;

	patterns[naming] = patterns[naming] ?: g_regex_new(sources[naming], G_REGEX_OPTIMIZE, 0, nullptr);
	if (!g_regex_match(patterns[naming], path, 0, &match))
		return nullptr;
	g_autofree char *found = g_match_info_fetch(match, 1);
	GString *name = g_string_new(found);
	if (naming == NAMING_POD || naming == NAMING_VM)
		g_string_replace(name, naming == NAMING_POD ? "_" : "\\x2d", "-", 0);
	return g_string_free(name, false);
}

/* A container's, VM's or systemd unit's name where the path tells it, and else the path. */
char *cgroup_title(const char *path)
{
	static const char *const namings[][2] = {
		{ "^/$", "kernel threads and the root cgroup" },
		{ "^.*kubepods.*pod([0-9a-f]{8})[^/]*/(?:[a-z-]+-)?([0-9a-f]{12})[0-9a-f]{52}.*", "pod \\1, container \\2" },
		{ "^.*/(docker|libpod|crio|cri-containerd|nerdctl)[-/]([0-9a-f]{12})[0-9a-f]{52}(?:\\.scope)?", "\\1 \\2" },
		{ "^.*/lxc(?:\\.payload)?[./]([^/]+)", "lxc \\1" },
		{ "^.*/machine-(?:qemu\\\\x2d\\d+\\\\x2d)?([^/]+)\\.scope", "machine \\1" },
		{ "^.*/([^/]+\\.(?:service|scope|mount|socket|swap))(?=/|$)", "\\1" },
	};
	static GRegex *patterns[G_N_ELEMENTS(namings)];

	for (size_t i = 0; i < G_N_ELEMENTS(namings); i++) {
		patterns[i] = patterns[i] ?: g_regex_new(namings[i][0], 0, 0, nullptr);
		if (g_regex_match(patterns[i], path, 0, nullptr)) {
			g_autofree char *named = g_regex_replace(patterns[i], path, -1, 0, namings[i][1], 0, nullptr);
			GString *title = g_string_new(named);

			/* systemd's spelling of a dash. */
			g_string_replace(title, "\\x2d", "-", 0);
			return g_string_free(title, false);
		}
	}
	return g_strdup(path);
}
