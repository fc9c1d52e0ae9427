// Blocked right-looking LU factorisation with partial pivoting, and what follows from it.
// The K right-hand sides sit beside the N x N matrix, so they are eliminated along with it.
#pragma once

#include "math/determinant.h"
#include "math/matrix/blocks.h"

// Leaves the pivots' rows in the spare words. A zero pivot is passed over, as in LAPACK.
// The multipliers of earlier panels are only put in order with `keep_lower`.
INLINE void factor_lu(Pack pack, bool keep_lower) {
    Matrix a = pack.matrix;
    FOR_EACH_PANEL(start, end) {
        EACH_STEP(k, start, end) {
            lane row = find_row(pack, corner(a, 0, k), k, N, true);
            if (pack.member == 0) RE(pack.spare[k]) = row;
            int left = keep_lower ? 0 : start;
            swap_rows(pack, corner(a, 0, left), k, row, k + 1, N, N + K - left);
            team_barrier();
            scalar pivot = pick(is_zero(AT(a, k, k)), SCALAR_ONE, AT(a, k, k)), above[PANEL];
#define FOR_REST_OF_PANEL(j) ALWAYS_UNROLL for (int j = 1; j < PANEL; j++) if (k + j < end)
            FOR_REST_OF_PANEL(j) above[j] = AT(a, k, k + j);
            SHARED(i, k + 1, N) {
                scalar multiplier = AT(a, i, k) = divided(AT(a, i, k), pivot);
                FOR_REST_OF_PANEL(j)
                    AT(a, i, k + j) = minus_times(AT(a, i, k + j), multiplier, above[j]);
            }
            team_barrier();
        }
        Matrix right = corner(a, start, end);
        solve_panel(pack, corner(a, start, start), right, end - start, N + K - end, UNIT_DIAGONAL);
        subtract_product(pack, corner(a, end, end), corner(a, end, start), right, N - end,
                         N + K - end, N + K, false);
    }
}

// No multiplier exceeds 1, so the entries above a pivot bound those that cancelled in it.
INLINE lane has_doubtful_pivot(Pack pack, Matrix u) {
    lane found = 0;
    SHARED(k, 1, N) {
        lane cancelled = 0;
        EACH(i, 0, k) cancelled += size_of(AT(u, i, k));
        found = size_of(AT(u, k, k)) < DOUBTFUL_LU_PIVOT * cancelled ? splat(1) : found;
    }
    return team_max(pack, found);
}

INLINE lane solve_in_place(Pack pack) {
    factor_lu(pack, false);
    solve_upper(pack, pack.matrix, corner(pack.matrix, 0, N), K, ANY_DIAGONAL);
    lane code = first_zero_pivot(pack.matrix);
    return DOUBTS ? code + has_doubtful_pivot(pack, pack.matrix) : code;
}

INLINE Product determinant(Pack pack) {
    factor_lu(pack, false);
    Product product = {SCALAR_ONE, 0};
    EACH(k, 0, N) {
        scalar pivot = AT(pack.matrix, k, k);
        product = multiplied(product, pick(RE(pack.spare[k]) == (real)k, pivot, negated(pivot)));
    }
    team_barrier();
    return product;
}
