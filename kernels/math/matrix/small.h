// Products and factorisations that any kernel can call, on private arrays in C order. They run the
// algorithms of clsize.linalg's kernels, and have their conventions and statuses. Inputs are left
// as they are, and must not overlap results.
//
// M, N         the rows and columns of `a`, or of a product
// K            the terms of a product's sums, the right-hand sides, or the columns of Q or U
#pragma once

#define TEAM 1
#define ACROSS 1
#define SPACE private
#define PACK_FIELDS
#define PANEL (UNROLLED || N < 4 ? N : 4)
#define TILE_ROWS 4
#define TILE_COLUMNS 2
#define STRIP 2
#include "math/matrix/unrolling.h"
#include "math/scalar.h"

INLINE void small_matmul(const scalar *a, const scalar *b, scalar *c) {
    UNROLL_OUTER for (int i = 0; i < M; i++)
        UNROLL for (int j = 0; j < N; j++) {
            scalar sum = SCALAR_ZERO;
            UNROLL for (int k = 0; k < K; k++) sum = plus_times(sum, a[i * K + k], b[k * N + j]);
            c[i * N + j] = sum;
        }
}

#if !INTEGER
#include "math/matrix/cholesky.h"
#include "math/matrix/lu.h"

#define DECLARE_PACK(rows, columns, spare) \
    scalar words[(rows) * (columns) + (spare)]; \
    Pack pack = {{words, columns, 1}, words + (rows) * (columns)}

INLINE void take(Matrix to, const scalar *from, int rows, int columns) {
    EACH_STEP(i, 0, rows) EACH(j, 0, columns) AT(to, i, j) = from[i * columns + j];
}

INLINE lane give(scalar *to, Matrix from, int rows, int columns, int part, lane status) {
    EACH_STEP(i, 0, rows) EACH(j, 0, columns)
        to[i * columns + j] = result_at(from, i, j, part, status);
    return status;
}

INLINE lane give_reals(lane *to, Matrix row, lane status) {
    EACH(j, 0, N) to[j] = RE(result_at(row, 0, j, ALL, status));
    return status;
}

#if K == 0
#include "math/matrix/hermitian.h"

INLINE lane small_cholesky(const scalar *a, scalar *lower) {
    DECLARE_PACK(N, N, 0);
    take(transposed(pack.matrix), a, N, N);
    return give(lower, transposed(pack.matrix), N, N, LOWER, factor_cholesky(pack));
}

INLINE lane small_lu_factor(const scalar *a, scalar *lu, lane *pivots) {
    DECLARE_PACK(N, N, N);
    take(pack.matrix, a, N, N);
    factor_lu(pack, true);
    give(lu, pack.matrix, N, N, ALL, give_reals(pivots, matrix_at(pack.spare, N), splat(0)));
    return first_zero_pivot(pack.matrix);
}

INLINE Product determinant_of_array(const scalar *a) {
    DECLARE_PACK(N, N, N);
    take(pack.matrix, a, N, N);
    return determinant(pack);
}

INLINE void small_det(const scalar *a, scalar *det) { *det = value_of(determinant_of_array(a)); }

INLINE void small_slogdet(const scalar *a, scalar *sign, lane *logarithm) {
    Product product = determinant_of_array(a);
    *sign = sign_of_product(product), *logarithm = logarithm_of(product);
}

// Here and in small_svd, vectors that are not wanted are null.
INLINE lane small_eigh(const scalar *a, lane *values, scalar *vectors) {
    DECLARE_PACK(N, N + 1, 4 * N);
    take(corner(pack.matrix, 0, 1), a, N, N);
    lane status = decompose_hermitian(pack, vectors != 0);
    if (vectors) give(vectors, pack.matrix, N, N, ALL, status);
    return give_reals(values, matrix_at(pack.spare, N), status);
}

#else
#include "math/matrix/bidiagonal.h"

INLINE lane small_solve(const scalar *a, const scalar *b, scalar *x) {
    DECLARE_PACK(N, N + K, N);
    Matrix right = corner(pack.matrix, 0, N);
    take(pack.matrix, a, N, N);
    if (b) take(right, b, N, K);
    else set_identity(pack, right, N, K);
    return give(x, right, N, K, ALL, solve_in_place(pack));
}

// K is N.
INLINE lane small_inv(const scalar *a, scalar *x) { return small_solve(a, 0, x); }

INLINE lane small_solve_triangular(const scalar *a, const scalar *b, scalar *x, bool is_lower,
                                   bool is_unit) {
    DECLARE_PACK(N, N + K, 0);
    Matrix right = corner(pack.matrix, 0, N);
    take(pack.matrix, a, N, N), take(right, b, N, K);
    return give(x, right, N, K, ALL, substitute_in_place(pack, is_lower, is_unit));
}

// Q is M x K, and R is K x N.
INLINE void small_qr(const scalar *a, scalar *q, scalar *r) {
    DECLARE_PACK(M, N > K ? N : K, N);
    take(pack.matrix, a, M, N);
    triangularise(pack, pack.matrix, M, N, lesser(M, N));
    give(r, pack.matrix, K, N, UPPER, splat(0));
    form_product(pack, pack.matrix, pack.spare, M, K, lesser(M, N));
    give(q, pack.matrix, M, K, ALL, splat(0));
}

// M >= N, and U is M x K.
INLINE lane small_svd(const scalar *a, scalar *u, lane *values, scalar *vh) {
    DECLARE_PACK(M, K, SVD_WORDS);
    take(pack.matrix, a, M, N);
    Band band = band_at(pack.spare, pack.matrix, u ? M : 0, u != 0);
    lane status = decompose_singular(pack, band);
    if (u) give(u, pack.matrix, M, K, ALL, status);
    if (u) give(vh, adjoint(right_vectors(band)), N, N, ALL, status);
    return give_reals(values, values_of(band), status);
}

#endif
#endif
