/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_PAGE_H
#define KWATT_PAGE_H

#include "report/table.h"

/* One model's or method's outcomes. */
struct curve {
	char *name;
	GArray *outcomes;
};

struct page {
	const char *title;
	const char *summary;
	json_t *tables;			/* an array of tables */
	const struct trace *trace;	/* NULL for a page of the model alone */
	struct dynamic_range range;
	const struct curve *curves;	/* the best first */
	guint nr_curves;
	const struct model *model;	/* or NULL */
};

[[nodiscard]]
bool page_write(const struct page *page, const char *path, GError **error);

#endif /* KWATT_PAGE_H */
