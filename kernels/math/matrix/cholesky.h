// Blocked right-looking Cholesky factorisation of N x N matrices, from their lower triangles.
// The workspace holds the transpose, so that a team walks along its rows.
#pragma once

#include "math/matrix/blocks.h"

// A pivot that is not positive becomes NaN, which reaches every later pivot.
INLINE void factor_diagonal_block(Matrix u, int size) {
    scalar block[PANEL][PANEL];
    ALWAYS_UNROLL for (int j = 0; j < PANEL; j++) {
        ALWAYS_UNROLL for (int i = 0; i < PANEL; i++) {
            if (j >= size || i > j) continue;
            scalar value = AT(u, i, j);
            ALWAYS_UNROLL for (int k = 0; k < PANEL; k++)
                if (k < i) value = minus_times(value, conjugate(block[k][i]), block[k][j]);
            if (i < j) value = divided_by_real(value, RE(block[i][i]));
            else value = from_real(root(RE(value) > 0 ? RE(value) : splat(NAN)));
            AT(u, i, j) = block[i][j] = value;
        }
    }
}

// A diagonal entry of the matrix is the sum of the squares in that column of u.
INLINE lane is_barely_definite(Pack pack, Matrix u) {
    lane found = 0;
    SHARED(k, 1, N) {
        lane cancelled = 0;
        EACH(i, 0, k) cancelled += squared(AT(u, i, k));
        found = squared(AT(u, k, k)) > DOUBTFUL_CHOLESKY_PIVOT * cancelled ? found : splat(1);
    }
    return team_max(pack, found);
}

// Returns k > 0 for a matrix whose leading k x k block is not positive definite.
INLINE lane factor_cholesky(Pack pack) {
    Matrix u = pack.matrix;
    FOR_EACH_PANEL(start, end) {
        Matrix diagonal = corner(u, start, start), right = corner(u, start, end);
        if (pack.member == 0) factor_diagonal_block(diagonal, end - start);
        team_barrier();
        solve_panel(pack, adjoint(diagonal), right, PANEL, N - end, REAL_DIAGONAL);
        subtract_product(pack, corner(u, end, end), adjoint(right), right, N - end, N - end,
                         N, true);
    }
    lane code = 0;
    UNROLL for (int k = N - 1; k >= 0; k--) code = RE(AT(u, k, k)) > 0 ? code : splat(k + 1);
    return DOUBTS ? code + is_barely_definite(pack, u) : code;
}
