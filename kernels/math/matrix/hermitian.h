// Hermitian N x N eigenproblems from the lower triangle: Householder reduction to a real
// tridiagonal matrix, then QL sweeps. Takes 4 N spare words.
#pragma once

#define IS_BIDIAGONAL 0
#include "math/matrix/spectrum.h"

// The matrix lies one column to the right of where its eigenvectors will, which puts the
// reflectors just where their product wants them. The eigenvalues go to the first spare words.
INLINE lane decompose_hermitian(Pack pack, bool with_vectors) {
    Matrix z = pack.matrix, a = corner(z, 0, 1);
    SPACE scalar *taus = pack.spare + 2 * N;
    mirror_lower(pack, a);
    EACH_STEP(k, 0, REFLECTORS(N - 1)) {
        Matrix v = corner(a, k + 1, k);
        scalar tau = clear_column(pack, v, N - k - 1, N - k);
        if (pack.member == 0) taus[k] = tau;
        reflect_from_right(pack, v, tau, corner(v, 0, 1), N - k - 1, N - k - 1);
    }
    Band band = {pack.spare, pack.spare + N, {z, with_vectors ? N : 0, taus, taus + N}, {z, 0}};
    SHARED(i, 0, N) {
        band.diagonal[i] = AT(a, i, i);
        if (i + 1 < N) band.beside[i] = AT(a, i + 1, i);
    }
    team_barrier();
    if (with_vectors) form_bordered_product(pack, z, taus);
    return diagonalise(pack, band);
}
