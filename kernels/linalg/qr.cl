// Householder QR of M x N matrices, and least squares by it for K right-hand sides.
//
// For qr, K is the columns of Q and the rows of R that are wanted.
#include "linalg/blocks.h"
#include "linalg/spectrum.h"

#define STEPS (M < N ? M : N)

#if defined(KERNEL_qr)

KERNEL qr(BATCH, INPUT(a), OUTPUT(q), OUTPUT(r)) {
    FOR_EACH_PACK(pack) {
        load(pack, pack.matrix, STACK(a, M, N));
        triangularise(pack, pack.matrix, M, N, STEPS);
        store(pack, pack.matrix, STACK(r, K, N), UPPER, splat(0));
        form_product(pack, pack.matrix, M, K, STEPS);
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

#elif defined(KERNEL_lstsq)

// The rank is judged from the singular values of R. `rcond` arrives as the bits of a real.
KERNEL lstsq(BATCH, INPUT(a), INPUT(b), OUTPUT(x), OUTPUT(residuals), OUTPUT_OF(int, ranks),
             OUTPUT(values), OUTPUT_OF(int, status)) {
    real rcond = JOIN(as_, REAL)((WHOLE)batch.s5);
    FOR_EACH_PACK(pack) {
        Matrix r = pack.matrix, right = corner(r, 0, N);
        load(pack, r, STACK(a, M, N));
        load(pack, right, STACK(b, M, K));
        triangularise(pack, r, M, N + K, N);
        solve_upper(pack, r, right, K, false);
        lane zero_pivot = first_zero_pivot(r);
        EACH_STEP(i, 1, N) SHARED(j, 0, i) AT(r, i, j) = 0;
        meet();

        lane code, rank = 0;
        Matrix found = singular_values(pack, r, N, &code);
        EACH(k, 0, N) rank += AT(found, 0, k) > rcond * AT(found, 0, 0) ? splat(1) : splat(0);
        rank = zero_pivot != 0 && rank == (real)N ? splat(N - 1) : rank;
        store(pack, found, STACK(values, 1, N), ALL, code);
        code = (real)N - rank;
        store(pack, right, STACK(x, N, K), ALL, code);
#if M > N
        EACH_STEP(j, 0, K) {
            lane squares = sum_of_squares(pack, corner(right, 0, j), N, M, splat(1));
            STORE_NUMBER(pack, code != 0 ? splat(NAN) : squares, residuals, K, j);
        }
        meet();
#endif
        STORE_NUMBER(pack, rank, ranks, 1, 0);
        REPORT(pack, code);
    }
}

#endif
