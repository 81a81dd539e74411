// SPDX-License-Identifier: GPL-2.0-or-later
/* Writing a result without losing what was there. */

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output.h"

/* Standard output, a pipe or a device: these are written to, never replaced. */
bool output_is_stream(const char *path)
{
	struct stat file;

	return !strcmp(path, "-") || g_str_has_prefix(path, "/dev/std") ||
	       g_str_has_prefix(path, "/dev/fd/") || (!stat(path, &file) && !S_ISREG(file.st_mode));
}

bool output_replace(const char *path, const char *text, GError **error)
{
	if (!output_is_stream(path))
		return g_file_set_contents(path, text, -1, error);
	FILE *stream = strcmp(path, "-") ? fopen(path, "a") : stdout;
	if (!stream || fputs(text, stream) < 0 || (stream == stdout ? fflush(stream) : fclose(stream)))
		return fail_errno(error, path);
	return true;
}

/* Refuses, before the work is done, an output that cannot be written. @path may be NULL. */
bool output_check(const char *path, GError **error)
{
	if (!path || !strcmp(path, "-"))
		return true;
	if (!path[0] || g_file_test(path, G_FILE_TEST_IS_DIR))
		return fail(error, "the output '%s' is not a file's name", path);
	g_autofree char *directory = g_path_get_dirname(path), *inside = g_strconcat(directory, "/.", nullptr);
	return !access(output_is_stream(path) ? path : inside, W_OK) || fail_errno(error, path);
}

/* The same, and also one that is among the inputs. */
bool output_spares(const char *path, char *const *inputs, size_t nr_inputs, GError **error)
{
	struct stat out, in;

	if (!output_check(path, error))
		return false;
	if (!path || stat(path, &out) || !S_ISREG(out.st_mode))
		return true;
	for (size_t i = 0; i < nr_inputs; i++) {
		if (!stat(inputs[i], &in) && in.st_dev == out.st_dev && in.st_ino == out.st_ino)
			return fail(error, "%s is an input, and would be overwritten", path);
	}
	return true;
}
