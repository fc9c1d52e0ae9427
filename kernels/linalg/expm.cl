// Exponentials of N x N matrices by scaling and squaring. The scaled matrix goes into Taylor's
// series, summed three terms at a time (Paterson and Stockmeyer), so there are only products. The
// scaling follows the norms of the square and the cube, which may be far below the powers of the
// norm (Al-Mohy and Higham). Takes four spare matrices and N spare words.
//
// PANEL        steps of a product that are unrolled
#include "linalg/pack.h"

// The series has 3 STAGES terms, and is right to the last bit up to a norm of REACH.
#define STAGES (DOUBLE ? 6 : 4)
#define REACH ((real)(DOUBLE ? 1.09f : 1.46f))
#define LARGEST_EXPONENT (BIAS / 4)  // of a norm whose cube is safely in range

// A member's tile is spread out: DOWN rows apart, and ACROSS columns apart.
#define DOWN (TEAM / ACROSS)
#define CEILING(a, b) (((a) + (b) - 1) / (b))
#define EVEN_SHARE(members, most) CEILING(N, (members) * CEILING(N, (members) * (most)))
#define ROWS (UNROLLED ? N : EVEN_SHARE(DOWN, TILE_ROWS))
#define COLUMNS (UNROLLED ? N : EVEN_SHARE(ACROSS, TILE_COLUMNS))
#define FOR_TILE(r, c) \
    ALWAYS_UNROLL for (int r = 0; r < ROWS; r++) ALWAYS_UNROLL for (int c = 0; c < COLUMNS; c++)
#define IS_INSIDE(index, step) (N % (step) == 0 || (index) < N)

// Runs `statement` for each entry (i, j) of the product a b, which it finds in `sum`.
#define FOR_PRODUCT(a, b, statement) \
    UNROLL_OUTER for (int top = 0; top < N; top += DOWN * ROWS) \
        UNROLL_OUTER for (int left = 0; left < N; left += ACROSS * COLUMNS) { \
            int row = top + pack.member / ACROSS, column = left + pack.member % ACROSS; \
            scalar sums[ROWS][COLUMNS]; \
            multiply_tile(a, b, row, column, sums); \
            FOR_TILE(r, c) { \
                int i = row + r * DOWN, j = column + c * ACROSS; \
                scalar sum = sums[r][c]; \
                if (IS_INSIDE(i, DOWN * ROWS) && IS_INSIDE(j, ACROSS * COLUMNS)) statement; \
            } \
        } \
    team_barrier()

INLINE void multiply_tile(Matrix a, Matrix b, int row, int column, scalar sums[ROWS][COLUMNS]) {
    FOR_TILE(r, c) sums[r][c] = SCALAR_ZERO;
#if UNROLLED
    ALWAYS_UNROLL
#else
    UNROLL_BY(PANEL)
#endif
    for (int k = 0; k < N; k++) FOR_TILE(r, c) {
        int i = row + r * DOWN, j = column + c * ACROSS;
        sums[r][c] = plus_times(sums[r][c], AT(a, IS_INSIDE(i, DOWN * ROWS) ? i : 0, k),
                                AT(b, k, IS_INSIDE(j, ACROSS * COLUMNS) ? j : 0));
    }
}

// The largest sum of a column, or infinity if there is a NaN.
INLINE lane one_norm(Pack pack, Matrix a) {
    lane largest = 0;
    SHARED(j, 0, N) {
        lane sum = 0;
        EACH(i, 0, N) sum += size_of(AT(a, i, j));
        largest = is_finite(sum) ? larger(largest, sum) : splat(INFINITY);
    }
    return team_max(pack, largest);
}

INLINE wholes at_least_zero(wholes count) { return count < 0 ? (wholes)0 : count; }

// The halvings that bring a matrix within REACH, judged by the norm of this power of it.
INLINE wholes halvings_by(lane norm, int power) {
    real reach = power == 2 ? REACH * REACH : REACH * REACH * REACH;
    return at_least_zero(exponent_of(norm * (1 / reach)) + power) / power;
}

// Makes `next` current, and frees the other. Registers cannot be renamed, so they are copied.
INLINE void advance(Pack pack, Matrix *current, Matrix *next) {
    Matrix old = *current;
    if (UNROLLED) copy(pack, *current, *next, N, N, ALL);
    else *current = *next, *next = old;
}

// Three terms of the series from term 3 stage + 1 on, relative to the one before them.
typedef struct {
    lane one, first, second, third;
} Weights;

INLINE Weights weights_of(int stage, lane scale) {
    real first = 3 * stage + 1, second = first * (first + 1), third = second * (first + 2);
    return (Weights){splat(stage > 0), scale * quotient(splat(1), splat(first)),
                     scale * scale * quotient(splat(1), splat(second)),
                     scale * scale * scale * quotient(splat(1), splat(third))};
}

INLINE scalar stage_sum(Weights w, Matrix a, Matrix square, scalar rest, int i, int j) {
    scalar sum = plus_scaled(scaled(rest, w.third), AT(square, i, j), w.second);
    sum = plus_scaled(sum, AT(a, i, j), w.first);
    RE(sum) += i == j ? w.one : splat(0);
    return sum;
}

// Of (x + ones)^2 - ones, given that of x^2. A matrix that is done keeps its own.
INLINE scalar squared_entry(Matrix x, SPACE scalar *ones, scalar sum, int i, int j,
                            wholes goes_on) {
    return pick(goes_on, plus_scaled(sum, AT(x, i, j), RE(ones[i]) + RE(ones[j])), AT(x, i, j));
}

KERNEL expm(BATCH, INPUT(a), OUTPUT(result)) {
    FOR_EACH_PACK(pack) {
        const int words = N * SPARE_PITCH(N);
        Matrix m = pack.matrix, square = matrix_at(pack.spare, N);
        Matrix cube = matrix_at(pack.spare + words, N), x = matrix_at(pack.spare + 2 * words, N);
        Matrix next = matrix_at(pack.spare + 3 * words, N);
        SPACE scalar *ones = pack.spare + 4 * words;
        load(pack, m, STACK(a, N, N));

        lane norm = one_norm(pack, m);
        wholes early = at_least_zero(exponent_of(norm) - LARGEST_EXPONENT);
        if (any_lane(early > 0))
            SHARED(j, 0, N) EACH(i, 0, N) AT(m, i, j) = scaled(AT(m, i, j), power_of_two(-early));
        team_barrier();
        FOR_PRODUCT(m, m, AT(square, i, j) = sum);
        FOR_PRODUCT(square, m, AT(cube, i, j) = sum);
        wholes halvings =
            max(halvings_by(one_norm(pack, square), 2), halvings_by(one_norm(pack, cube), 3));
        lane scale = power_of_two(-halvings);
        lane squarings = is_finite(norm) ? CONVERT(VECTOR(PART), early + halvings) : splat(0);

        Weights w = weights_of(STAGES - 1, scale);
        SHARED(j, 0, N) EACH(i, 0, N) AT(x, i, j) = stage_sum(w, m, square, AT(cube, i, j), i, j);
        team_barrier();
        NEVER_UNROLL for (int stage = STAGES - 2; stage >= 0; stage--) {
            w = weights_of(stage, scale);
            FOR_PRODUCT(cube, x, AT(next, i, j) = stage_sum(w, m, square, sum, i, j));
            advance(pack, &x, &next);
        }

        // The result so far is x plus a diagonal of `ones`. Each is kept apart while its entry of x
        // is small, or rounding would take the slow modes of a stiff matrix.
        SHARED(i, 0, N) RE(ones[i]) = 1;
        int steps = common_max(pack, squarings);
        NEVER_UNROLL for (int step = 0; step < steps; step++) {
            wholes goes_on = squarings > (real)step;
            SHARED(i, 0, N) {
                wholes folds = goes_on && size_of(AT(x, i, i)) >= 0.5f;
                RE(AT(x, i, i)) += folds ? RE(ones[i]) : splat(0);
                RE(ones[i]) = folds ? splat(0) : RE(ones[i]);
            }
            team_barrier();
            FOR_PRODUCT(x, x, AT(next, i, j) = squared_entry(x, ones, sum, i, j, goes_on));
            advance(pack, &x, &next);
        }
        SHARED(i, 0, N) RE(AT(x, i, i)) += RE(ones[i]);
        team_barrier();
        store(pack, x, STACK(result, N, N), ALL, is_finite(norm) ? splat(0) : splat(1));
    }
}
