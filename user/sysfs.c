// SPDX-License-Identifier: GPL-2.0-or-later
/* Finding and reading small files. */

#include <glob.h>
#include <math.h>

#include "sysfs.h"

/* The file's text without its newline, or NULL if it cannot be read. */
char *sysfs_read(const char *directory, const char *name)
{
	g_autofree char *path = g_build_filename(directory, name, nullptr);
	char *text;

	return g_file_get_contents(path, &text, nullptr, nullptr) ? g_strstrip(text) : nullptr;
}

/* NaN if the file has none. */
double sysfs_number(const char *directory, const char *name)
{
	g_autofree char *text = sysfs_read(directory, name);
	char *end = nullptr;
	double value = text ? g_ascii_strtod(text, &end) : NAN;

	return text && end > text && !*end ? value : NAN;
}

bool sysfs_says(const char *directory, const char *name, const char *text)
{
	g_autofree char *found = sysfs_read(directory, name);

	return !g_strcmp0(found, text);
}

/* The paths that match, sorted; never NULL. */
GStrv sysfs_glob(const char *format, ...)
{
	glob_t found;
	va_list args;

	va_start(args, format);
	g_autofree char *pattern = g_strdup_vprintf(format, args);
	va_end(args);
	GStrv paths = glob(pattern, 0, nullptr, &found) ? g_new0(char *, 1) : g_strdupv(found.gl_pathv);
	globfree(&found);
	return paths;
}
