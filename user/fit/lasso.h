/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_LASSO_H
#define KWATT_LASSO_H

#include "fit/moments.h"

constexpr int LASSO_STEPS = 100;

/* For standardised features and a standardised target. */
typedef struct lasso_path {
	guint count;
	double lambda[LASSO_STEPS];	/* falling */
	double unexplained[LASSO_STEPS];
	double *slopes;			/* a row for each step */
} LassoPath;

struct lasso_path *lasso_path(const struct moments *moments);
guint lasso_select(const struct moments *moments, guint *chosen);
void lasso_path_free(struct lasso_path *path);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LassoPath, lasso_path_free)

#endif /* KWATT_LASSO_H */
