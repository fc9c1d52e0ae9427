// Singular values and vectors of M x N matrices with M >= N. K is the columns of U that are wanted.
#include "linalg/pack.h"
#include "math/matrix/bidiagonal.h"

#if defined(KERNEL_svd)

KERNEL svd(BATCH, INPUT(a), OUTPUT(u), OUTPUT_OF(stored_real, values), OUTPUT(vh), STATUS) {
    FOR_EACH_PACK(pack) {
        Band band = band_at(pack.spare, pack.matrix, M, true);
        load_tall(pack, pack.matrix, STACK(a, M, N));
        lane code = decompose_singular(pack, band);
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
        load_tall(pack, pack.matrix, STACK(a, M, N));
        lane code = decompose_singular(pack, band);
        // The bound covers the default tolerance of matrix_rank.
        lane least = value_at(band, N - 1), bound = (MARGIN + M * EPSILON) * value_at(band, 0);
        if (DOUBTS) code = least > bound ? code : splat(1);
        store_reals(pack, values_of(band), STACK(values, 1, N), code);
        REPORT(pack, code);
    }
}

#endif
