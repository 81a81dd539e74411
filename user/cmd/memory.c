// SPDX-License-Identifier: GPL-2.0-or-later
/* Living within a limit on memory, and ending with a message and status 1 when it runs out. */

#include <errno.h>
#include <glib.h>
#include <jansson.h>
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cmd/memory.h"

/* By default each thread gets a heap, and each heap reserves 64 MiB of address space. */
constexpr int MOST_HEAPS = 4;
constexpr rlim_t ROOM_FOR_HEAPS_BYTES = 1 << 30;

/* No output is lost by ending here, as files are replaced atomically. */
static void end_if_out_of_memory(int)
{
	static const char message[] = "kwatt: out of memory\n";

	if (errno != ENOMEM)
		return;
	[[maybe_unused]] ssize_t written = write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(1);
}

static void on_glib_error(const char *domain, GLogLevelFlags level, const char *message, void *)
{
	end_if_out_of_memory(0);
	g_log_default_handler(domain, level, message, nullptr);
}

/* When malloc() fails, GLib logs a fatal error, and BLIS aborts. */
void memory_init(void)
{
	struct rlimit space;

	/* A thread that finds no room for its heap maps a page at a time, until GLib has none left to report that in. */
	mallopt(M_ARENA_MAX, !getrlimit(RLIMIT_AS, &space) && space.rlim_cur < ROOM_FOR_HEAPS_BYTES ? 1 : MOST_HEAPS);
	json_set_alloc_funcs(g_malloc, g_free);
	g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL | G_LOG_FLAG_RECURSION, on_glib_error,
			  nullptr);
	signal(SIGABRT, end_if_out_of_memory);
}
