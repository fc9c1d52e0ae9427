// Eigenvalues and eigenvectors of Hermitian N x N matrices, from their lower triangles.
#include "linalg/pack.h"
#include "math/matrix/hermitian.h"

INLINE lane decompose(Pack pack, global const number *data, Stack stack, bool with_vectors) {
    load_part(pack, conjugated_if(corner(pack.matrix, 0, 1), IS_CONJUGATED), data, stack, LOWER);
    return decompose_hermitian(pack, with_vectors);
}

#if defined(KERNEL_eigh)

KERNEL eigh(BATCH, INPUT(a), OUTPUT_OF(real, values), OUTPUT(vectors), STATUS) {
    FOR_EACH_PACK(pack) {
        lane code = decompose(pack, STACK(a, N, N), true);
        store_reals(pack, matrix_at(pack.spare, N), STACK(values, 1, N), code);
        store(pack, pack.matrix, STACK(vectors, N, N), ALL, code);
        REPORT(pack, code);
    }
}

#elif defined(KERNEL_eigvalsh)

KERNEL eigvalsh(BATCH, INPUT(a), OUTPUT_OF(real, values), STATUS) {
    FOR_EACH_PACK(pack) {
        lane code = decompose(pack, STACK(a, N, N), false);
        store_reals(pack, matrix_at(pack.spare, N), STACK(values, 1, N), code);
        REPORT(pack, code);
    }
}

#endif
