// Cholesky factors of N x N matrices, from their lower triangles.
#include "linalg/pack.h"
#include "math/matrix/cholesky.h"

KERNEL cholesky(BATCH, INPUT(a), OUTPUT(factor), STATUS) {
    FOR_EACH_PACK(pack) {
        load_part(pack, transposed(pack.matrix), STACK(a, N, N), LOWER);
        lane code = factor_cholesky(pack);
        store(pack, transposed(pack.matrix), STACK(factor, N, N), LOWER, code);
        REPORT(pack, code);
    }
}
