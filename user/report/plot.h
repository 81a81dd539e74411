/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_PLOT_H
#define KWATT_PLOT_H

#include "fail.h"

/* A gnuplot script in the making. Users' text enters it only through the functions here. */
typedef struct plot {
	GString *script;	/* settings and data */
	GString *series;	/* what follows "plot" */
	guint nr_series;
} Plot;

struct plot *plot_new(const char *x_label, const char *y_label);
void plot_series(struct plot *plot, const char *title, const char *style);
void plot_point(struct plot *plot, double x, double y);
void plot_bar(struct plot *plot, guint position, double height, const char *label);
[[nodiscard]]
bool plot_append_svg(struct plot *plot, GString *page, GError **error);
void plot_free(struct plot *plot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plot, plot_free)

#endif /* KWATT_PLOT_H */
