/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Errors travel up as GErrors whose code is an errno, and only cmd/ prints them. */
#ifndef KWATT_FAIL_H
#define KWATT_FAIL_H

#include <errno.h>
#include <glib.h>

#define KWATT_ERROR g_quark_from_static_string("kwatt")

static inline bool failed(void)
{
	return false;
}

/* These set @error and yield false. */
#define fail_with(error, code, ...) (g_set_error(error, KWATT_ERROR, code, __VA_ARGS__), failed())
#define fail(error, ...) fail_with(error, EINVAL, __VA_ARGS__)

static inline bool fail_errno(GError **error, const char *what)
{
	int code = errno;

	return fail_with(error, code, "%s: %s", what, g_strerror(code));
}

/* Says where the error that is already set happened. */
#define fail_in(error, ...) (g_prefix_error(error, __VA_ARGS__), failed())
#define fail_at(error, path, line, ...) \
	(g_set_error(error, KWATT_ERROR, EINVAL, __VA_ARGS__), fail_in(error, "%s:%zu: ", path, (size_t)(line)))

/* What is worth telling, but is no error, travels up in an array of strings. */
#define add_note(notes, ...) g_ptr_array_add(notes, g_strdup_printf(__VA_ARGS__))

#endif /* KWATT_FAIL_H */
