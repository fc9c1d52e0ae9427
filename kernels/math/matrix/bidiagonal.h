// The singular value decomposition a = U S V' of a matrix with N columns and at least as many rows:
// reflectors from both sides make it real and bidiagonal, and sweeps make that diagonal. U and V
// are products of reflectors and rotations, so they are orthonormal at any rank.
//
// The band is numbered from its far end. QL sweeps are then the usual QR sweeps, and an ascending
// sort leaves the values descending.
#pragma once

#define IS_BIDIAGONAL 1
#include "math/matrix/spectrum.h"

// The spare words that a decomposition with vectors takes. One without takes 2 N.
#define SVD_WORDS (6 * N + N * SPARE_PITCH(N))

// Relative to the largest singular value: what rounding may leave in place of a zero, and how near
// to a cutoff a value is doubtful.
#define NOISE ((N + sqrt((real)M)) * EPSILON)
#define MARGIN (NOISE + 256 * EPSILON)

INLINE Matrix mirrored(Matrix m) { return (Matrix){&AT(m, 0, N - 1), m.row, -m.column}; }

// `left` is the matrix whose N columns are to turn as those of U do.
INLINE Band band_at(SPACE scalar *words, Matrix left, int left_rows, bool with_vectors) {
    Matrix right = mirrored(matrix_at(words + 6 * N, N));
    return (Band){words, words + N, {right, with_vectors ? N : 0, words + 2 * N, words + 3 * N},
                  {mirrored(left), left_rows, words + 4 * N, words + 5 * N}};
}

INLINE Matrix values_of(Band band) { return mirrored(matrix_at(band.diagonal, N)); }
INLINE Matrix right_vectors(Band band) { return conjugated(mirrored(band.right.matrix)); }
INLINE lane value_at(Band band, int k) { return RE(AT(values_of(band), 0, k)); }
INLINE SPACE scalar *left_taus(Band band) { return band.left.cosines; }

// Fills the band, and starts V if it is wanted. The reflectors from the left stay in `a`, and are
// also applied to its `extra` further columns.
INLINE void bidiagonalise(Pack pack, Band band, Matrix a, int rows, int extra) {
    bool with_vectors = band.right.rows;
    SPACE scalar *right_taus = band.right.cosines;
    EACH_STEP(k, 0, N) {
        scalar tau = clear_column(pack, corner(a, k, k), rows - k, N + extra - k);
        if (with_vectors && pack.member == 0) left_taus(band)[k] = tau;
        if (k >= REFLECTORS(N - 1)) continue;
        tau = clear_column(pack, transposed(corner(a, k, k + 1)), N - k - 1, rows - k);
        if (with_vectors && pack.member == 0) right_taus[k] = tau;
    }
    SHARED(i, 0, N) {
        band.diagonal[N - 1 - i] = AT(a, i, i);
        if (i + 1 < N) band.beside[N - 2 - i] = AT(a, i, i + 1);
    }
    Matrix v = mirrored(band.right.matrix);
    if (with_vectors) copy(pack, corner(v, 1, 1), transposed(corner(a, 0, 1)), N - 1, N - 1, LOWER);
    team_barrier();
    if (with_vectors) form_bordered_product(pack, v, right_taus);
}

// Decomposes the pack's matrix, and leaves there K columns of U if they are wanted. Returns 1 for a
// matrix that failed.
INLINE lane decompose_singular(Pack pack, Band band) {
    lane scale = power_of_two(normalise_matrix(pack, pack.matrix, M, N));
    bidiagonalise(pack, band, pack.matrix, M, 0);
    if (band.left.rows) form_product(pack, pack.matrix, left_taus(band), M, K, N);
    lane code = diagonalise(pack, band);
    SHARED(i, 0, N) D(i) *= scale;
    team_barrier();
    return code;
}
