/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_FIELD_H
#define KWATT_FIELD_H

#include "fail.h"

struct fields {
	GStrv names;		/* of the columns or keys to add up, or NULL */
	GStrv header;		/* the cells of the last line with no number, or NULL */
	GRegex *with_unit, *alone;
};

struct fields *fields_new(const char *names);
[[nodiscard]]
bool fields_parse(struct fields *fields, const char *line, double *watts, GError **error);
void fields_free(struct fields *fields);

#endif /* KWATT_FIELD_H */
