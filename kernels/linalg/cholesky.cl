// Blocked right-looking Cholesky factorisation of N x N matrices, from their lower triangles.
// The workspace holds the transpose, so that a team walks along its rows.
#include "linalg/blocks.h"

// A pivot that is not positive becomes NaN, which reaches every later pivot.
INLINE void factor_diagonal_block(Matrix u, int size) {
    lane block[PANEL][PANEL];
    ALWAYS_UNROLL for (int j = 0; j < PANEL; j++) {
        ALWAYS_UNROLL for (int i = 0; i < PANEL; i++) {
            if (j >= size || i > j) continue;
            lane value = AT(u, i, j);
            ALWAYS_UNROLL for (int k = 0; k < PANEL; k++)
                if (k < i) value -= block[k][i] * block[k][j];
            if (i < j) value = quotient(value, block[i][i]);
            else value = root(value > 0 ? value : splat(NAN));
            AT(u, i, j) = block[i][j] = value;
        }
    }
}

KERNEL cholesky(BATCH, INPUT(a), OUTPUT(factor), OUTPUT_OF(int, status)) {
    FOR_EACH_PACK(pack) {
        Matrix u = pack.matrix;
        load_part(pack, transposed(u), STACK(a, N, N), LOWER);
        FOR_EACH_PANEL(start, end) {
            Matrix diagonal = corner(u, start, start), right = corner(u, start, end);
            if (pack.member == 0) factor_diagonal_block(diagonal, end - start);
            meet();
            solve_panel(pack, transposed(diagonal), right, PANEL, N - end, false);
            subtract_product(pack, corner(u, end, end), transposed(right), right, N - end, N - end,
                             N, true);
        }
        lane code = 0;
        UNROLL for (int k = N - 1; k >= 0; k--) code = AT(u, k, k) > 0 ? code : splat(k + 1);
        store(pack, transposed(u), STACK(factor, N, N), LOWER, code);
        REPORT(pack, code);
    }
}
