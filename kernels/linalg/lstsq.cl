// Least-squares solutions of least norm, for K right-hand sides. QR of an M x N matrix, M >= N,
// leaves a triangular problem. That is solved by substitution if it has full rank, which is the
// more accurate where columns differ in scale, and else by its singular value decomposition.
//
// IS_WIDE      the system's matrix is N x M, and `a` is its transpose
// HAS_CUTOFFS  each matrix of pinv has its own `rcond`; else it arrives as the bits of a real
//
// A kernel that REDOES without float64 cannot tell a small singular value from rounding. It asks
// instead what the rank is once the columns and rows have been given one scale.
#include "linalg/pack.h"
#include "math/matrix/bidiagonal.h"
#include "math/matrix/blocks.h"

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

#define SCALES (REDOES && !DOUBLE)
#define UNDECIDED 2  // a status

INLINE lane count_above(Band band, lane rcond) {
    lane cutoff = larger(splat(0), rcond * value_at(band, 0)), count = 0;
    EACH(k, 0, N) count += value_at(band, k) > cutoff ? splat(1) : splat(0);
    return count;
}

INLINE void normalise_columns(Pack pack, Matrix a, int rows, int columns) {
    SHARED(j, 0, columns) {
        lane largest = 0;
        EACH(i, 0, rows) largest = larger(largest, size_of(AT(a, i, j)));
        EACH(i, 0, rows) AT(a, i, j) = scaled(AT(a, i, j), power_of_two(-exponent_of(largest)));
    }
    team_barrier();
}

INLINE lane scaled_rank(Pack pack, global const stored *data, Stack stack) {
    load_tall(pack, pack.matrix, data, stack);
    normalise_columns(pack, pack.matrix, M, N);
    normalise_columns(pack, transposed(pack.matrix), N, M);
    Band band = band_at(pack.spare + SVD_AT, pack.matrix, 0, false);
    bidiagonalise(pack, band, pack.matrix, M, 0);
    diagonalise(pack, band);
    lane rank = count_above(band, splat(4 * NOISE));
    team_barrier();
    return rank;
}

// The least pivot of an upper triangle, or 0 if one is lost in the rounding of its own column.
INLINE lane least_clear_pivot(Matrix r) {
    lane least = INFINITY;
    EACH(k, 0, N) {
        lane column = 0, pivot = size_of(AT(r, k, k));
        EACH(i, 0, k) column = larger(column, size_of(AT(r, i, k)));
        least = smaller(least, pivot > NOISE * column ? pivot : splat(0));
    }
    return least;
}

// Solves the N x N triangle t for the K columns beside it. Of those, U' times them is left, in the
// rows from the rank on. The others are spoilt.
INLINE Solution solve_triangle(Pack pack, Matrix t, lane rcond, lane rank_if_scaled) {
    Matrix c = corner(t, 0, N), x = matrix_at(pack.spare + SOLUTION_AT, K);
    copy(pack, x, c, N, K, ALL);
    team_barrier();
    if (IS_WIDE) solve_lower(pack, t, x, K, REAL_DIAGONAL);
    else solve_upper(pack, t, x, K, REAL_DIAGONAL);
    lane zero_pivot = first_zero_pivot(t);
    lane least_pivot = SCALES ? least_clear_pivot(IS_WIDE ? transposed(t) : t) : splat(0);
    if (SCALES) team_barrier();

    Band band = band_at(pack.spare + SVD_AT, transposed(c), K, true);
    bidiagonalise(pack, band, t, N, K);
    lane failed = diagonalise(pack, band), rank = count_above(band, rcond);
    Matrix v = right_vectors(band);
    if (DOUBTS) {
        lane fewest = count_above(band, rcond + MARGIN);
        lane most = rcond > MARGIN ? count_above(band, rcond - MARGIN) : splat(N);
        failed = fewest == most ? failed : splat(1);
    }
    if (SCALES) {
        wholes is_full = rank_if_scaled == (real)N && least_pivot > rcond * value_at(band, 0);
        rank = rcond >= EPSILON ? rank : is_full ? splat(N) : count_above(band, splat(NOISE));
        wholes is_undecided = failed == 0 && rcond < EPSILON && rank < rank_if_scaled;
        failed = is_undecided ? splat(UNDECIDED) : failed;
    }
    rank = zero_pivot != 0 && rank == (real)N ? splat(N - 1) : rank;
    rank = failed != 0 ? splat(0) : rank;

    if (any_lane(rank < (real)N)) SHARED(j, 0, K) {
        EACH(k, 0, N)
            AT(c, k, j) =
                pick(rank > (real)k, divided_by_real(AT(c, k, j), value_at(band, k)), AT(c, k, j));
        UNROLL_OUTER for (int i = VARYING(0); i < N; i++) {
            scalar sum = SCALAR_ZERO;
            EACH(k, 0, N)
                sum = plus_times(sum, entry_at(v, i, k),
                                 pick(rank > (real)k, AT(c, k, j), SCALAR_ZERO));
            AT(x, i, j) = pick(rank < (real)N, sum, AT(x, i, j));
        }
    }
    team_barrier();
    return (Solution){band, x, rank, failed};
}

// The right-hand sides start in the columns beside the matrix.
INLINE Solution solve_least_squares(Pack pack, lane rcond, lane rank_if_scaled) {
    Matrix a = pack.matrix, right = corner(a, 0, N);
    triangularise(pack, a, M, IS_WIDE ? N : N + K, N);
#if IS_WIDE
    // The system is R' Q' x = b.
    Matrix t = matrix_at(pack.spare + TRIANGLE_AT, N + K);
    copy(pack, t, adjoint(a), N, N, LOWER);
    copy(pack, corner(t, 0, N), right, N, K, ALL);
    Solution solution = solve_triangle(pack, t, rcond, rank_if_scaled);
    SHARED(i, 0, M) EACH(j, 0, K) AT(right, i, j) = i < N ? AT(solution.x, i, j) : SCALAR_ZERO;
    team_barrier();
    UNROLL_OUTER for (int k = N - 1; k >= 0; k--)
        reflect(pack, corner(a, k, k), pack.spare[k], corner(right, k, 0), M - k, K);
    solution.x = right;
    return solution;
#else
    copy(pack, a, a, N, N, UPPER);
    return solve_triangle(pack, a, rcond, rank_if_scaled);
#endif
}

#define COMMON_RCOND splat(JOIN(as_, PART)((WHOLE)(DOUBLE ? batch.s6 : batch.s5)))

#if defined(KERNEL_lstsq)

KERNEL lstsq(BATCH, INPUT(a), INPUT(b), OUTPUT(x), OUTPUT_OF(stored_real, residuals),
             OUTPUT_OF(int, ranks), OUTPUT_OF(stored_real, values), STATUS) {
    FOR_EACH_PACK(pack) {
        Matrix right = corner(pack.matrix, 0, N);
        lane rank_if_scaled = SCALES ? scaled_rank(pack, STACK(a, M, N)) : splat(0);
        load(pack, conjugated_if(pack.matrix, IS_WIDE), STACK(a, M, N));
        if (K) load(pack, right, STACK(b, IS_WIDE ? N : M, K));
        Solution found = solve_least_squares(pack, COMMON_RCOND, rank_if_scaled);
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
        lane code = any_failed ? found.failed : (real)N - found.rank;
        REPORT(pack, code);
    }
}

#elif defined(KERNEL_pinv)

#if HAS_CUTOFFS
#define CUTOFFS INPUT_OF(stored_real, cutoffs),
#else
#define CUTOFFS
#endif

// The wide system whose right-hand sides are the identity.
KERNEL pinv(BATCH, INPUT(a), CUTOFFS OUTPUT(x), STATUS) {
    FOR_EACH_PACK(pack) {
        Lanes rcond = {COMMON_RCOND};
#if HAS_CUTOFFS
        FOR_EACH_LANE(l) rcond.each[l] = ENTRY(pack, cutoffs, SHAPE(cutoffs, 1, 1), l, 0, 0);
#endif
        lane rank_if_scaled = SCALES ? scaled_rank(pack, STACK(a, M, N)) : splat(0);
        set_identity(pack, corner(pack.matrix, 0, N), N, N);
        load_tall(pack, conjugated(pack.matrix), STACK(a, M, N));
        Solution found = solve_least_squares(pack, rcond.all, rank_if_scaled);
        store(pack, found.x, STACK(x, M, N), ALL, found.failed);
        REPORT(pack, found.failed);
    }
}

#endif
