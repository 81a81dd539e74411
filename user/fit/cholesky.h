/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_CHOLESKY_H
#define KWATT_CHOLESKY_H

[[nodiscard]] bool cholesky_solve(double *matrix, int size, double *values);

#endif /* KWATT_CHOLESKY_H */
