// Householder QR of M x N matrices.
//
// K is the columns of Q and the rows of R that are wanted.
#include "linalg/pack.h"
#include "math/matrix/householder.h"

#define STEPS (M < N ? M : N)

#if defined(KERNEL_qr)

KERNEL qr(BATCH, INPUT(a), OUTPUT(q), OUTPUT(r)) {
    FOR_EACH_PACK(pack) {
        load(pack, pack.matrix, STACK(a, M, N));
        triangularise(pack, pack.matrix, M, N, STEPS);
        store(pack, pack.matrix, STACK(r, K, N), UPPER, splat(0));
        form_product(pack, pack.matrix, pack.spare, M, K, STEPS);
        store(pack, pack.matrix, STACK(q, M, K), ALL, splat(0));
    }
}

#elif defined(KERNEL_qr_r)

KERNEL qr_r(BATCH, INPUT(a), OUTPUT(r)) {
    FOR_EACH_PACK(pack) {
        load(pack, pack.matrix, STACK(a, M, N));
        triangularise(pack, pack.matrix, M, N, STEPS);
        store(pack, pack.matrix, STACK(r, STEPS, N), UPPER, splat(0));
    }
}

#elif defined(KERNEL_qr_raw)

KERNEL qr_raw(BATCH, INPUT(a), OUTPUT(reflectors), OUTPUT(taus)) {
    FOR_EACH_PACK(pack) {
        load(pack, pack.matrix, STACK(a, M, N));
        triangularise(pack, pack.matrix, M, N, STEPS);
        store(pack, transposed(pack.matrix), STACK(reflectors, N, M), ALL, splat(0));
        store(pack, (Matrix){pack.spare, 0, 1}, STACK(taus, 1, STEPS), ALL, splat(0));
    }
}

#endif
