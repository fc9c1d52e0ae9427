// Least-squares solutions of least norm, for K right-hand sides. QR of an M x N matrix, M >= N,
// leaves a triangular problem. That is solved by substitution if it has full rank, which is the
// more accurate where columns differ in scale, and else by its singular value decomposition.
//
// IS_WIDE      the system's matrix is N x M, and `a` is its transpose
// HAS_CUTOFFS  each matrix of pinv has its own `rcond`; else it arrives as the bits of a real
#include "linalg/bidiagonal.h"
#include "linalg/blocks.h"

// The spare words: the taus of the QR, the decomposition's, the solution, and a wide system's
// triangle beside its right-hand sides.
#define SVD_AT N
#define SOLUTION_AT (SVD_AT + SVD_WORDS)
#define TRIANGLE_AT (SOLUTION_AT + N * SPARE_PITCH(K))

typedef struct {
    Band band;
    Matrix x;
    lane rank, failed;
} Solution;

// Solves the N x N triangle t for the K columns beside it. Of those, U' times them is left, in the
// rows from the rank on. The others are spoilt.
INLINE Solution solve_triangle(Pack pack, Matrix t, lane rcond) {
    Matrix c = corner(t, 0, N), x = matrix_at(pack.spare + SOLUTION_AT, K);
    copy(pack, x, c, N, K, ALL);
    team_barrier();
    if (IS_WIDE) solve_lower(pack, t, x, K, REAL_DIAGONAL);
    else solve_upper(pack, t, x, K, REAL_DIAGONAL);
    lane zero_pivot = first_zero_pivot(t);

    Band band = band_at(pack.spare + SVD_AT, transposed(c), K, true);
    bidiagonalise(pack, band, t, N, K);
    lane failed = diagonalise(pack, band), rank = 0;
    Matrix s = values_of(band), v = right_vectors(band);
    lane cutoff = larger(splat(0), rcond * RE(AT(s, 0, 0)));
    EACH(k, 0, N) rank += RE(AT(s, 0, k)) > cutoff ? splat(1) : splat(0);
    rank = zero_pivot != 0 && rank == (real)N ? splat(N - 1) : rank;
    rank = failed != 0 ? splat(0) : rank;

    if (any_lane(rank < (real)N)) SHARED(j, 0, K) {
        EACH(k, 0, N)
            AT(c, k, j) =
                pick(rank > (real)k, divided_by_real(AT(c, k, j), RE(AT(s, 0, k))), AT(c, k, j));
        UNROLL_OUTER for (int i = VARYING(0); i < N; i++) {
            scalar sum = ZERO;
            EACH(k, 0, N)
                sum = plus_times(sum, entry_at(v, i, k), pick(rank > (real)k, AT(c, k, j), ZERO));
            AT(x, i, j) = pick(rank < (real)N, sum, AT(x, i, j));
        }
    }
    team_barrier();
    return (Solution){band, x, rank, failed};
}

// The right-hand sides start in the columns beside the matrix.
INLINE Solution solve_least_squares(Pack pack, lane rcond) {
    Matrix a = pack.matrix, right = corner(a, 0, N);
    triangularise(pack, a, M, IS_WIDE ? N : N + K, N);
#if IS_WIDE
    // The system is R' Q' x = b.
    Matrix t = matrix_at(pack.spare + TRIANGLE_AT, N + K);
    copy(pack, t, adjoint(a), N, N, LOWER);
    copy(pack, corner(t, 0, N), right, N, K, ALL);
    Solution solution = solve_triangle(pack, t, rcond);
    SHARED(i, 0, M) EACH(j, 0, K) AT(right, i, j) = i < N ? AT(solution.x, i, j) : ZERO;
    team_barrier();
    UNROLL_OUTER for (int k = N - 1; k >= 0; k--)
        reflect(pack, corner(a, k, k), pack.spare[k], corner(right, k, 0), M - k, K);
    solution.x = right;
    return solution;
#else
    copy(pack, a, a, N, N, UPPER);
    return solve_triangle(pack, a, rcond);
#endif
}

#define COMMON_RCOND splat(JOIN(as_, REAL)((WHOLE)batch.s5))

#if defined(KERNEL_lstsq)

KERNEL lstsq(BATCH, INPUT(a), INPUT(b), OUTPUT(x), OUTPUT_OF(real, residuals),
             OUTPUT_OF(int, ranks), OUTPUT_OF(real, values), OUTPUT_OF(int, status)) {
    FOR_EACH_PACK(pack) {
        Matrix right = corner(pack.matrix, 0, N);
        load(pack, conjugated_if(pack.matrix, IS_WIDE), STACK(a, M, N));
        if (K) load(pack, right, STACK(b, IS_WIDE ? N : M, K));
        Solution found = solve_least_squares(pack, COMMON_RCOND);
        if (K) store(pack, found.x, STACK(x, IS_WIDE ? M : N, K), ALL, found.failed);
        store_reals(pack, values_of(found.band), STACK(values, 1, N), found.failed);
#if M > N && !IS_WIDE
        EACH_STEP(j, 0, K) {
            lane squares = sum_of_squares(pack, corner(right, 0, j), N, M, splat(1));
            EACH(k, 0, N) squares += found.rank > (real)k ? splat(0) : squared(AT(right, k, j));
            STORE_REAL(pack, found.failed != 0 ? splat(NAN) : squares, residuals, K, j);
        }
        team_barrier();
#endif
        STORE_REAL(pack, found.rank, ranks, 1, 0);
        // A caller who will raise for a failure is not told of a mere lack of rank.
        lane code = any_failed ? found.failed * N : (real)N - found.rank;
        REPORT(pack, code);
    }
}

#elif defined(KERNEL_pinv)

#if HAS_CUTOFFS
#define CUTOFFS INPUT_OF(real, cutoffs),
#else
#define CUTOFFS
#endif

// The wide system whose right-hand sides are the identity.
KERNEL pinv(BATCH, INPUT(a), CUTOFFS OUTPUT(x), OUTPUT_OF(int, status)) {
    FOR_EACH_PACK(pack) {
        Lanes rcond = {COMMON_RCOND};
#if HAS_CUTOFFS
        FOR_EACH_LANE(l) rcond.each[l] = ENTRY(pack, cutoffs, SHAPE(cutoffs, 1, 1), l, 0, 0);
#endif
        set_identity(pack, corner(pack.matrix, 0, N), N, N);
        load_tall(pack, conjugated(pack.matrix), STACK(a, M, N));
        Solution found = solve_least_squares(pack, rcond.all);
        store(pack, found.x, STACK(x, M, N), ALL, found.failed);
        REPORT(pack, found.failed);
    }
}

#endif
