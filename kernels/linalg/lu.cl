// LU factors of N x N matrices, and solutions for K right-hand sides, inverses and determinants.
#include "linalg/pack.h"
#include "math/matrix/lu.h"

#if defined(KERNEL_lu_factor)

KERNEL lu_factor(BATCH, INPUT(a), OUTPUT(lu), OUTPUT_OF(int, pivots), STATUS) {
    FOR_EACH_PACK(pack) {
        load(pack, pack.matrix, STACK(a, N, N));
        factor_lu(pack, true);
        lane code = first_zero_pivot(pack.matrix);
        EACH(k, 0, N) STORE_REAL(pack, RE(pack.spare[k]), pivots, N, k);
        store(pack, pack.matrix, STACK(lu, N, N), ALL, splat(0));
        REPORT(pack, code);
    }
}

#elif defined(KERNEL_solve)

KERNEL solve(BATCH, INPUT(a), INPUT(b), OUTPUT(x), STATUS) {
    FOR_EACH_PACK(pack) {
        Matrix right = corner(pack.matrix, 0, N);
        load(pack, pack.matrix, STACK(a, N, N));
        load(pack, right, STACK(b, N, K));
        lane code = solve_in_place(pack);
        store(pack, right, STACK(x, N, K), ALL, code);
        REPORT(pack, code);
    }
}

#elif defined(KERNEL_inv)

KERNEL inv(BATCH, INPUT(a), OUTPUT(x), STATUS) {
    FOR_EACH_PACK(pack) {
        Matrix right = corner(pack.matrix, 0, N);
        set_identity(pack, right, N, N);
        load(pack, pack.matrix, STACK(a, N, N));
        lane code = solve_in_place(pack);
        store(pack, right, STACK(x, N, N), ALL, code);
        REPORT(pack, code);
    }
}

#elif defined(KERNEL_det)

KERNEL det(BATCH, INPUT(a), OUTPUT(value)) {
    FOR_EACH_PACK(pack) {
        load(pack, pack.matrix, STACK(a, N, N));
        STORE_SCALAR(pack, value_of(determinant(pack)), value, 1, 0);
    }
}

#elif defined(KERNEL_slogdet)

KERNEL slogdet(BATCH, INPUT(a), OUTPUT(signs), OUTPUT_OF(real, logarithms)) {
    FOR_EACH_PACK(pack) {
        load(pack, pack.matrix, STACK(a, N, N));
        Product product = determinant(pack);
        STORE_SCALAR(pack, sign_of_product(product), signs, 1, 0);
        STORE_REAL(pack, logarithm_of(product), logarithms, 1, 0);
    }
}

#endif
