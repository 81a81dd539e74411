// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Solves normal equations by factoring A = U'U, with U upper triangular. LAPACK has
 * this too, but it runs on whichever BLAS the system prefers, which may start threads.
 */

#include <cblas.h>

#include "fit/cholesky.h"
#include "fit/samples.h"

/* Up to this size, plain loops are faster than the calls of BLAS. */
constexpr int SMALL_SIZE = 128;

static VECTORISED bool factor_small(double *a, int size, size_t stride)
{
	for (int k = 0; k < size; k++) {
		double *row = a + k * stride;

		for (int i = 0; i < k; i++) {
			const double *above = a + i * stride, weight = above[k];

#pragma omp simd
			for (int j = k; j < size; j++)
				row[j] -= weight * above[j];
		}
		if (!(row[k] > 0))
			return false;

		double scale = 1 / sqrt(row[k]);

#pragma omp simd
		for (int j = k; j < size; j++)
			row[j] *= scale;
	}
	return true;
}

/* Factors the top left quarter, takes its part out of the rest, and factors what remains. */
static bool factor(double *a, int size, size_t stride)
{
	int top = size / 2, bottom = size - top;
	double *right = a + top, *corner = right + top * stride;

	if (size <= SMALL_SIZE)
		return factor_small(a, size, stride);
	if (!factor(a, top, stride))
		return false;
	cblas_dtrsm(CblasRowMajor, CblasLeft, CblasUpper, CblasTrans, CblasNonUnit, top, bottom, 1, a, stride,
		    right, stride);
	cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, bottom, top, -1, right, stride, 1, corner, stride);
	return factor(corner, bottom, stride);
}

/*
 * Replaces @values, the right-hand side, by the solution. It reads and overwrites the
 * upper triangle of @matrix, and fails if that is not positive definite.
 */
bool cholesky_solve(double *matrix, int size, double *values)
{
	if (!size)
		return true;
	if (!factor(matrix, size, size))
		return false;
	cblas_dtrsv(CblasRowMajor, CblasUpper, CblasTrans, CblasNonUnit, size, matrix, size, values, 1);
	cblas_dtrsv(CblasRowMajor, CblasUpper, CblasNoTrans, CblasNonUnit, size, matrix, size, values, 1);
	return true;
}
