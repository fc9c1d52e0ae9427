// Symmetric N x N eigenproblems from the lower triangle: Householder reduction to a tridiagonal
// matrix, then QL sweeps. Also the singular values of M x N matrices with M >= N.
#include "linalg/spectrum.h"

// The matrix lies one column to the right of where its eigenvectors will, which puts the
// reflectors just where form_product wants them.
INLINE lane decompose(Pack pack, global const real *data, Stack stack, bool with_vectors) {
    Matrix z = pack.matrix, a = corner(z, 0, 1);
    load_part(pack, a, data, stack, LOWER);
    EACH_STEP(i, 0, N) SHARED(j, i + 1, N) AT(a, i, j) = AT(a, j, i);
    meet();
    const int steps = N > 2 ? N - 2 : 0;
    EACH_STEP(k, 0, steps) {
        Matrix v = corner(a, k + 1, k), rest = corner(a, k + 1, k + 1);
        lane tau = make_reflector(pack, v, N - k - 1);
        if (pack.member == 0) pack.spare[k] = tau;
        reflect(pack, v, tau, rest, N - k - 1, N - k - 1);
        reflect(pack, v, tau, transposed(rest), N - k - 1, N - k - 1);
    }
    Tridiagonal t = {&AT(z, N, 0), pack.spare + N, pack.spare, pack.spare + 2 * N, N};
    SHARED(i, 0, N) {
        t.diagonal[i] = AT(a, i, i);
        if (i + 1 < N) t.beside[i] = AT(a, i + 1, i);
    }
    meet();
    if (with_vectors) {
        SHARED(i, 0, N) AT(z, 0, i) = AT(z, i, 0) = splat(i == 0);
        form_product(pack, corner(z, 1, 1), N - 1, N - 1, steps);
    }
    return diagonalise(pack, t, z, with_vectors);
}

#if defined(KERNEL_eigh)

KERNEL eigh(BATCH, INPUT(a), OUTPUT(values), OUTPUT(vectors), OUTPUT_OF(int, status)) {
    FOR_EACH_PACK(pack) {
        lane code = decompose(pack, STACK(a, N, N), true);
        store(pack, corner(pack.matrix, N, 0), STACK(values, 1, N), ALL, code);
        store(pack, pack.matrix, STACK(vectors, N, N), ALL, code);
        REPORT(pack, code);
    }
}

#elif defined(KERNEL_eigvalsh)

KERNEL eigvalsh(BATCH, INPUT(a), OUTPUT(values), OUTPUT_OF(int, status)) {
    FOR_EACH_PACK(pack) {
        lane code = decompose(pack, STACK(a, N, N), false);
        store(pack, corner(pack.matrix, N, 0), STACK(values, 1, N), ALL, code);
        REPORT(pack, code);
    }
}

#elif defined(KERNEL_svdvals)

KERNEL svdvals(BATCH, INPUT(a), OUTPUT(values), OUTPUT_OF(int, status)) {
    FOR_EACH_PACK(pack) {
        load(pack, pack.matrix, STACK(a, M, N));
        lane code;
        Matrix found = singular_values(pack, pack.matrix, M, &code);
        store(pack, found, STACK(values, 1, N), ALL, code);
        REPORT(pack, code);
    }
}

#endif
