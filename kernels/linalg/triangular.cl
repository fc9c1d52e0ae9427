// Blocked substitution with N x N factors that are already known, for K right-hand sides.
//
// IS_LOWER, IS_UNIT   which triangle solve_triangular reads, and whether it skips the diagonal
// IS_TRANSPOSED       lu_solve solves with the transpose
// PIVOT               the integer type of its pivots
#include "linalg/pack.h"
#include "math/matrix/blocks.h"

#if defined(KERNEL_solve_triangular)

KERNEL solve_triangular(BATCH, INPUT(a), INPUT(b), OUTPUT(x), STATUS) {
    FOR_EACH_PACK(pack) {
        Matrix triangle = pack.matrix, right = corner(triangle, 0, N);
        load(pack, conjugated_if(triangle, IS_CONJUGATED), STACK(a, N, N));
        load(pack, right, STACK(b, N, K));
        lane code = substitute_in_place(pack, IS_LOWER, IS_UNIT);
        store(pack, right, STACK(x, N, K), ALL, code);
        REPORT(pack, code);
    }
}

#elif defined(KERNEL_cho_solve)

KERNEL cho_solve(BATCH, INPUT(a), INPUT(b), OUTPUT(x), STATUS) {
    FOR_EACH_PACK(pack) {
        Matrix lower = pack.matrix, right = corner(lower, 0, N);
        load(pack, conjugated_if(lower, IS_CONJUGATED), STACK(a, N, N));
        load(pack, right, STACK(b, N, K));
        solve_lower(pack, lower, right, K, ANY_DIAGONAL);
        solve_upper(pack, adjoint(lower), right, K, ANY_DIAGONAL);
        lane code = first_zero_pivot(lower);
        store(pack, right, STACK(x, N, K), ALL, code);
        REPORT(pack, code);
    }
}

#elif defined(KERNEL_lu_solve)

INLINE lane load_pivot(Pack pack, global const PIVOT *data, Stack stack, int j) {
    Lanes value;
    FOR_EACH_LANE(l) value.each[l] = ENTRY(pack, data, stack, l, 0, j);
    return value.all;
}

// Returns -1 where a pivot is no row of the matrix, and leaves that swap out.
INLINE lane permute(Pack pack, Matrix x, global const PIVOT *pivots, Stack stack) {
    lane code = 0;
    EACH_STEP(step, 0, N) {
        int k = IS_TRANSPOSED ? N - 1 - step : step;
        lane row = load_pivot(pack, pivots, stack, k);
        wholes valid = row >= 0 && row < (real)N;
        code = valid ? code : splat(-1);
        swap_rows(pack, x, k, valid ? row : splat(k), 0, N, K);
    }
    team_barrier();
    return code;
}

KERNEL lu_solve(BATCH, INPUT(a), INPUT_OF(PIVOT, pivots), INPUT(b), OUTPUT(x), STATUS) {
    FOR_EACH_PACK(pack) {
        Matrix lu = pack.matrix, right = corner(lu, 0, N);
        load(pack, conjugated_if(lu, IS_CONJUGATED), STACK(a, N, N));
        load(pack, right, STACK(b, N, K));
        lane code;
        if (IS_TRANSPOSED) {
            solve_lower(pack, transposed(lu), right, K, ANY_DIAGONAL);
            solve_upper(pack, transposed(lu), right, K, UNIT_DIAGONAL);
            code = permute(pack, right, STACK(pivots, 1, N));
        } else {
            code = permute(pack, right, STACK(pivots, 1, N));
            solve_lower(pack, lu, right, K, UNIT_DIAGONAL);
            solve_upper(pack, lu, right, K, ANY_DIAGONAL);
        }
        code = code != 0 ? code : first_zero_pivot(lu);
        store(pack, right, STACK(x, N, K), ALL, code);
        REPORT(pack, code);
    }
}

#endif
