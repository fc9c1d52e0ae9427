// Singular values and vectors of M x N matrices with M >= N. K is the columns of U that are wanted.
#include "linalg/bidiagonal.h"

INLINE lane decompose(Pack pack, Band band, global const stored *data, Stack stack) {
    load_tall(pack, pack.matrix, data, stack);
    lane scale = power_of_two(normalise_matrix(pack, pack.matrix, M, N));
    bidiagonalise(pack, band, pack.matrix, M, 0);
    if (band.left.rows) form_product(pack, pack.matrix, left_taus(band), M, K, N);
    lane code = diagonalise(pack, band);
    SHARED(i, 0, N) D(i) *= scale;
    team_barrier();
    return code;
}

#if defined(KERNEL_svd)

KERNEL svd(BATCH, INPUT(a), OUTPUT(u), OUTPUT_OF(stored_real, values), OUTPUT(vh), STATUS) {
    FOR_EACH_PACK(pack) {
        Band band = band_at(pack.spare, pack.matrix, M, true);
        lane code = decompose(pack, band, STACK(a, M, N));
        store(pack, pack.matrix, STACK(u, M, K), ALL, code);
        store_reals(pack, values_of(band), STACK(values, 1, N), code);
        store(pack, adjoint(right_vectors(band)), STACK(vh, N, N), ALL, code);
        REPORT(pack, code);
    }
}

#elif defined(KERNEL_svdvals)

KERNEL svdvals(BATCH, INPUT(a), OUTPUT_OF(stored_real, values), STATUS) {
    FOR_EACH_PACK(pack) {
        Band band = band_at(pack.spare, pack.matrix, 0, false);
        lane code = decompose(pack, band, STACK(a, M, N));
        // The bound covers the default tolerance of matrix_rank.
        lane least = value_at(band, N - 1), bound = (MARGIN + M * EPSILON) * value_at(band, 0);
        if (DOUBTS) code = least > bound ? code : splat(1);
        store_reals(pack, values_of(band), STACK(values, 1, N), code);
        REPORT(pack, code);
    }
}

#endif
